"""The cutoff distance of density peaks, as a percentile of the pair distances.

No pair is listed. A small block of distances suggests a range, and histograms of that range
narrow it to one distance.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Protocol

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.search.histogram import Histogram
from densepeak.search.index import Index
from densepeak.search.metric import Metric

EXACT_POINTS = 10_000
_NEIGHBORS = 200
_STANDARD_ERROR = 0.0125  # of the share of pairs that an estimate realises: a quarter of 5%
_TINY = math.ulp(0.0)


class PairSource(Protocol):
    """Points whose pairs can be counted, on one machine or on many."""

    metric: Metric
    n_points: int
    total: int  # of the weights

    def sample(self, size: int) -> tuple[Points, Floats]:
        """The points of `spread_sample`, and how many copies of each."""

    def pilot(self, size: int) -> Floats:
        """The reduced distances between any two samples of about this size."""

    def count(self, edges: tuple[float, float], queries: Points, copies: Floats) -> Histogram:
        """The histogram of the pairs of a query and a row."""

    def within(self, radius: float, queries: Points) -> Floats:
        """For each query, the rows nearer than a radius."""

    def whole(self) -> "Pairs":
        """The points on this machine. It is asked for only if they are few."""


class Pairs:
    """The `PairSource` of an index."""

    def __init__(self, index: Index, weights: Floats) -> None:
        self.index, self.weights = index, weights
        self.metric, self.n_points = index.metric, len(index)
        self.total = int(weights.sum())

    def sample(self, size: int) -> tuple[Points, Floats]:
        points, copies = spread_sample(self.weights, size)
        return self.index.points[points], copies

    def pilot(self, size: int) -> Floats:
        other = spread_sample(self.weights, size + 7)[0]
        return self.index.reduced_distances(self.sample(size)[0], other)

    def count(
        self, edges: tuple[float, float], queries: Points = None, copies: Floats | None = None
    ) -> Histogram:
        return self.index.count_pairs(edges, self.weights, queries, copies)

    def within(self, radius: float, queries: Points) -> Floats:
        return self.index.kernel_sums("cutoff", radius, self.weights, queries)

    def whole(self) -> "Pairs":
        return self


def default_percent(n_points: int) -> float:
    """2, or on large data what gives a point 200 neighbours, since 2% is quadratic."""
    return min(2.0, 100 * _NEIGHBORS / max(n_points - 1, 1))


def choose_cutoff(pairs: PairSource, percent: float) -> float:
    """The distance at position round(pairs * percent / 100) among the sorted pairs of rows.

    Where that is 0, the same percentile of the positive distances. Beyond EXACT_POINTS it is taken
    over the pairs of a sample of rows with all rows, and the sample grows until it is precise.
    """
    n, total = pairs.n_points, pairs.total
    pilot = pairs.pilot(int(min(max(math.sqrt(6400 / percent), 128), 1024)))
    pilot = np.sort(pilot[pilot > 0])
    size = max(2560, 8 * math.isqrt(n))
    while n > max(EXACT_POINTS, 2 * size):
        queries, copies = pairs.sample(size)
        count = partial(pairs.count, queries=queries, copies=copies)
        cutoff = _percentile(pairs.metric, count, pilot, percent, size, total, exact=False)
        near = pairs.within(math.nextafter(cutoff, math.inf), queries) - 1
        mean = np.average(near, weights=copies)
        variance = np.average((near - mean) ** 2, weights=copies)
        needed = variance / (mean * _STANDARD_ERROR) ** 2 if mean else 4 * size
        if needed <= size:
            return cutoff
        size = int(1.25 * needed)
        if len(pilot):  # A better guess for the next pass: centred on this cutoff, and narrower.
            guessed = pilot[int((len(pilot) - 1) * percent / 100)]
            pilot = np.sqrt(pilot) * (pairs.metric.limit(cutoff) / math.sqrt(guessed))
    return _percentile(pairs.metric, pairs.whole().count, pilot, percent, total, total)


def spread_sample(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """One row from each of `size` equal runs of the sorted rows: their points, and how many each.

    It depends on the order of the points alone, so rescaling the data picks the same rows.
    """
    ends = np.cumsum(weights)
    return points_at(ends, spread_marks(ends[-1], size))


def spread_marks(total: float, size: int) -> Floats:
    """Where `spread_sample` picks, along weights that add up to `total`."""
    runs = np.arange(size)
    # Quadratic in the run's number, so that it falls in step with no lattice.
    offsets = (runs * runs * 0.6180339887498949 + 0.5) % 1
    return np.asarray((runs + offsets) * (total / size))


def points_at(ends: Floats, marks: Floats) -> tuple[Ints, Floats]:
    """The points under some marks, and how many each has. `ends` are their running weights."""
    points, copies = np.unique(np.searchsorted(ends[:-1], marks, side="right"), return_counts=True)
    return points, copies.astype(np.float64)


def _percentile(
    metric: Metric,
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
            return float(metric.distance(reduced))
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
