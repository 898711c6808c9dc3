"""A peak model made small enough for a page, which can still cut it exactly.

A few thousand candidates may become centres. With all of them centres, the rows fall into basins,
and the basins form a tree. Any choice among the candidates then gives each basin one label.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from densepeak.methods.peaks import best_centers, spread_labels
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.index import Index

MOST_CENTERS = 5000
_CANDIDATES = 1000  # by each of gamma and delta
_HALO_CANDIDATES = 150  # on large data, as the halo's table grows with their square
_HALO_ROWS = 20_000
_MOST_PARTS = 100_000
_FLOOR_STEPS = 256


class Borders(NamedTuple):
    """Pairs of basins that touch. A row is halo if its level is under its cluster's highest."""

    first: Ints
    second: Ints
    level: Ints


class Basins(NamedTuple):
    """The candidates, in the order that numbers the centres, and the parts that rows fall into.

    The rows of one part share a label under every choice of centres.
    """

    rows: Ints  # of each candidate
    above: Ints  # of each candidate: the basin of its parent, or -1
    part: Ints  # of each row
    basin: Ints  # of each part; -1 for rows that are always noise
    level: Ints  # of each part
    borders: Borders
    ranked: int  # up to this count, the first candidates are the centres that `n_clusters` gives
    exact: bool  # whether the method labels rows as the basins do


def find_basins(model: Any) -> Basins:
    tree, halo = model._tree, getattr(model, "halo", False)
    large = halo and len(tree.density) > _HALO_ROWS
    count = min(_HALO_CANDIDATES if large else _CANDIDATES, len(tree.density))
    far = np.argpartition(tree.delta, -count)[-count:]
    chosen = model._tree_rows().first[np.union1d(best_centers(tree, count), far)]

    finest = copy.copy(model)
    finest.halo = False
    rows = finest.recut(centers=np.union1d(chosen, model.center_indices_)).center_indices_
    basin = spread_labels(tree.parent, model._tree_rows().inverse[rows])
    parent = tree.parent[model._tree_rows().inverse[rows]]
    above = np.where(parent < 0, -1, basin[parent])
    parts, none = np.arange(-1, len(rows)), Borders(*np.empty((3, 0), np.int32))
    exact = _follows_parents(model) and not halo
    plain = Basins(rows, above, finest.labels_ + 1, parts, 0 * parts, none, count, exact)
    return _with_halo(model, basin, plain) if halo and _follows_parents(model) else plain


def _follows_parents(model: Any) -> bool:
    return type(model).__name__ != "FKNNDPC" and getattr(model, "assign", None) != "center"


def _with_halo(model: Any, basin: Ints, plain: Basins) -> Basins:
    density = model._tree.density
    first, second, heights = _spanning_borders(model._tree_index(), density, basin, model.cutoff_)
    levels = np.unique(heights)
    level = np.searchsorted(levels, density, side="right")
    host = _hosts(model)
    keys = np.where(host < 0, -1, basin[host].astype(np.int64) * (len(levels) + 1) + level[host])
    keys, part = np.unique(keys, return_inverse=True)
    if len(keys) > _MOST_PARTS:
        return plain
    basins, part_levels = np.divmod(keys, len(levels) + 1)
    borders = Borders(first, second, np.searchsorted(levels, heights, side="right"))
    return plain._replace(part=part, basin=basins, level=part_levels, borders=borders, exact=True)


def _hosts(model: Any) -> Ints:
    """For each row, the point of the tree whose label it takes, or -1 if it is out of reach."""
    twin = copy.copy(model)
    twin.halo = False
    hosts = twin._assign(np.arange(len(model._tree.density)))
    twin.halo = True
    twin._store_labels(hosts)
    return np.asarray(twin.labels_)


def _spanning_borders(
    index: Index, density: Floats, basin: Ints, cutoff: float
) -> tuple[Ints, Ints, Floats]:
    """A maximum spanning forest of the border pairs between basins, by Boruvka's method.

    The densest border pair of any set of basins is as dense as one of the forest's that leave it.
    """
    by_density = np.argsort(density)
    rank = np.empty(len(density))
    rank[by_density] = np.arange(len(density))  # As a height, it tells which point was found.
    count = basin.max() + 1
    first, second, heights = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
    while True:
        links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
        group = connected_components(links, directed=False)[1][basin]
        across = index.densest_across(group, rank, cutoff)
        inner = np.flatnonzero(across >= 0)
        if not len(inner):
            return first, second, heights
        outer = by_density[across[inner].astype(np.intp)]
        height = (density[inner] + density[outer]) / 2
        highest = np.zeros(count)
        np.maximum.at(highest, group[inner], height)
        best = np.flatnonzero(height == highest[group[inner]])
        best = best[np.unique(group[inner[best]], return_index=True)[1]]
        first, second = np.append(first, basin[inner[best]]), np.append(second, basin[outer[best]])
        heights = np.append(heights, height[best])


def floor_of(density: Floats, height: Floats) -> tuple[Floats, Floats]:
    """Steps that lie on or above these points: where each ends, and the most height from its start.

    Thresholds above the steps pass none of the points.
    """
    if not len(density):
        return np.empty(0), np.empty(0)
    ends = np.linspace(density.min(), density.max(), _FLOOR_STEPS + 1)[1:]
    highest = np.full(_FLOOR_STEPS, -np.inf)
    np.maximum.at(highest, np.searchsorted(ends, density), height)
    return ends, np.maximum.accumulate(highest[::-1])[::-1]
