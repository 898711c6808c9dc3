"""The samples that one machine would take, and pair distances counted across the groups."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, NOTHING, Step, Task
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


def gather(cloud: Cloud, wanted: Ints | None = None) -> Weighted:
    """The points with these ids, or all those of a small cloud, in their order."""
    step = cloud.engine.step(_report, cloud.points, cloud.weights, cloud.ids, wanted=wanted)
    whole: Weighted = concatenate(*step.reports.values())
    return take(whole, np.argsort(whole.ids))


def _report(
    task: Task, points: Floats, weights: Floats, ids: Ints, wanted: Ints | None
) -> Weighted:
    own = Weighted(points, weights, ids)
    return own if wanted is None else take(own, find_ids(ids, wanted))


class _Ledger(NamedTuple):
    ids: Ints
    weights: Floats


def find_ids(own: Ints, wanted: Ints) -> Ints:
    """The positions, among some rising ids, of those wanted that are there."""
    positions = np.searchsorted(own[:-1], wanted)
    return positions.compress(own[positions] == wanted)


class Sampler:
    """`methods.cutoff.spread_sample` for a cloud, whose ids go back to their ranges for it."""

    def __init__(self, cloud: Cloud, *, weighted: bool = True) -> None:
        self.engine, self.n_points = cloud.engine, cloud.n_points
        inputs = cloud.ids, cloud.weights if weighted else NOTHING
        step = self.engine.step(_to_ranges, *inputs, ranges=self.engine.partitions)
        self.ledger = step["ledger"]
        self.bounds = np.cumsum([0.0, *np.sum(list(step.reports.values()), axis=0)])

    def spread(self, size: int) -> tuple[Ints, Floats]:
        """The ids of the sample, and how many copies of each."""
        marks = spread_marks(self.bounds[-1], size)
        step = self.engine.step(_pick, self.ledger, bounds=self.bounds, marks=marks)
        picked: _Ledger = concatenate(*step.reports.values())
        return picked

    def at_most(self, size: int) -> tuple[Ints, Floats]:
        """All the ids with their weights, or a sample if there are more than `size`."""
        if self.n_points > size:
            return self.spread(size)
        everyone: _Ledger = concatenate(*self.engine.step(_in_order, self.ledger).reports.values())
        return everyone


def _to_ranges(task: Task, ids: Ints, weights: Floats | None, ranges: int) -> Floats:
    """Reports the group's weight in each range."""
    weights = np.ones(len(ids)) if weights is None else weights
    task.scatter("ledger", partition_of(ids), _Ledger(ids, weights))
    return np.asarray(np.bincount(partition_of(ids), weights, ranges), np.float64)


def _in_order(task: Task, own: _Ledger) -> _Ledger:
    return take(own, np.argsort(own.ids))


def _pick(task: Task, own: _Ledger, bounds: Floats, marks: Floats) -> _Ledger:
    ids, weights = _in_order(task, own)
    start, stop = bounds[task.number : task.number + 2]
    marks = marks[(marks >= start) & ((marks < stop) | (stop == bounds[-1]))]
    picked, copies = points_at(start + np.cumsum(weights), marks)
    return _Ledger(ids[picked], copies)


class CloudPairs:
    """A cloud as the `PairSource` of a cutoff."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.metric, self.n_points = cloud, cloud.metric, cloud.n_points
        self.total = int(cloud.total)

    @functools.cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.cloud)

    def sample(self, size: int) -> tuple[Floats, Floats]:
        ids, copies = self._sampler.spread(size)
        return gather(self.cloud, ids).points, copies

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
