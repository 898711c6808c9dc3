"""A peak model made small enough for a page, which can still cut it exactly.

A few thousand candidates may become centres. With all of them centres, the rows fall into basins,
and the basins form a tree. Any choice among the candidates then gives each basin one label.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from densepeak.estimators.neighbor_peaks import FKNNDPC
from densepeak.methods.peaks import best_centers, spread_labels
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.index import Index

MOST_CENTERS = 5000
_CANDIDATES = 1000  # by each of gamma and delta
_HALO_CANDIDATES = 150  # on large data, as the halo's table grows with their square
_HALO_ROWS = 20_000
_MOST_PARTS = 100_000
_LISTED_COUNTS = 100
_FLOOR_STEPS = 256


class Borders(NamedTuple):
    """Pairs of basins that touch, and the level of their densest border pair."""

    first: Ints
    second: Ints
    level: Ints


class Basins(NamedTuple):
    """The candidates, in the order that numbers the centres, and the parts that rows fall into.

    The rows of one part share a label under every choice of centres. They are noise if their
    level is under their centre's `bar`, or under a border of their cluster with another.
    """

    rows: Ints  # of each candidate
    above: Ints  # of each candidate: the basin that it joins, or -1
    bar: Ints  # of each candidate
    part: Ints  # of each row
    basin: Ints  # of each part; -1 for rows that are always noise
    level: Ints  # of each part
    borders: Borders
    ranked: int  # every `n_clusters` up to this one takes only candidates: the first so many,
    counts: dict[int, Ints]  # or else these
    exact: bool  # whether the method labels rows as the basins do


def find_basins(model: Any) -> Basins:
    tree, first, halo = model._tree, model._tree_rows().first, getattr(model, "halo", False)
    landscape, n = getattr(model, "_landscape", None), len(first)
    count = _HALO_CANDIDATES if halo and n > _HALO_ROWS else _CANDIDATES
    count = min(max(count, model.n_clusters_), n)
    chosen = [best_centers(tree, count), _highest(tree.delta, count)]
    ranked, counted = count, {}
    if landscape:
        ranked = min(_LISTED_COUNTS, n)
        counted = {k: model._choose_centers(k) for k in (*range(1, ranked + 1), model.n_clusters_)}
        chosen += [landscape.peaks[_highest(landscape.summits.prominence, count)]]
    candidates = np.union1d(
        first[np.concatenate([*chosen, *counted.values()])], model.center_indices_
    )

    finest = copy.copy(model)
    finest.halo = False
    rows = finest.recut(centers=candidates).center_indices_
    points, links = model._tree_rows().inverse[rows], landscape.links if landscape else tree.parent
    basin = spread_labels(links, points)
    parts, tops = np.arange(-1, len(rows)), basin[links < 0]
    basins = Basins(
        rows=rows,
        above=np.where(links[points] < 0, -1, basin[links[points]]),
        bar=np.zeros(len(rows), np.int32),
        part=finest.labels_ + 1,
        basin=parts,
        level=np.zeros_like(parts),
        borders=Borders(*np.empty((3, 0), np.int32)),
        ranked=ranked,
        counts={k: np.union1d(basin[each], tops) for k, each in counted.items()},
        exact=not isinstance(model, FKNNDPC) and getattr(model, "assign", None) != "center",
    )
    if landscape and model.noise:
        level = (~landscape.noise).astype(np.int32)
        return _split(basins, basin, level, _hosts(model, np.arange(n)))._replace(bar=level[points])
    if not halo:
        return basins
    if basins.exact:
        split = _with_halo(model, basins, basin, _hosts(model, finest._assign(np.arange(n))))
        if len(split.basin) <= _MOST_PARTS:
            return split
    return basins._replace(exact=False)


def _highest(values: Floats, count: int) -> Ints:
    return np.argpartition(values, -min(count, len(values)))[-count:]


def _hosts(model: Any, of_points: Ints) -> Ints:
    """For each row, the point of the tree whose label it takes, or -1 if it is out of reach."""
    twin = copy.copy(model)
    twin._store_labels(of_points)
    return np.asarray(twin.labels_)


def _split(basins: Basins, basin: Ints, level: Ints, host: Ints) -> Basins:
    """Make a part of each level in each basin."""
    width = level.max() + 1
    keys = np.where(host < 0, -1, basin[host].astype(np.int64) * width + level[host])
    occurs, numbers = np.zeros(keys.max() + 2, bool), np.empty(keys.max() + 2, np.int32)
    occurs[keys + 1] = True
    found = np.flatnonzero(occurs)
    numbers[found] = np.arange(len(found))
    keys, part = found - 1, numbers[keys + 1]
    return basins._replace(part=part, basin=keys // width, level=keys % width)


def _with_halo(model: Any, basins: Basins, basin: Ints, host: Ints) -> Basins:
    density = model._tree.density
    first, second, heights = _spanning_borders(model._tree_index(), density, basin, model.cutoff_)
    border, level = (np.unique(heights).searchsorted(each, "right") for each in (heights, density))
    return _split(basins, basin, level, host)._replace(borders=Borders(first, second, border))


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
