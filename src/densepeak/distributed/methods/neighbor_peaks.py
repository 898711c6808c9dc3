"""DPC-KNN: density peaks on a density from the nearest rows."""

from functools import partial

import numpy as np

from densepeak.distributed.engines.base import ALONE, Step, Task
from densepeak.distributed.engines.batches import take
from densepeak.distributed.methods.peaks import PeakResult
from densepeak.distributed.stages.neighbors import Depth
from densepeak.distributed.stages.patches import Patch, build_patches
from densepeak.distributed.stages.placing import Summits
from densepeak.methods.lists import cap_neighbors
from densepeak.methods.neighbor_peaks import (
    count_copies,
    knn_density,
    knn_neighbors,
    measure_rows,
    median_unit,
    thinned,
    typical_copies,
    weight_octaves,
)
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.index import Neighbors
from densepeak.search.metric import Metric

_DROPPED_BITS = 40  # What is left of a float64 divides each power of two into 4,096 bins.


class DPCKNNResult(PeakResult):
    """The result of `DPCKNN`, which also has `n_neighbors_` and `unit_`."""

    n_neighbors_: int
    unit_: float
    partition_rows = 250_000

    def check(self, width: int) -> None:
        super().check(width)
        if self.estimator.pca_variance < 1:
            raise ValueError(
                "pca_variance below 1 cannot be distributed: the principal axes would depend on "
                "the partitions. Project the data first"
            )

    def _fit(self) -> None:
        cloud, options, metric = self._tree_cloud, self.estimator, self._tree_cloud.metric
        typical = 1
        if not options.n_neighbors and cloud.total > cloud.n_points:
            octaves = self._engine.step(_count_octaves, cloud.weights).reports.values()
            typical = typical_copies(np.sum(list(octaves), axis=0))
        wanted = options.n_neighbors or knn_neighbors(cloud.total / typical)
        k = cap_neighbors(int(wanted), cloud.total)
        self.n_neighbors_ = k * typical
        with self._engine.stage("neighbours"):
            depth = Depth(min(k, cloud.n_points - 1))
            listed = build_patches(cloud, depth, partial(_list_rows, depth.k, k, typical, metric))
        with self._engine.stage("density"):
            self.unit_ = float(options.unit or self._median(listed))
            inputs = listed["rows"], cloud.points, cloud.ids
            measured = self._engine.step(_measure, *inputs, metric=metric, unit=self.unit_)
        del listed, inputs
        self._link(measured)
        self.recut(options.n_clusters)

    def _median(self, listed: Step) -> float:
        """A histogram stands in for all values but those in its middle bins."""
        values, totals = _pooled(*np.concatenate(list(listed.reports.values()), axis=1))
        if not len(values):
            return median_unit(values, totals)
        ends = np.cumsum(totals)
        middle = values[np.abs(ends - totals / 2 - ends[-1] / 2) <= totals / 2 + 1]
        exact = self._engine.step(_within_bins, listed["farthest"], listed["counted"], bins=middle)
        rough = np.array([values, totals])[:, ~np.isin(values, middle)]
        return median_unit(*np.concatenate([rough, *exact.reports.values()], axis=1))


def _bin_of(values: Floats) -> Floats:
    """A positive value in the same bin as each positive finite one; 0 for the others."""
    bins = (values.view(np.int64) >> _DROPPED_BITS << _DROPPED_BITS | 1).view(np.float64)
    return np.where((values > 0) & (values < np.inf), bins, 0.0)


def _pooled(values: Floats, weights: Floats) -> Floats:
    """The distinct positive values, above their weights."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([distinct, np.bincount(inverse, weights)], np.float64)[:, distinct > 0]


def _count_octaves(task: Task, weights: Floats) -> Ints:
    return weight_octaves(weights)


def _list_rows(
    depth: int, k: int, typical: int, metric: Metric, task: Task, patch: Patch
) -> Floats:
    weights = thinned(patch.nodes.weights, typical)
    rows = take(count_copies(patch.neighbors(depth), weights, k, ALONE), patch.own)
    farthest = np.ascontiguousarray(metric.distance(rows.reduced[:, -1]))
    task.keep(rows=rows, farthest=farthest, counted=weights[patch.own])
    return _pooled(_bin_of(farthest), weights[patch.own])


def _within_bins(task: Task, farthest: Floats, weights: Floats, bins: Floats) -> Floats:
    chosen = np.isin(_bin_of(farthest), bins)
    return _pooled(farthest[chosen], weights[chosen])


def _measure(
    task: Task, rows: Neighbors, points: Floats, ids: Ints, metric: Metric, unit: float
) -> Summits:
    density = measure_rows(rows, metric, unit, knn_density, ALONE)
    task.keep(density=density)
    return Summits.of(task.number, points, ids, density)
