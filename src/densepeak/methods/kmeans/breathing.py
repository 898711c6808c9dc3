"""Breathing k-means (Fritzke, 2020), without random numbers.

A breath adds centres, runs Lloyd's iterations, takes as many away where they are least useful, and
runs them again. The other centres keep their numbers, and stay put unless a move pays, so the
assigner and the survey work only where the breath stirs.
"""

import itertools
import math

import numpy as np

from densepeak.methods.kmeans.axes import leading_axes
from densepeak.methods.kmeans.lloyd import Stop, lloyd
from densepeak.methods.kmeans.progress import counter
from densepeak.methods.kmeans.source import LocalSource
from densepeak.methods.kmeans.survey import Survey, Surveyor
from densepeak.runtime.arrays import Floats
from densepeak.search.centers.sums import Frame

# A centre moves if that gains this share of a cluster's mean error.
_BREATHING_IN, _BREATHING_OUT, _POLISHING = 0.1, 5e-4, 3e-5
_NEAR = 0.03  # Centres this share of it above the best inertia are still worth going on from.
_GAIN = 1e-4  # A breath succeeds if it takes this share off the best inertia.
_PATIENCE = 25  # Leaping ends after this many failures in a row.
_AXIS_POINTS = 256  # A cluster's principal axis is that of about this many of its points.
_GOLDEN = (math.sqrt(5) - 1) / 2


def breathe(source: LocalSource, frame: Frame, centers: Floats, max_iter: int) -> Survey:
    """The best centres that breathing finds from these."""
    search, k = _Search(source, frame, centers, max_iter), len(centers)
    room = min(k, len(source.points) - k) if k > 1 else 0
    with counter("breaths", source.workers.verbose) as count:
        # Splits even out the error among the clusters.
        depth = min(max(5, k // 10), room)
        while depth and search.best.inertia:
            if not search.breathe(_split(search.surveyor, search.now, depth), protect_new=False):
                depth -= max(depth // 4, 1)
            count()

        # Leaps reach what no split does: a few far points, or another way to cut the same shape.
        sizes = itertools.cycle(range(1, 1 + min(max(3, k // 20), room)))
        shares = (draw * _GOLDEN % 1 for draw in itertools.count(1))
        failures = 0
        while room and failures < _PATIENCE and search.best.inertia:
            if not search.is_near():
                search.now = search.surveyor.survey(search.best.centers)
            added = search.surveyor.misfits_at(list(itertools.islice(shares, next(sizes))))
            success = search.breathe(np.concatenate([search.now.centers, added]), protect_new=True)
            failures = 0 if success else failures + 1
            count()
    return search.best


class _Search:
    """The centres that breathing has come to, and the best that it has seen."""

    def __init__(self, source: LocalSource, frame: Frame, centers: Floats, max_iter: int) -> None:
        self.source, self.frame, self.max_iter, self.k = source, frame, max_iter, len(centers)
        self.surveyor = Surveyor(source, frame)
        self.best = self.surveyor.survey(centers)
        for share in (_BREATHING_IN, _POLISHING):
            self.best = self.now = self._settle(self.best.centers, share)

    def breathe(self, grown: Floats, *, protect_new: bool) -> bool:
        """Settle more than k centres, and come back to k. Returns whether that was a success."""
        survey = self._settle(grown, _BREATHING_IN)
        removable = self.k if protect_new else len(grown)
        self.now = self._settle(_prune(survey, self.k, removable), _BREATHING_OUT)
        if self.is_near():
            self.now = self._settle(self.now.centers, _POLISHING)
        record = self.best.inertia
        if self.now.inertia < record:
            self.best = self.now
        return self.now.inertia < record * (1 - _GAIN)

    def is_near(self) -> bool:
        return self.now.inertia <= self.best.inertia * (1 + _NEAR / self.k)

    def _settle(self, centers: Floats, share: float) -> Survey:
        stop = Stop(self.max_iter, center_gain=share * self.best.inertia / self.k)
        run = lloyd(self.source, self.frame, centers, stop)
        return self.surveyor.survey(run.centers, utilities=len(centers) > self.k)


def _split(surveyor: Surveyor, survey: Survey, count: int) -> Floats:
    """Put two centres in the worst clusters, where their halves' means would be if Gaussian."""
    centers, added = survey.centers.copy(), []
    for cluster in np.argsort(-survey.errors, kind="stable")[:count].tolist():
        points, weights = surveyor.some_members(cluster, _AXIS_POINTS)
        axes, variances = leading_axes(points - centers[cluster], weights / weights.sum(), 1)
        step = axes[0] * math.sqrt(2 / math.pi * variances[0])
        added.append(centers[cluster] + step)
        centers[cluster] -= step
    return np.vstack([centers, *added])


def _prune(survey: Survey, k: int, removable: int) -> Floats:
    """Remove the least useful of the first `removable` centres, until k are left.

    Two centres close together both look useless, so the nearest of each that goes is put last.
    """
    count = max(len(survey.centers) - k, 0)
    removed: list[int] = []
    spared: set[int] = set()
    ranked = survey.utilities[:removable].argsort(kind="stable").tolist()
    for cluster in ranked:
        if len(removed) == count:
            break
        if cluster not in spared:
            removed.append(cluster)
            spared.add(int(survey.heirs[cluster, 0]))
    if len(removed) < count:
        removed += [cluster for cluster in ranked if cluster not in removed][: count - len(removed)]
    # The last centres fill the holes.
    lasts = (last for last in range(k, len(survey.centers)) if last not in removed)
    centers = survey.centers[:k].copy()
    for hole in sorted(cluster for cluster in removed if cluster < k):
        centers[hole] = survey.centers[next(lasts)]
    return centers
