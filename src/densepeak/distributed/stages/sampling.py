"""The samples that one machine would take, and pair distances counted across the groups."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Step, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.placing import Cloud, partition_of
from densepeak.methods.cutoff import Pairs, points_at, spread_marks
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.histogram import Histogram
from densepeak.search.metric import Metric


class Weighted(NamedTuple):
    points: Floats
    weights: Floats
    ids: Ints


def gather(cloud: Cloud) -> Weighted:
    """All the points of a small cloud, in their order."""
    step = cloud.engine.step(_report, cloud.points, cloud.weights, cloud.ids)
    whole: Weighted = concatenate(*step.reports.values())
    return take(whole, np.argsort(whole.ids))


def _report(task: Task, points: Floats, weights: Floats, ids: Ints) -> Weighted:
    return Weighted(points, weights, ids)


class CloudPairs:
    """A cloud as `choose_cutoff` wants it."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.metric, self.n_points = cloud, cloud.metric, cloud.n_points
        self.total = int(cloud.total)

    def spread_sample(self, size: int) -> Weighted:
        """The points of `methods.cutoff.spread_sample`, with their copies as weights."""
        bounds = np.cumsum([0.0, *np.sum(list(self._ranges.reports.values()), axis=0)])
        marks = spread_marks(bounds[-1], size)
        step = self.cloud.engine.step(_pick, self._ranges["ranges"], bounds=bounds, marks=marks)
        picked: Weighted = concatenate(*step.reports.values())
        return picked

    def sample(self, size: int) -> tuple[Floats, Floats]:
        return self.spread_sample(size)[:2]

    def pilot(self, size: int) -> Floats:
        sample = self.cloud.sample
        return Pairs(build_index(sample, self.metric, ALONE), np.ones(len(sample))).pilot(size)

    def count(self, edges: tuple[float, float], queries: Floats, copies: Floats) -> Histogram:
        step = self._ask(_count, edges=edges, queries=queries, copies=copies)
        return Histogram.merge(list(step.reports.values()))

    def within(self, radius: float, queries: Floats) -> Floats:
        sums = np.zeros(len(queries))
        for rows, counts in self._ask(_within, radius=radius, queries=queries).reports.values():
            sums[rows] += counts
        return sums

    def whole(self) -> Pairs:
        points, weights, _ = gather(self.cloud)
        return Pairs(build_index(points, self.metric, ALONE), weights)

    def _ask(self, function: Callable[..., Any], **parameters: Any) -> Step:
        cloud = self.cloud
        return cloud.engine.step(
            function, cloud.points, cloud.weights, metric=self.metric, **parameters
        )

    @functools.cached_property
    def _ranges(self) -> Step:
        """The points, back in their ranges. Each group reports its weight in each range."""
        cloud = self.cloud
        own = cloud.points, cloud.weights, cloud.ids
        return cloud.engine.step(_to_ranges, *own, ranges=cloud.engine.partitions)


def _to_ranges(task: Task, points: Floats, weights: Floats, ids: Ints, ranges: int) -> Floats:
    task.scatter("ranges", partition_of(ids), Weighted(points, weights, ids))
    return np.asarray(np.bincount(partition_of(ids), weights, ranges), np.float64)


def _pick(task: Task, own: Weighted, bounds: Floats, marks: Floats) -> Weighted:
    order = np.argsort(own.ids)
    start, stop = bounds[task.number : task.number + 2]
    marks = marks[(marks >= start) & ((marks < stop) | (stop == bounds[-1]))]
    picked, copies = points_at(start + np.cumsum(own.weights[order]), marks)
    return take(own, order[picked])._replace(weights=copies)


def _count(
    task: Task,
    points: Floats,
    weights: Floats,
    metric: Metric,
    edges: tuple[float, float],
    queries: Floats,
    copies: Floats,
) -> Histogram:
    return Pairs(build_index(points, metric, ALONE), weights).count(edges, queries, copies)


def _within(
    task: Task, points: Floats, weights: Floats, metric: Metric, radius: float, queries: Floats
) -> tuple[Ints, Floats]:
    sums = Pairs(build_index(points, metric, ALONE), weights).within(radius, queries)
    return np.flatnonzero(sums), sums[sums > 0]
