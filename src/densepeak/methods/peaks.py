"""Density peaks (Rodriguez and Laio, 2014): from a density to parents, centres and labels.

Of two points with one density, the one with the lower number is the denser.
"""

import math
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index, Neighbors, Standing
from densepeak.search.rows import Rows

CLOSEST = 6  # Six in seven points have a denser one among this many neighbours.


class PeakTree(NamedTuple):
    """The decision graph, with the link from each point to its nearest denser one."""

    density: Floats  # rho
    delta: Floats  # the distance to the parent; at the top, to the farthest point
    parent: Ints  # -1 at a top; only a sparse graph can have several

    def gamma(self) -> Floats:
        """density * delta, and infinite at a top, which is always a centre."""
        with np.errstate(over="ignore", invalid="ignore"):
            gamma = self.density * self.delta
        np.fmax(gamma, 0.0, out=gamma)  # no density, times a delta beyond float64
        gamma[self.parent < 0] = np.inf
        return gamma


def link_peaks(index: Index, density: Floats, closest: Neighbors | None = None) -> PeakTree:
    """Find each point's parent and delta. Its `closest` neighbours spare most of the search."""
    if closest is None or index.metric.name == "precomputed":  # A graph has its own way to them.
        parent, reduced = index.nearest_denser(density)
    else:
        parent, reduced = _denser_listed(index, density, closest)
    top = int(density.argmax())
    reduced[top] = index.reduced_distances(index.points[top : top + 1]).max()
    return PeakTree(density, index.metric.distance(reduced), parent)


def _denser_listed(index: Index, density: Floats, closest: Neighbors) -> Neighbors:
    """The nearest denser points, searching only for the few that have none among their closest."""
    n = len(index)
    found = Neighbors(np.empty(n, np.int32), np.empty(n))
    index.workers.run(_first_denser, n, closest, density, found, grain=4096)
    peaks = np.flatnonzero(found.ids < 0).astype(np.int32)
    standing = Standing(density[peaks], peaks)
    searched = index.nearest_denser(density, index.points[peaks], standing)
    found.ids[peaks], found.reduced[peaks] = searched
    return found


@kernel
def _first_denser(
    start: int, stop: int, closest: Neighbors, densities: Floats, found: Neighbors
) -> None:
    density, k, width = flat(densities), closest.ids.shape[1], closest.reduced.shape[1]
    for i in range(start, stop):
        parent, at = -1, 0
        for column in range(min(width, CLOSEST) - 1, -1, -1):
            j = flat(closest.ids)[i * k + column]
            denser = (density[j] > density[i]) | ((density[j] == density[i]) & (j < i))
            parent, at = (j, column) if denser else (parent, at)
        flat(found.ids)[i] = parent
        flat(found.reduced)[i] = flat(closest.reduced)[i * width + at] if parent >= 0 else np.inf


def rank_centers(tree: PeakTree, centers: Ints) -> Ints:
    """These points and the tops, by falling gamma, then delta, then density."""
    centers = np.union1d(centers, np.flatnonzero(tree.parent < 0))
    chosen = PeakTree(tree.density[centers], tree.delta[centers], tree.parent[centers])
    return centers[np.lexsort((-chosen.density, -chosen.delta, -chosen.gamma()))]


def best_centers(tree: PeakTree, count: int) -> Ints:
    """The first `count` points in the order of `rank_centers`, and any further tops."""
    gamma = tree.gamma()
    count = min(count, len(gamma))
    # Any sample's count-th largest is a lower bound, and leaves few points to look at closely.
    sample = gamma[:: max(1, math.isqrt(len(gamma) // count))]
    candidates = np.flatnonzero(gamma >= np.partition(sample, -count)[-count])
    gamma = gamma[candidates]
    ranked = rank_centers(tree, candidates[gamma >= np.partition(gamma, -count)[-count]])
    return ranked[: max(count, np.count_nonzero(tree.parent[ranked] < 0))]


def centers_above(tree: PeakTree, min_density: float, min_delta: float) -> Ints:
    """The points that reach both thresholds, and the tops."""
    passing = (tree.density >= min_density) & (tree.delta >= min_delta)
    return rank_centers(tree, np.flatnonzero(passing))


def spread_labels(parent: Ints, centers: Ints) -> Ints:
    """Number the centres in their order; every other point takes its parent's label."""
    labels = np.full(len(parent), -1, np.int32)
    labels[centers] = np.arange(len(centers))
    _inherit(parent.astype(np.int32, copy=False), labels)
    return labels


@kernel
def _inherit(parents: Ints, all_labels: Ints) -> None:
    parent, labels = flat(parents), flat(all_labels)
    for start in range(len(parents)):
        point = start
        while labels[point] < 0:
            point = parent[point]
        label, point = labels[point], start
        while labels[point] < 0:
            labels[point] = label
            point = parent[point]


def find_halo(index: Index, density: Floats, labels: Ints, cutoff: float) -> Bools:
    """The points less dense than the mean of their cluster's densest border pair."""
    return density < border_density(index, density, labels, cutoff)[labels]


def border_density(index: Index, density: Floats, labels: Ints, cutoff: float) -> Floats:
    """For each cluster, the mean density of its densest border pair; 0 if it has none."""
    across = index.densest_across(labels, density, cutoff)
    on_border = np.flatnonzero(across > -np.inf)
    border = np.zeros(labels.max() + 1)
    np.maximum.at(border, labels[on_border], (density[on_border] + across[on_border]) / 2)
    return border


def expand_tree(tree: PeakTree, rows: Rows, workers: Workers) -> PeakTree:
    """The tree of the input rows.

    A later copy has delta 0 and the first copy as its parent. A row with no point has NaN and -1.
    """
    n = len(rows.inverse)
    expanded = PeakTree(np.empty(n), np.empty(n), np.empty(n, np.intp))
    workers.run(_expand, n, tree, rows.first, rows.inverse, expanded, grain=2**15)
    return expanded


@kernel
def _expand(
    start: int, stop: int, tree: PeakTree, firsts: Ints, inverse: Ints, out: PeakTree
) -> None:
    first = flat(firsts)
    for row in range(start, stop):
        point = flat(inverse)[row]
        density, delta, parent = np.nan, np.nan, -1
        if point >= 0:
            density, delta, parent = flat(tree.density)[point], 0.0, first[point]
            if parent == row:
                delta, above = flat(tree.delta)[point], flat(tree.parent)[point]
                parent = first[above] if above >= 0 else -1
        flat(out.density)[row], flat(out.delta)[row], flat(out.parent)[row] = density, delta, parent
