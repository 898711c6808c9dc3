"""A peak tree made small enough for a page, which can still cut it exactly.

A few thousand candidates may become centres. With all of them centres, the rows fall into basins,
and the basins form a tree. Any choice among the candidates then gives each basin one label.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.index import Index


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
    eligible: Ints  # all the rows that could be centres, candidates or not
    automatic: Ints  # the rows that are centres if no choice is given
    above: Ints  # of each candidate: the basin that it joins, or -1
    bar: Ints  # of each candidate
    part: Ints  # of each row
    basin: Ints  # of each part; -1 for rows that are always noise
    level: Ints  # of each part
    borders: Borders
    ranked: int  # every `n_clusters` up to this one takes only candidates: the first so many,
    counts: dict[int, Ints]  # or else these
    exact: bool  # whether the method labels rows as the basins do


def split_by_level(basins: Basins, basin: Ints, level: Ints, host: Ints) -> Basins:
    """Make a part of each level in each basin of points. `host` is the point of each row."""
    width = level.max() + 1
    keys = np.where(host < 0, -1, basin[host].astype(np.int64) * width + level[host])
    occurs, numbers = np.zeros(keys.max() + 2, bool), np.empty(keys.max() + 2, np.int32)
    occurs[keys + 1] = True
    found = np.flatnonzero(occurs)
    numbers[found] = np.arange(len(found))
    keys, part = found - 1, numbers[keys + 1]
    return basins._replace(part=part, basin=keys // width, level=keys % width)


def split_by_halo(
    basins: Basins, basin: Ints, host: Ints, index: Index, density: Floats, cutoff: float
) -> Basins:
    """Make the parts and borders by which `peaks.find_halo` can be repeated for any centres."""
    first, second, heights = _spanning_borders(index, density, basin, cutoff)
    border, level = (np.unique(heights).searchsorted(each, "right") for each in (heights, density))
    return split_by_level(basins, basin, level, host)._replace(
        borders=Borders(first, second, border)
    )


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
