"""How many centres a decision graph shows."""

import math

import numpy as np

from densepeak.methods.peaks import PeakTree, best_centers
from densepeak.runtime.arrays import Floats, Ints

FEW_HEAPS = 10  # Up to this many points, heaps of copies are clusters in their own right.
_CLEAR_GAP = math.log(4)  # Of two gaps this wide the later wins: groups of clusters are split.
_CHANCE = 1.5  # One Gaussian cloud seldom has a gap that scores more.
_STRAY, _SPAN = 2.0, 1.5  # in the other candidates' greatest delta: a stray's link, and the top's


def automatic_centers(
    tree: PeakTree, weights: Floats, whole: tuple[int, float] | None = None
) -> Ints:
    """The centres above the most telling gap in log gamma.

    Given the `whole` tree's size and `longest_link`, its best `most_clusters + 1` points will do.
    """
    n_points, longest = whole or (len(weights), longest_link(tree))
    ranked = best_centers(tree, most_clusters(n_points) + 1)
    if n_points <= FEW_HEAPS and weights.min() > 1:
        return ranked
    count = count_by_gap(tree.density[ranked], tree.delta[ranked], longest)
    return ranked[: max(count, np.count_nonzero(tree.parent[ranked] < 0))]


def longest_link(tree: PeakTree) -> float:
    """The greatest delta of a point that has a parent."""
    return float(tree.delta.max(where=tree.parent >= 0, initial=0))


def most_clusters(n_points: int) -> int:
    """The largest automatic count."""
    return max(FEW_HEAPS, 2 * math.isqrt(n_points))


def count_by_gap(density: Floats, delta: Floats, longest: float) -> int:
    """The number of centres among candidates in order of falling gamma.

    Gaps between chance peaks narrow down the list, so the k-th gap scores its width * sqrt(k).
    The first is no evidence of that kind, as the top's delta is a convention: the distance to the
    farthest row. If the `longest` link shows a stray row, that says nothing about the rest.
    """
    usable = (density > 0) & (delta > 0)
    if np.count_nonzero(usable) < 2:
        return 1
    density, delta = density[usable], np.minimum(delta[usable], np.finfo(np.float64).max)
    with np.errstate(over="ignore"):
        if longest > _STRAY * delta[1:].max():
            delta[0] = min(delta[0], _SPAN * delta[1:].max())
        gaps = np.log(density[:-1] / density[1:] * (delta[:-1] / delta[1:]))
    gaps = np.minimum(gaps, _CLEAR_GAP)
    scores = gaps * np.sqrt(np.arange(1, len(delta)))
    scores[0] = _CHANCE + gaps[0] / 2
    return int(scores.argmax()) + 1
