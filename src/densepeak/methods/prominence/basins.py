"""Basins, the points that climb to one peak, and the tables that sum them up.

Every column is an exact sum or a maximum, so a table can be put together from parts in any order.
Of two points with one height, the one with the lower number is the higher.
"""

import math
from typing import NamedTuple

import numpy as np

from densepeak.methods.peaks import spread_labels
from densepeak.methods.prominence.terrain import NEIGHBORS, Gauge, Terrain, list_parts
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, scratch, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.index import Neighbors
from densepeak.search.metric import Metric

# The columns of a basin: sums over its points, then maxima from TOP on.
SIZE, MASS, HEIGHT, BROAD, ROUGHNESS, SPREAD, BROAD_SPREAD, TOP, BROAD_TOP = range(9)
# The columns of a border: sums over the edges that cross it, then maxima from SADDLE on.
# An edge's SAY falls with its rank, and weighs its height in LEVEL and BROAD_LEVEL.
EDGES, CLOSEST, MUTUAL, SAY, LEVEL, BROAD_LEVEL, SADDLE, BROAD_SADDLE = range(8)
_BORDER_COLUMNS = BROAD_SADDLE + 1
_SAYS = np.rint(128 / (np.arange(NEIGHBORS) + 4))

_STRIDE = 1.15  # A point climbs only to one that has it within this many near radii.
_REACH = 2.0  # A new row takes a point's label within this many times its middle neighbour.


class Borders(NamedTuple):
    """The edges of the neighbour graph from one basin to another. A pair may come many times."""

    ends: Ints  # int32, of shape (n, 2)
    table: Floats

    @staticmethod
    def empty(size: int) -> "Borders":
        return Borders(np.empty((size, 2), np.int32), np.empty((size, _BORDER_COLUMNS)))


class Slopes(NamedTuple):
    """For each point."""

    uphill: Ints  # its step; -1 at a peak
    roughness: Floats  # how far its fine height is off its neighbours'
    smooth: Floats  # halfway between sharp and broad, scaled so that a tail is as in the plane
    reach: Floats  # how far a new row may be from it, and still take its label


def climb(
    neighbors: Neighbors, terrain: Terrain, gauge: Gauge, metric: Metric, workers: Workers
) -> Slopes:
    """Take each point's step uphill.

    The step goes to the nearest higher point among the near ones, unless that one is so much
    denser that it would not count this point as near: sparse ground does not drain into a cliff.
    """
    n = len(neighbors.ids)
    uphill, roughness = np.empty(n, np.int32), np.empty(n)
    workers.run(_climb, n, neighbors, terrain, gauge, uphill, roughness, grain=2**12)
    scale = math.sqrt(min(2 / gauge.dimension, gauge.dimension / 2))
    smooth = (terrain.height + terrain.broad) * (scale / 2)
    with np.errstate(over="ignore"):
        reach = _REACH * metric.distance(terrain.half_limit)
    return Slopes(uphill, roughness, smooth, reach)


@kernel
def _climb(
    start: int,
    stop: int,
    neighbors: Neighbors,
    terrain: Terrain,
    gauge: Gauge,
    uphill: Ints,
    roughness: Floats,
) -> None:
    k, near = gauge.k, list_parts(gauge.k)[1]
    height, fine, limit = flat(terrain.height), flat(terrain.fine), flat(terrain.near_limit)
    stride = _STRIDE * _STRIDE if gauge.squared else _STRIDE
    for point in range(start, stop):
        ids, reduced = shifted(neighbors.ids, point * k), shifted(neighbors.reduced, point * k)
        own, step, offset = height[point], -1, 0.0
        for rank in range(near - 1, -1, -1):
            other = ids[rank]
            if other >= 0:
                offset += fine[other] - fine[point]
                higher = (height[other] > own) | ((height[other] == own) & (other < point))
                step = other if higher & (reduced[rank] <= stride * limit[other]) else step
        flat(uphill)[point] = step
        flat(roughness)[point] = np.rint(abs(offset) * 2**10 / max(near, 1)) / 2**10


def find_basins(uphill: Ints) -> tuple[Ints, Ints]:
    """The peaks in the order of their numbers, and each point's basin: its peak's place there."""
    peaks = np.flatnonzero(uphill < 0)
    return peaks, spread_labels(uphill, peaks)


def tally_basins(
    basin: Ints, n_basins: int, terrain: Terrain, roughness: Floats, weights: Floats
) -> Floats:
    """The table of the basins."""
    table = _no_points(n_basins)
    _add_points(table, basin, terrain, roughness, weights)
    return table


def _no_points(n_basins: int) -> Floats:
    table = np.zeros((n_basins, BROAD_TOP + 1))
    table[:, TOP:] = -np.inf
    return table


@kernel
def _add_points(
    table: Floats, basin: Ints, terrain: Terrain, roughness: Floats, weights: Floats
) -> None:
    for point in range(len(basin)):
        row = shifted(table, flat(basin)[point] * (BROAD_TOP + 1))
        height, broad = flat(terrain.height)[point], flat(terrain.broad)[point]
        row[SIZE] += 1
        row[MASS] += flat(weights)[point]
        row[HEIGHT] += height
        row[BROAD] += broad
        row[ROUGHNESS] += flat(roughness)[point]
        row[SPREAD] += flat(terrain.spread)[point]
        row[BROAD_SPREAD] += flat(terrain.broad_spread)[point]
        row[TOP], row[BROAD_TOP] = max(row[TOP], height), max(row[BROAD_TOP], broad)


