"""The cloud on which DensityPeaks measures density: see `methods.prominence.grain`."""

from typing import Any

import numpy as np

from densepeak.distributed.engines.base import ALONE, Task
from densepeak.distributed.stages.partitioners import Partitioner
from densepeak.distributed.stages.placing import Census, Cloud, keep_points
from densepeak.methods.prominence.grain import Grain, Rounding, capped, unrounded
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric


class _Blurred:
    """The partitioner of points that have moved, so that only their cells' boxes bound them."""

    def __init__(self, partitioner: Partitioner) -> None:
        self.partitioner = partitioner

    def assign(self, points: Floats) -> Ints:
        return self.partitioner.assign(points)

    def lower_bound(self, points: Floats, home: int, group: int) -> float:
        return 0.0


def kth_reduced(cloud: Cloud, k: int, queries: Floats) -> Floats:
    """The reduced distances from a few queries to their k-th nearest points."""
    step = cloud.engine.step(_nearest, cloud.points, metric=cloud.metric, k=k, queries=queries)
    found: Floats = np.sort(np.hstack([*step.reports.values()]))[:, k - 1]
    return found


def measured_cloud(cloud: Cloud, grain: Grain) -> Cloud:
    """The same points at the same addresses, unrounded and with capped weights."""
    engine, metric = cloud.engine, cloud.metric
    if grain.rounding:
        step = engine.step(_unround, *cloud.channels, metric=metric, rounding=grain.rounding)
        cloud = Cloud.of(engine, step, metric, _Blurred(cloud.layout.partitioner), cloud.sample)
    if cloud.total == cloud.n_points:
        return cloud
    step = engine.step(_cap, cloud.weights, usual=grain.usual)
    return cloud._replace(weights=step["weights"], total=sum(step.reports.values()))


def _nearest(task: Task, points: Floats, metric: Metric, k: int, queries: Floats) -> Floats:
    return build_index(points, metric, ALONE).k_nearest(min(k, len(points)), queries).reduced


def _unround(
    task: Task, points: Floats, *others: Any, metric: Metric, rounding: Rounding
) -> Census | None:
    return keep_points(task, [unrounded(points, rounding, metric), *others], metric)


def _cap(task: Task, weights: Floats, usual: float) -> float:
    task.keep(weights=(weights := capped(weights, usual)))
    return float(weights.sum())
