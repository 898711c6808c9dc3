"""All that k-means asks of the data. Each answer merges over partitions, in any order."""

from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, float_bits, shift_down
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.choice import build_assigner
from densepeak.search.centers.direct import own_errors
from densepeak.search.centers.extent import Extent, measure_extent
from densepeak.search.centers.sums import Frame, exact_sum
from densepeak.search.sorting import sort_rows


class Ranking(NamedTuple):
    """An order of the points, by a priority that each has whatever the others are.

    A point's error is its squared distance to the nearest centre, or 0 without centres. That is its
    priority, unless there is a draw. Then its importance is weight * (error + floor), and its
    priority is that divided by a number in (0, 1] that is hashed from its coordinates.
    """

    centers: Floats | None
    floor: float = 0.0
    draw_bits: int = 0  # how many leading bits of each coordinate are hashed; 0 for no draw


class Top(NamedTuple):
    """The points of highest priority, in lexicographic order. Ties go to the earlier point."""

    points: Floats
    weights: Floats
    labels: Ints
    importance: Floats
    priority: Floats

    def best(self, count: int) -> "Top":
        """Only this many."""
        if count >= len(self.priority):
            return self
        least = np.partition(self.priority, -count)[-count]
        chosen = np.flatnonzero(self.priority >= least)
        tied = np.flatnonzero(self.priority[chosen] == least)
        chosen = np.delete(chosen, tied[count - len(chosen) + len(tied) :])
        return Top._make(values.take(chosen, axis=0) for values in self)

    @staticmethod
    def merge(parts: list["Top"], count: int) -> "Top":
        """The top of several sets of points together."""
        joined = [np.concatenate(values) for values in zip(*parts, strict=True)]
        order = sort_rows(joined[0])[0]
        return Top(*(values[order] for values in joined)).best(count)


class Source(Protocol):
    """Distinct points with positive weights, wherever they are. A fit passes one frame."""

    def extent(self) -> Extent:
        """Merges by `Extent.merge`."""

    def gathered(self) -> "LocalSource":
        """Every point, on this machine. It is asked only of a source with few."""

    def tally(self, frame: Frame, centers: Floats) -> Floats:
        """The exact sums of each centre's cluster. Merges by `+`."""

    def top(self, frame: Frame, ranking: Ranking, count: int) -> Top:
        """Merges by `Top.merge`."""

    def inertia(self, frame: Frame, centers: Floats) -> Fraction:
        """The sum of scaled weight * error. Merges by `+`."""


class LocalSource:
    """At least one point in memory, in lexicographic order: all the data, or one partition.

    `passes` is about how many sets of centres will come. It changes no answer.
    """

    def __init__(
        self, points: Floats, weights: Floats, workers: Workers, passes: int = 100
    ) -> None:
        self.points, self.weights, self.workers, self.passes = points, weights, workers, passes
        self._assigner: Assigner | None = None

    def extent(self) -> Extent:
        return measure_extent(self.points, self.weights, self.workers)

    def gathered(self) -> "LocalSource":
        return self

    def tally(self, frame: Frame, centers: Floats) -> Floats:
        return self._assigner_for(frame, centers).assign(centers)

    def labels(self, frame: Frame, centers: Floats) -> Ints:
        """The nearest centre of each point."""
        assigner = self._assigner_for(frame, centers)
        assigner.assign(centers)
        return assigner.labels()

    def top(self, frame: Frame, ranking: Ranking, count: int) -> Top:
        n, d = self.points.shape
        if ranking.centers is None:
            labels: Ints = np.zeros(n, np.int32)
            importance = np.zeros(n)
        else:
            labels = self.labels(frame, ranking.centers).copy()
            importance = own_errors(self.points, ranking.centers, labels, self.workers)
        priority = importance
        if ranking.draw_bits:
            importance += ranking.floor
            importance *= frame.scaled(self.weights)
            priority = np.empty(n)
            args = self.points, frame, ranking.draw_bits, importance, priority
            self.workers.run(_draw, n, *args, grain=1 + 2**16 // d)
        return Top(self.points, self.weights, labels, importance, priority).best(count)

    def inertia(self, frame: Frame, centers: Floats) -> Fraction:
        errors = own_errors(self.points, centers, self.labels(frame, centers), self.workers)
        errors *= frame.scaled(self.weights)
        return exact_sum(errors)

    def _assigner_for(self, frame: Frame, centers: Floats) -> Assigner:
        """The one assigner of these points, chosen for the first centres that it is given."""
        if self._assigner is None:
            args = frame, centers, self.passes, self.workers
            self._assigner = build_assigner(self.points, self.weights, *args)
        return self._assigner


@kernel
def _draw(
    start: int,
    stop: int,
    points: Floats,
    frame: Frame,
    bits: int,
    importance: Floats,
    priority: Floats,
) -> None:
    """The hash is of leading bits, relative to the box, so that the data's unit does not matter."""
    d, dropped, per_reach = points.shape[1], 53 - bits, 1 / max(frame.reach, 2.0**-1000)
    half = (1 << dropped) >> 1
    for i in range(start, stop):
        state = 0
        for axis in range(d):
            place = (flat(points)[i * d + axis] - flat(frame.origin)[axis]) * per_reach
            state = (state ^ ((float_bits(place) + half) >> dropped)) * 0x2545F4914F6CDD1D
            state ^= shift_down(state, 29)
        state = (state ^ shift_down(state, 32)) * 0x5851F42D4C957F2D + 0x14057B7EF767814F
        state = (state ^ shift_down(state, 29)) * 0x2545F4914F6CDD1D
        flat(priority)[i] = flat(importance)[i] / ((shift_down(state, 24) + 1) * 2.0**-40)
