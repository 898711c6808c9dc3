"""Basins, the points that climb to one peak, and the tables that sum them up.

Every column is an exact sum or a maximum, so a table can be put together from parts in any order.
Of two points with one height, the one with the lower number is the higher.
"""

import math
from typing import NamedTuple

import numpy as np

from densepeak.methods.peaks import spread_labels
from densepeak.methods.prominence.terrain import Gauge, Terrain, list_parts
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.index import Neighbors

# The columns of a basin: sums over its points, then maxima from TOP on.
SIZE, MASS, HEIGHT, BROAD, ROUGHNESS, SPREAD, BROAD_SPREAD, TOP, BROAD_TOP = range(9)
# The columns of a border: sums over the edges that cross it, then maxima from SADDLE on.
# An edge's SAY falls with its rank, and weighs its height in LEVEL and BROAD_LEVEL.
EDGES, CLOSEST, MUTUAL, SAY, LEVEL, BROAD_LEVEL, SADDLE, BROAD_SADDLE = range(8)

_STRIDE = 1.15  # A point climbs only to one that has it within this many near radii.


class Borders(NamedTuple):
    """The edges of the neighbour graph from one basin to another. A pair may come many times."""

    ends: Ints  # int32, of shape (n, 2)
    table: Floats


def climb(
    neighbors: Neighbors, terrain: Terrain, gauge: Gauge, workers: Workers
) -> tuple[Ints, Floats]:
    """Each point's step uphill, -1 at a peak, and how far its fine height is off its neighbours'.

    The step goes to the nearest higher point among the near ones, unless that one is so much
    denser that it would not count this point as near: sparse ground does not drain into a cliff.
    """
    n = len(neighbors.ids)
    uphill, roughness = np.empty(n, np.int32), np.empty(n)
    workers.run(_climb, n, neighbors, terrain, gauge, uphill, roughness, grain=2**12)
    return uphill, roughness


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


@kernel
def tally_basins(
    basin: Ints, n_basins: int, terrain: Terrain, roughness: Floats, weights: Floats
) -> Floats:
    """The table of the basins."""
    table = np.zeros((n_basins, BROAD_TOP + 1))
    table[:, TOP:] = -np.inf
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
    members, starts = _group(basin, n_basins)
    pieces: list[Borders] = []

    def tally(start: int, stop: int, slots: Ints) -> None:
        for first in range(start, stop, 256):
            points = members[starts[first] : starts[min(first + 256, stop)]]
            pieces.append(Borders(*_tally(points, neighbors, basin, terrain, gauge, slots)))

    workers.gather(tally, n_basins, lambda: np.full(n_basins, -1, np.int32), grain=256)
    return pieces


def join_borders(pieces: list[Borders]) -> Borders:
    """One table of all the pieces."""
    return Borders(*(np.concatenate(column) for column in zip(*pieces, strict=True)))


@kernel
def _group(basin: Ints, n_basins: int) -> tuple[Ints, Ints]:
    """The points basin by basin, and where each basin starts."""
    starts = np.zeros(n_basins + 2, np.int64)
    for own in basin:
        starts[own + 2] += 1
    starts = np.cumsum(starts)
    members = np.empty(len(basin), np.int32)
    for point, own in enumerate(basin):
        members[starts[own + 1]] = point
        starts[own + 1] += 1
    return members, starts[:-1]


@kernel
def _tally(
    points: Ints, neighbors: Neighbors, basins: Ints, terrain: Terrain, gauge: Gauge, slots: Ints
) -> tuple[Ints, Floats]:
    """The borders of whole basins. `slots` is -1 for every basin, before and after."""
    k, width = gauge.k, BROAD_SADDLE + 1
    closest, _, half = list_parts(k)
    ends, table = np.empty((len(points) * k, 2), np.int32), np.empty((len(points) * k, width))
    basin, slot, limit = flat(basins), flat(slots), flat(terrain.near_limit)
    height, broad = flat(terrain.height), flat(terrain.broad)
    power = gauge.dimension / (4 if gauge.squared else 2)
    says = np.rint(128 / (np.arange(k) + 4))
    count, first, own = 0, 0, -1
    for point in points:
        if basin[point] != own:
            first, own = count, basin[point]
        ids, reduced = shifted(neighbors.ids, point * k), shifted(neighbors.reduced, point * k)
        for rank in range(k):
            other = ids[rank]
            if other < 0 or basin[other] == own:
                continue
            across = basin[other]
            if slot[across] < first:
                slot[across], ends[count, 0], ends[count, 1] = count, own, across
                for column in range(width):
                    table[count, column] = 0.0 if column < SADDLE else -np.inf
                count += 1
            row, say = shifted(table, slot[across] * width), flat(says)[rank]
            row[EDGES] += 1
            row[CLOSEST] += rank < closest
            row[MUTUAL] += (rank < half) & (reduced[rank] <= flat(terrain.half_limit)[other])
            row[SAY] += say
            row[LEVEL] += say * (height[point] + height[other]) / 2
            row[BROAD_LEVEL] += say * (broad[point] + broad[other]) / 2
            low, broad_low = min(height[point], height[other]), min(broad[point], broad[other])
            if low > row[SADDLE] or broad_low > row[BROAD_SADDLE]:
                # An edge longer than the near radii at its ends spans a void, and sags.
                stretch = reduced[rank] / limit[point] * (reduced[rank] / limit[other])
                sag = power * math.log(min(stretch, 1e300)) if stretch > 1 else 0.0
                row[SADDLE] = max(row[SADDLE], low - sag)
                row[BROAD_SADDLE] = max(row[BROAD_SADDLE], broad_low - sag)
    for border in range(count):
        slot[ends[border, 1]] = -1
    return ends[:count].copy(), table[:count].copy()
