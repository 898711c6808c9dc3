"""The whole method. Only Lloyd's last iterations see more than a bounded sample of the points."""

import math
from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.breathing import breathe
from densepeak.methods.kmeans.lloyd import Stop, lloyd
from densepeak.methods.kmeans.seeding import PAPER, QUICK, Style, grid_seeds
from densepeak.methods.kmeans.source import LocalSource, Ranking, Source
from densepeak.runtime.arrays import Floats
from densepeak.runtime.workers import Workers
from densepeak.search.centers.extent import Extent
from densepeak.search.centers.sums import Frame, frame_for

# On more points than this, a refined fit ends with the first iteration that gains under this share
# of the inertia. The hundreds that may follow gain little, and on a cluster each is a job.
_VERY_MANY, _TOLERANCE = 2**20, 1e-4


class Plan(NamedTuple):
    """What to fit. There are at least k points."""

    k: int
    start: Floats | None = None  # centres to start from, in place of the seeds
    refine: bool = True
    max_iter: int = 300


class Solution(NamedTuple):
    centers: Floats
    inertia: float
    n_iter: int  # of the last run of Lloyd's iterations
    frame: Frame  # with which the source's labels can be asked for


def fit_kmeans(source: Source, extent: Extent, plan: Plan, workers: Workers) -> Solution:
    """Seed, breathe and iterate. `extent` is the source's."""
    frame, centers, stop = frame_for(extent), plan.start, Stop(plan.max_iter)
    if extent.n <= 2 * _sample_size(plan.k):
        source = source.gathered()
    if plan.refine:
        centers, estimate = _refined(source, extent, frame, plan, workers)
        if extent.n > _VERY_MANY:
            stop = Stop(plan.max_iter, total_gain=_TOLERANCE * estimate)
    elif centers is None:
        centers = paper_seeds(source, extent, plan.k, workers)
    centers, n_iter = lloyd(source, frame, centers, stop, workers.verbose)
    inertia = float(source.inertia(frame, centers)) / frame.weight_scale
    return Solution(centers, inertia, n_iter, frame)


def paper_seeds(source: Source, extent: Extent, k: int, workers: Workers) -> Floats:
    """The seeds of the paper; on large data, those of a sample."""
    size = max(2**17, 16 * k)
    if extent.n <= size:
        return _seeds(source.gathered(), k, PAPER, size)
    return _seeds(_sample(source, frame_for(extent), Ranking(None, 1.0), size, workers), k, PAPER)


def _sample_size(k: int) -> int:
    return max(2**15, 64 * k)


def _refined(
    source: Source, extent: Extent, frame: Frame, plan: Plan, workers: Workers
) -> tuple[Floats, float]:
    """The centres after breathing, and an estimate of their scaled inertia."""
    k, size, centers = plan.k, _sample_size(plan.k), plan.start
    if extent.n <= 2 * size:
        sample = source.gathered()
        centers = _seeds(sample, k, QUICK, 2 * size) if centers is None else centers
        best = breathe(sample, frame, centers, plan.max_iter)
        return best.centers, best.inertia

    # A rough solution shows which points matter: a few far ones can outweigh all the rest.
    pilot = _sample(source, frame, Ranking(None, 1.0), size // 4, workers)
    pilot_frame = frame_for(pilot.extent())
    centers = _seeds(pilot, k, QUICK) if centers is None else centers
    centers = lloyd(pilot, pilot_frame, centers, Stop(5)).centers
    typical = float(pilot.inertia(pilot_frame, centers)) / pilot_frame.scaled(pilot.weights).sum()
    sample = _sample(source, frame, Ranking(centers, typical or 1.0), size, workers)
    sample_frame = frame_for(sample.extent())
    best = breathe(sample, sample_frame, centers, plan.max_iter)
    return best.centers, best.inertia / sample_frame.weight_scale


def _seeds(sample: LocalSource, k: int, style: Style, most_rows: int = 0) -> Floats:
    """Weights count as rows up to `most_rows`, and each point as one row at least."""
    shift = math.frexp(sample.weights.max())[1]
    weights = np.maximum(np.ldexp(sample.weights, -shift), 2.0**-400)
    n_rows = max(len(weights), int(np.minimum(sample.weights, most_rows).sum().clip(0, most_rows)))
    return grid_seeds(sample.points, weights, n_rows, k, style, sample.workers)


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
