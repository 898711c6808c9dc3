"""What a point's own neighbour list says about the density around it.

A height is the log of a density. Heights and spreads are rounded to multiples of `QUANTUM`, so that
float64 adds them exactly, in any order.
"""

import math
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, scratch, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.index import Neighbors
from densepeak.search.metric import Metric

NEIGHBORS = 32
_SUMS = NEIGHBORS + 1
QUANTUM = 2.0**-16
NEAR = 8  # The fewest neighbours that give a usable density, and so the sharpest one.
_FLAT_SPREAD = 0.5  # That of a plane, assumed where too few neighbours tell.
_WIDEST_SPREAD = 2.0  # A list that jumps a gap must not outvote the others.
_BOTTOM = -1000.0  # The height of a point that has no neighbour.
_ISLET = 4  # The neighbours of a point in the smallest island.
# A leap is count * log(next distance / last). On a line, its chance is exp(-leap).
_LEAP, _CLEAR_LEAP = math.log(40), math.log(250)
_LEAPING, _FEWEST_LEAPS = 0.1, 20  # Islands make this share of lists, and this many, leap.
_LINE, _LEAPING_ON_LINE = 1.5, 0.5  # Below this dimension, chance makes many leap.


class Gauge(NamedTuple):
    """The few numbers that every stage shares."""

    n_points: int
    k: int  # the length of the neighbour lists
    squared: bool  # whether reduced distances are squares
    unit: float  # a typical reduced distance, which makes heights free of the data's units
    least: float  # the reduced distance that stands in for 0
    dimension: float  # the intrinsic dimension
    islands: bool = False  # whether many clusters are so small that lists leap out, and end there


class Terrain(NamedTuple):
    """For each point."""

    height: Floats  # from the near neighbours: sharp, but noisy
    broad: Floats  # the height from all k neighbours
    fine: Floats  # the height from the closest few, which shows how evenly points are spaced
    spread: Floats  # 1 / dimension, from the nearer half of the list
    broad_spread: Floats  # the same from the whole list, in which a thin tube is a line
    near_limit: Floats  # the reduced distance of the last near neighbour
    half_limit: Floats  # that of the last in the nearer half


