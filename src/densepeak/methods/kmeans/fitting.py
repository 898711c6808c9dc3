"""The whole method. Only Lloyd's last iterations see more than a bounded sample of the points."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.lloyd import Course, lloyd
from densepeak.methods.kmeans.refining import refine
from densepeak.methods.kmeans.seeding import PAPER, QUICK, grid_seeds
from densepeak.methods.kmeans.source import LocalSource, Ranking, Source
from densepeak.runtime.arrays import Floats
from densepeak.runtime.workers import Workers
from densepeak.search.centers.extent import Extent
from densepeak.search.centers.sums import Frame, frame_for

# On more points than this, a refined fit ends with the first iteration that gains under this share
# of the inertia. The hundreds that may follow gain little, and on a cluster each is a job.
_VERY_MANY, _TOLERANCE = 2**20, 1e-5


class Plan(NamedTuple):
    """What to fit. There are at least k points."""

    k: int
    start: Floats | None = None  # centres to start from, in place of the seeds
    refine: bool = True
    max_iter: int = 300

    @property
    def passes(self) -> int:
        """About how many iterations will see all the points."""
        return min(self.max_iter + 1, 12 if self.refine else 100)

    def for_points(self, k: int, scale: float) -> "Plan":
        """The plan for scaled points that allow k clusters. A start with more is of no use."""
        if self.start is None or k < self.k:
            return self._replace(k=k, start=None)
        farthest = 2.0**500 / scale  # Any farther, and a centre's squares would overflow.
        return self._replace(k=k, start=self.start.clip(-farthest, farthest) * scale)


class Solution(NamedTuple):
    centers: Floats
    inertia: float
    n_iter: int  # of the last run of Lloyd's iterations
    frame: Frame  # with which the source's labels can be asked for

    def unscaled(self, scale: float) -> tuple[Floats, float]:
        """The centres and the inertia, in the unit of the rows."""
        return self.centers / scale, self.inertia / scale / scale


def fit_kmeans(source: Source, extent: Extent, plan: Plan, workers: Workers) -> Solution:
    """Seed, breathe and iterate. `extent` is the source's."""
    k, centers, course = plan.k, plan.start, Course(plan.max_iter, momentum=plan.refine)
    frame, size = frame_for(extent), max(2**15, 64 * k)
    if extent.n <= 2 * size:
        source = source.gathered()
        if plan.refine:
            centers = refine(source, frame, k, centers, plan.max_iter, extent.n).centers
    elif plan.refine:
        sample = _telling_sample(source, frame, plan, size, workers)
        own = frame_for(sample.extent())
        best = refine(sample, own, k, centers, plan.max_iter, extent.n)
        centers = best.centers
        if extent.n > _VERY_MANY:
            course = course._replace(total_gain=_TOLERANCE * best.inertia / own.weight_scale)
    if centers is None:
        centers = paper_seeds(source, extent, k, workers)
    centers, n_iter = lloyd(source, frame, centers, course, workers.verbose)
    inertia = float(source.inertia(frame, centers)) / frame.weight_scale
    return Solution(centers, inertia, n_iter, frame)


def paper_seeds(source: Source, extent: Extent, k: int, workers: Workers) -> Floats:
    """The seeds of the paper; on large data, those of a sample."""
    size = max(2**17, 16 * k)
    if extent.n <= size:
        return grid_seeds(source.gathered(), k, PAPER, size)
    return grid_seeds(
        _sample(source, frame_for(extent), Ranking(None, 1.0), size, workers), k, PAPER
    )


def _telling_sample(
    source: Source, frame: Frame, plan: Plan, size: int, workers: Workers
) -> LocalSource:
    """A rough solution shows which points matter: a few far ones can outweigh all the rest."""
    pilot = _sample(source, frame, Ranking(None, 1.0), size // 4, workers)
    pilot_frame = frame_for(pilot.extent())
    centers = grid_seeds(pilot, plan.k, QUICK) if plan.start is None else plan.start
    centers = lloyd(pilot, pilot_frame, centers, Course(5)).centers
    typical = float(pilot.inertia(pilot_frame, centers)) / pilot_frame.scaled(pilot.weights).sum()
    return _sample(source, frame, Ranking(centers, typical or 1.0), size, workers)


def _sample(
    source: Source, frame: Frame, ranking: Ranking, size: int, workers: Workers
) -> LocalSource:
    """Priority sampling (Duffield, Lund and Thorup, 2007), of a source with more points than this.

    A point's chance is in proportion to its importance, and its weight is divided by that chance.
    """
    top = source.top(frame, ranking._replace(draw_bits=24), size + 1)
    if len(np.unique(top.priority)) < size // 2:
        # The leading bits do not tell the points apart.
        top = source.top(frame, ranking._replace(draw_bits=53), size + 1)
    threshold, top = top.priority.min(), top.best(size)
    chance = np.ones(size)
    np.divide(top.importance, threshold, out=chance, where=top.importance < threshold)
    return LocalSource(top.points, frame.scaled(top.weights) / chance, workers)
