"""The cutoff distance of density peaks, as a percentile of the pair distances.

No pair is listed. A small block of distances suggests a range, and histograms of that range
narrow it to one distance.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.histogram import Histogram
from densepeak.search.index import Index

EXACT_POINTS = 10_000
_NEIGHBORS = 200
_STANDARD_ERROR = 0.0125  # of the share of pairs that an estimate realises: a quarter of 5%
_TINY = math.ulp(0.0)


def default_percent(n_points: int) -> float:
    """2, or on large data what gives a point 200 neighbours, since 2% is quadratic."""
    return min(2.0, 100 * _NEIGHBORS / max(n_points - 1, 1))


def choose_cutoff(index: Index, weights: Floats, percent: float) -> float:
    """The distance at position round(pairs * percent / 100) among the sorted pairs of rows.

    Where that is 0, the same percentile of the positive distances. Beyond EXACT_POINTS it is taken
    over the pairs of a sample of rows with all rows, and the sample grows until it is precise.
    """
    n = len(index)
    pilot = _pilot_distances(index, weights, percent)
    size = max(2560, 8 * math.isqrt(n))
    while n > max(EXACT_POINTS, 2 * size):
        sample, copies = spread_sample(weights, size)
        queries = index.points[sample]

        def count(edges: tuple[float, float]) -> Histogram:
            return index.count_pairs(edges, weights, queries, copies)  # noqa: B023

        cutoff = _percentile(index, count, pilot, percent, size, int(weights.sum()), exact=False)
        near = index.kernel_sums("cutoff", math.nextafter(cutoff, math.inf), weights, queries) - 1
        mean = np.average(near, weights=copies)
        variance = np.average((near - mean) ** 2, weights=copies)
        needed = variance / (mean * _STANDARD_ERROR) ** 2 if mean else 4 * size
        if needed <= size:
            return cutoff
        size = int(1.25 * needed)
    total = int(weights.sum())
    return _percentile(
        index, lambda edges: index.count_pairs(edges, weights), pilot, percent, total, total
    )


def spread_sample(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """One row from each of `size` equal runs of the sorted rows: their points, and how many each.

    It depends on the order of the points alone, so rescaling the data picks the same rows.
    """
    runs = np.arange(size)
    # Quadratic in the run's number, so that it falls in step with no lattice.
    offsets = (runs * runs * 0.6180339887498949 + 0.5) % 1
    ends = np.cumsum(weights)
    picked = np.searchsorted(ends[:-1], (runs + offsets) * (ends[-1] / size), side="right")
    points, copies = np.unique(picked, return_counts=True)
    return points, copies.astype(np.float64)


def _pilot_distances(index: Index, weights: Floats, percent: float) -> Floats:
    """The sorted positive reduced distances between two small samples."""
    size = int(min(max(math.sqrt(6400 / percent), 128), 1024))
    one, other = (spread_sample(weights, size + extra)[0] for extra in (0, 7))
    reduced = index.reduced_distances(index.points[one], other)
    return np.sort(reduced[reduced > 0])


def _percentile(
    index: Index,
    count: Callable[[tuple[float, float]], Histogram],
    pilot: Floats,
    percent: float,
    asking: int,
    total: int,
    exact: bool = True,
) -> float:
    """The percentile over `asking` rows, each paired with all `total` rows, itself too."""
    repeats = 2 if exact else 1  # how often a pair of rows is met
    zeros, reduced = asking, 0.0
    for pool in ("all", "positive"):
        if pool == "positive":
            zeros = count((_TINY, _TINY)).running_counts()[0]
        pairs = (asking * total - zeros) // repeats
        if not pairs:
            break
        position = min(max(_round_half_up(pairs, percent), 1), pairs)
        reduced = _select(count, zeros + repeats * position, pilot, percent)
        if reduced:
            return float(index.metric.distance(reduced))
    return 1.0  # all rows are equal


def _round_half_up(pairs: int, percent: float) -> int:
    if pairs < 2**53:
        return math.floor(pairs * percent / 100 + 0.5)
    return math.floor(pairs * Fraction(percent) / 100 + Fraction(1, 2))


def _select(
    count: Callable[[tuple[float, float]], Histogram], position: int, pilot: Floats, percent: float
) -> float:
    """The reduced distance at a 1-based position. The pilot changes the time, not the answer."""
    expected = len(pilot) * percent / 100
    margin = 3 * math.sqrt(expected * (1 - percent / 100)) + 2

    def guess(rank: float) -> float:
        if rank >= len(pilot):
            return math.inf
        return math.nextafter(pilot[int(rank)], math.inf) if rank >= 0 else _TINY

    low, high = guess(expected - margin), guess(expected + margin)
    while True:
        histogram = count((low, high))
        running = histogram.running_counts()
        margin *= 4
        if position <= running[0]:
            if low == _TINY:
                return 0.0
            low, high = min(guess(expected - margin), math.nextafter(low, 0)), low
        elif position > running[-1]:
            low, high = high, guess(expected + margin)
        else:
            slot = bisect_left(running, position)
            low, largest = float(histogram.smallest[slot]), float(histogram.largest[slot])
            if low == largest or position == running[slot - 1] + 1:
                return low
            high = math.nextafter(largest, math.inf)