def wanted_neighbors(n_points: int) -> int:
    """In a small table, a list must not span three clusters."""
    return min(NEIGHBORS, max(n_points // 3, 4), n_points - 1)


def neighbor_count(n_points: int, usable: int) -> int:
    """k, where only so many neighbours can be had."""
    return min(wanted_neighbors(n_points), usable)


@inline
def list_parts(k: int) -> tuple[int, int, int]:
    """How many of k neighbours are the closest, are near, and are in the nearer half."""
    half = (k + 1) // 2
    near = min(NEAR, max(half, min(k, 4)))
    return (near + 1) // 2, near, half


def take_gauge(sample: Neighbors, n_points: int, metric: Metric) -> Gauge:
    """From the neighbour lists of a sample of the points."""
    listed = sample.reduced[(sample.reduced > 0) & (sample.reduced < np.inf)]
    some = listed[:: 1 + len(listed) // 2**12]
    unit = np.partition(some, len(some) // 2)[len(some) // 2] if len(some) else 1.0
    least = listed.min(initial=unit)
    plain = Gauge(n_points, sample.ids.shape[1], metric.squared, float(unit), float(least), 1.0)
    leaps, lists = _count_leaps(sample.reduced, metric.squared), len(sample.ids)
    if leaps >= max(_LEAPING * lists, _FEWEST_LEAPS):
        gauge = _with_dimension(plain._replace(islands=True), sample)
        if gauge.dimension > _LINE or leaps > _LEAPING_ON_LINE * lists:
            return gauge
    return _with_dimension(plain, sample)


def _with_dimension(gauge: Gauge, sample: Neighbors) -> Gauge:
    spread = survey(sample, None, gauge, Workers()).spread.mean()
    return gauge._replace(dimension=1 / float(np.clip(spread, 0.01, 1.0)))


def _count_leaps(reduced: Floats, squared: bool) -> int:
    """The lists that have a clear leap."""
    counts = np.arange(_ISLET, min((reduced.shape[1] + 3) // 2, reduced.shape[1]))
    ratios = np.exp(_CLEAR_LEAP * (1 + squared) / counts)
    before, after = reduced[:, counts - 1], reduced[:, counts]
    leaping = ((before > 0) & (before < after / ratios) & (after < np.inf)).any(axis=1)
    return int(leaping.sum())


def survey(neighbors: Neighbors, weights: Floats | None, gauge: Gauge, workers: Workers) -> Terrain:
    """The terrain of the listed points. `weights` may be None if they are all equal."""
    n = len(neighbors.ids)
    terrain = Terrain(*(np.empty(n) for _ in Terrain._fields))
    weights = np.empty(0) if weights is None else weights
    workers.run(_survey, n, neighbors, weights, gauge, terrain, grain=2**11, label="Densities")
    return terrain


@inline
def _rounded(value: float) -> float:
    return float(np.rint(value / QUANTUM) * QUANTUM)


@inline
def _height(lengths: Pointer, masses: Pointer, wanted: int, listed: int, dimension: float) -> float:
    """From running sums. A list that a sparse graph cuts short has found that much less mass."""
    count = min(wanted, listed)
    if count == 0:
        return _BOTTOM
    mass = masses[count] / (count + 1) * count / wanted
    height = -dimension * math.log(lengths[count] / count)
    return _rounded(max(height if mass == 1 else height + math.log(mass), _BOTTOM))


@inline
def _spread(lengths: Pointer, count: int) -> float:
    """In m dimensions, the points of a ball are m / (m + 1) of its radius out, on average."""
    if count < 3:
        return _FLAT_SPREAD
    last, mean = lengths[count] - lengths[count - 1], lengths[count - 1] / (count - 1)
    return _rounded(min(max(last / mean - 1, 0.0), _WIDEST_SPREAD))


@inline
def _shore(length: Pointer, most: int) -> int:
    """How many neighbours come before a list's clearest leap; 0 if it has none."""
    shore, clearest = 0, _LEAP
    for count in range(_ISLET, most + 1):
        leap = count * math.log(length[count] / length[count - 1])
        if leap > clearest:
            shore, clearest = count, leap
    return shore


@kernel
def _survey(
    start: int, stop: int, neighbors: Neighbors, weights: Floats, gauge: Gauge, out: Terrain
) -> None:
    k, dimension = gauge.k, gauge.dimension
    closest, near, half = list_parts(k)
    length = scratch(NEIGHBORS, np.float64)
    lengths, masses = scratch(_SUMS, np.float64), scratch(_SUMS, np.float64)
    for count in range(k + 1):
        lengths[count], masses[count] = 0.0, count + 1.0
    for point in range(start, stop):
        ids, reduced = shifted(neighbors.ids, point * k), shifted(neighbors.reduced, point * k)
        listed = k
        while listed and ids[listed - 1] < 0:
            listed -= 1
        for rank in range(k):
            ratio = (reduced[rank] if reduced[rank] > 0 else gauge.least) / gauge.unit
            ratio = min(max(ratio, 1e-200), 1e200)
            length[rank] = math.sqrt(ratio) if gauge.squared else ratio
        last = k  # the end of the neighbours that give this point its scale
        shore = _shore(length, min(listed - 1, half)) if gauge.islands else 0
        if shore:
            last = listed = shore
        total = 0.0
        for rank in range(listed):
            total += length[rank]
            lengths[rank + 1] = total
        if len(weights):
            _add_masses(masses, flat(weights), point, ids, listed)
        flat(out.fine)[point] = _height(lengths, masses, closest, listed, dimension)
        flat(out.height)[point] = _height(lengths, masses, near, listed, dimension)
        flat(out.broad)[point] = _height(lengths, masses, k, listed, dimension)
        flat(out.spread)[point] = _spread(lengths, min(half, listed))
        flat(out.broad_spread)[point] = _spread(lengths, listed)
        flat(out.near_limit)[point] = max(reduced[min(near, last) - 1], 5e-324) if k else 0.0
        flat(out.half_limit)[point] = reduced[min(half, last) - 1] if k else 0.0


@inline
def _add_masses(masses: Pointer, weights: Pointer, point: int, ids: Pointer, listed: int) -> None:
    masses[0] = weights[point]
    for rank in range(listed):
        masses[rank + 1] = masses[rank] + weights[ids[rank]]
