"""How many centres a decision graph shows."""

import math

import numpy as np

from densepeak.methods.peaks import PeakTree, best_centers
from densepeak.runtime.arrays import Floats, Ints

FEW_HEAPS = 10  # Up to this many points, heaps of copies are clusters in their own right.
_CLEAR_GAP = math.log(4)  # Of two gaps this wide the later wins: groups of clusters are split.
_CHANCE = 1.5  # One Gaussian cloud seldom has a gap that scores more.


def automatic_centers(tree: PeakTree, weights: Floats, n_points: int | None = None) -> Ints:
    """The centres above the most telling gap in log gamma.

    The tree may be only the best `most_clusters(n_points) + 1` of `n_points`.
    """
    n_points = n_points or len(weights)
    ranked = best_centers(tree, most_clusters(n_points) + 1)
    if n_points <= FEW_HEAPS and weights.min() > 1:
        return ranked
    count = count_by_gap(tree.density[ranked], tree.delta[ranked])
    return ranked[: max(count, np.count_nonzero(tree.parent[ranked] < 0))]


def most_clusters(n_points: int) -> int:
    """The largest automatic count."""
    return max(FEW_HEAPS, 2 * math.isqrt(n_points))


def count_by_gap(density: Floats, delta: Floats) -> int:
    """The number of centres among candidates in order of falling gamma.

    Gaps between chance peaks narrow down the list, so the k-th gap scores its width * sqrt(k).
    The first is no evidence of that kind, as the top's delta is a convention.
    """
    usable = (density > 0) & (delta > 0)
    if np.count_nonzero(usable) < 2:
        return 1
    density, delta = density[usable], np.minimum(delta[usable], np.finfo(np.float64).max)
    with np.errstate(over="ignore"):
        gaps = np.log(density[:-1] / density[1:] * (delta[:-1] / delta[1:]))
    gaps = np.minimum(gaps, _CLEAR_GAP)
    scores = gaps * np.sqrt(np.arange(1, len(delta)))
    scores[0] = _CHANCE + gaps[0] / 2
    return int(scores.argmax()) + 1
