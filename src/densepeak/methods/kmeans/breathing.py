"""Breathing k-means (Fritzke, 2020), without random numbers.

A breath adds centres, runs Lloyd's iterations, takes as many away where they are least useful, and
runs them again. The other centres keep their numbers, and stay put unless a move pays, so the
assigner works only where the breath stirs.
"""

import itertools
import math
from operator import attrgetter

import numpy as np

from densepeak.methods.kmeans.cells import split
from densepeak.methods.kmeans.compact import CompactSurveyor
from densepeak.methods.kmeans.lloyd import Course
from densepeak.methods.kmeans.progress import counter
from densepeak.methods.kmeans.source import LocalSource
from densepeak.methods.kmeans.survey import Survey, Surveyor
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import shifted
from densepeak.search.centers.sums import Frame
from densepeak.search.centers.vectors import squared_gap

# A centre moves if that gains this share of a cluster's mean error.
_BREATHING_IN, _BREATHING_OUT, _POLISHING = 0.02, 5e-4, 3e-5
# Centres this share of it above the best inertia are still worth going on from, or keeping.
_NEAR, _IN_THE_RUNNING = 0.03, 0.1
_GAIN = 1e-4  # A breath succeeds if it takes this share off the best inertia.
_PATIENCE = 25  # Leaping ends after this many failures in a row, or 3k if that is less.
_APART = 16  # No breath helps once the loss of any centre costs this many of the worst errors.
_FINALISTS = 4
_LONGEST_RUN = 300  # iterations, during which Ctrl-C may not be seen
_GOLDEN = (math.sqrt(5) - 1) / 2


class Search:
    """The centres that breathing has come to, and the best that it has seen.

    It settles the first two starts. After that it begins nothing once its passes are spent.
    """

    def __init__(
        self,
        source: LocalSource,
        frame: Frame,
        k: int,
        max_iter: int,
        passes: float,
        starts: list[Floats],
    ) -> None:
        self._source, self._frame, self._surveyor = source, frame, _surveyor_for(source, frame, k)
        self._k, self._max_iter, self._passes = k, min(max_iter, _LONGEST_RUN), passes
        self._room = min(k, len(source.points) - k) if k > 1 else 0  # for more centres
        self.best = self._surveyor.settle(starts[0], Course(1), utilities=False)[0]
        self.best = self._settle(self.best.centers, _POLISHING, utilities=True)
        self.finalists = [self.best]  # the best few that differ in inertia, best first
        self._is_done = _is_beyond_help(self.best)
        for number, centers in enumerate(starts[1:]):
            if not number or self._goes_on():
                self._try(centers)
        self._now = self.best

    def split(self) -> None:
        """Breaths that even out the error among the clusters."""
        points, weights = self._source.points, self._frame.scaled(self._source.weights)
        depth = min(max(5, self._k // 10), self._room)
        with counter("splits", self._source.workers.verbose) as count:
            while depth and self._goes_on():
                worst = (-self._now.errors).argsort(kind="stable")[:depth]
                grown = split(points, weights, self._now.labels, self._now.centers, worst)
                if not self._breathe(grown, removable=len(grown)):
                    depth -= max(depth // 4, 1)
                count()

    def leap(self) -> None:
        """Breaths that reach what no split does: a few far points, or another cut of a shape."""
        sizes = itertools.cycle(range(1, 1 + min(max(3, self._k // 20), self._room)))
        drawn = failures = 0
        with counter("leaps", self._source.workers.verbose) as count:
            while self._room and failures < min(_PATIENCE, 3 * self._k) and self._goes_on():
                now, size = self._now if self._is_within(_NEAR) else self.best, next(sizes)
                grown = _leap(self._source.points, now.misfits, now.centers, drawn, size)
                drawn += size
                failures = 0 if self._breathe(grown, removable=self._k) else failures + 1
                count()

    def _goes_on(self) -> bool:
        return self._passes > 0 and not self._is_done

    def _is_within(self, share: float) -> bool:
        return self._now.inertia <= self.best.inertia * (1 + share / self._k)

    def _breathe(self, grown: Floats, removable: int) -> bool:
        """Settle more than k centres, and remove some of the first. Returns whether it paid."""
        survey = self._settle(grown, _BREATHING_IN, utilities=True)
        ranked = survey.utilities[:removable].argsort(kind="stable")
        return self._try(_prune(survey.centers, ranked, self._k))

    def _try(self, centers: Floats) -> bool:
        record, self._now = self.best.inertia, self._settle(centers, _BREATHING_OUT)
        if self._is_within(_NEAR):
            self._now = self._settle(self._now.centers, _POLISHING)
        now = self._now
        if now.inertia < record:
            self.best, self._is_done = now, _is_beyond_help(now)
        if self._is_within(_IN_THE_RUNNING):
            self.finalists = _distinct_best([*self.finalists, now])
        return now.inertia < record * (1 - _GAIN)

    def _settle(self, centers: Floats, share: float, utilities: bool = False) -> Survey:
        course = Course(self._max_iter, True, share * self.best.inertia / self._k)
        survey, n_iter = self._surveyor.settle(centers, course, utilities)
        self._passes -= n_iter + 1
        return survey


def _surveyor_for(source: LocalSource, frame: Frame, k: int) -> Surveyor | CompactSurveyor:
    """The choice rests on sizes alone, since the two may round differently."""
    n, d = source.points.shape
    if n * k * (d + 2) <= (2**22 if d <= 5 and k > 64 else 2**24):
        return CompactSurveyor(source, frame, 2 * k)
    return Surveyor(source, frame)


def _is_beyond_help(survey: Survey) -> bool:
    return not survey.inertia or bool(survey.utilities.min() > _APART * survey.errors.max())


def _distinct_best(surveys: list[Survey]) -> list[Survey]:
    kept: list[Survey] = []
    for survey in sorted(surveys, key=attrgetter("inertia")):
        if not kept or survey.inertia > kept[-1].inertia * (1 + _GAIN):
            kept.append(survey)
    return kept[:_FINALISTS]


def _leap(points: Floats, misfits: Floats, centers: Floats, drawn: int, count: int) -> Floats:
    """The centres, and points drawn in proportion to their misfits by a golden-ratio sequence."""
    ends = misfits.cumsum()
    targets = [(drawn + 1 + new) * _GOLDEN % 1 * ends[-1] for new in range(count)]
    return np.concatenate([centers, points.take(ends.searchsorted(targets), axis=0)])


@kernel
def _prune(centers: Floats, ranked: Ints, k: int) -> Floats:
    """Remove centres in the order in which they are ranked, until k are left.

    Two centres close together both look useless, so the nearest of each that goes is put last.
    """
    size, d = centers.shape
    gone, spared, left = np.zeros(size), np.zeros(size), size
    for turn in range(2 * len(ranked)):
        cluster = ranked[turn % len(ranked)]
        if left > k and not gone[cluster] and (turn >= len(ranked) or not spared[cluster]):
            gone[cluster], left, least, nearest = 1, left - 1, np.inf, cluster
            for other in range(size):
                gap = squared_gap(shifted(centers, cluster * d), shifted(centers, other * d), d)
                if gap < least and other != cluster:
                    least, nearest = gap, other
            spared[nearest] = 1
    # The last centres fill the holes.
    kept, last = np.empty((left, d)), left - 1
    for place in range(left):
        if gone[place]:
            last += 1
            while gone[last]:
                last += 1
        for axis in range(d):
            kept[place, axis] = centers[last if gone[place] else place, axis]
    return kept