def join_basins(parts: Floats, basin: Ints, n_basins: int) -> Floats:
    """The table of the basins, from rows that each sum up a part of one."""
    table = _no_points(n_basins)
    np.add.at(table[:, :TOP], basin, parts[:, :TOP])
    np.maximum.at(table[:, TOP:], basin, parts[:, TOP:])
    return table


def tally_borders(
    neighbors: Neighbors,
    basin: Ints,
    n_basins: int,
    terrain: Terrain,
    gauge: Gauge,
    workers: Workers,
) -> list[Borders]:
    """The borders that the listed edges cross, in pieces, so that the lists can be freed first."""
    starts, members = (
        np.append(0, np.cumsum(np.bincount(basin, minlength=n_basins))),
        np.empty(len(basin), np.int32),
    )
    _group(basin, starts.copy(), members)
    pieces: list[Borders] = []

    def tally(start: int, stop: int, slots: Ints) -> None:
        for first in range(start, stop, 256):
            points = members[starts[first] : starts[min(first + 256, stop)]]
            room = Borders.empty(len(points) * gauge.k)
            count = _tally(points, neighbors, basin, terrain, gauge, slots, room)
            pieces.append(Borders(room.ends[:count].copy(), room.table[:count].copy()))
            slots[room.ends[:count, 1]] = -1

    workers.gather(tally, n_basins, lambda: np.full(n_basins, -1, np.int32), grain=256)
    return pieces


def join_borders(pieces: list[Borders]) -> Borders:
    """One table of all the pieces."""
    return Borders(*(np.concatenate(column) for column in zip(*pieces, strict=True)))


@kernel
def _group(basin: Ints, places: Ints, members: Ints) -> None:
    """List the points basin by basin, each from its place on."""
    for point in range(len(basin)):
        place = shifted(places, flat(basin)[point])
        flat(members)[place[0]] = point
        place[0] += 1


@kernel
def _tally(
    points: Ints,
    neighbors: Neighbors,
    basins: Ints,
    terrain: Terrain,
    gauge: Gauge,
    slots: Ints,
    out: Borders,
) -> int:
    """Fill in the borders of whole basins, and count them. `slots` starts as -1 for every basin."""
    basin, slot, k, crossing = flat(basins), flat(slots), gauge.k, scratch(NEIGHBORS, np.int64)
    count, first, own = 0, 0, -1
    for at in range(len(points)):
        point = flat(points)[at]
        if basin[point] != own:
            first, own = count, basin[point]
        ids, reduced = shifted(neighbors.ids, point * k), shifted(neighbors.reduced, point * k)
        n_crossing = 0
        for rank in range(k):
            crossing[n_crossing] = rank
            n_crossing += basin[ids[rank] if ids[rank] >= 0 else point] != own
        for place in range(n_crossing):
            rank = crossing[place]
            across = basin[ids[rank]]
            if slot[across] < first:
                slot[across], out.ends[count, 0], out.ends[count, 1] = count, own, across
                for column in range(_BORDER_COLUMNS):
                    out.table[count, column] = 0.0 if column < SADDLE else -np.inf
                count += 1
            row = shifted(out.table, slot[across] * _BORDER_COLUMNS)
            _add_edge(row, point, ids[rank], rank, reduced[rank], terrain, gauge)
    return count


@inline
def _add_edge(
    row: Pointer, a: int, b: int, rank: int, reduced: float, terrain: Terrain, gauge: Gauge
) -> None:
    closest, _, half = list_parts(gauge.k)
    height, broad, limit = flat(terrain.height), flat(terrain.broad), flat(terrain.near_limit)
    heights, broads, say = (height[a], height[b]), (broad[a], broad[b]), _SAYS[rank]
    row[EDGES] += 1
    row[CLOSEST] += rank < closest
    row[MUTUAL] += (rank < half) & (reduced <= flat(terrain.half_limit)[b])
    row[SAY] += say
    row[LEVEL] += say * (heights[0] + heights[1]) / 2
    row[BROAD_LEVEL] += say * (broads[0] + broads[1]) / 2
    low, broad_low = min(heights), min(broads)
    # An edge longer than the near radii at its ends spans a void, and sags. Most edges are turned
    # away by a lower bound on the logarithm, which is cheaper.
    stretch = min(max(reduced / limit[a] * (reduced / limit[b]), 1.0), 1e300)
    power = gauge.dimension / (4 if gauge.squared else 2)
    lead = max(low - row[SADDLE], broad_low - row[BROAD_SADDLE])
    if lead * (stretch + 1) > 1.99 * power * (stretch - 1):
        sag = power * math.log(stretch)
        row[SADDLE] = max(row[SADDLE], low - sag)
        row[BROAD_SADDLE] = max(row[BROAD_SADDLE], broad_low - sag)
