"""DP-z (Lu, Duan and Liu, 2018): exact density peaks on groups of nearby points."""

from typing import Any

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Step, Task
from densepeak.distributed.engines.batches import concatenate, length
from densepeak.distributed.methods.peaks import PeakResult
from densepeak.distributed.stages.placing import Summits
from densepeak.distributed.stages.sampling import CloudPairs
from densepeak.distributed.stages.search import ghosts
from densepeak.methods.cutoff import PairSource
from densepeak.methods.peaks import border_density
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.gaussian import REACH
from densepeak.search.index import Kernel
from densepeak.search.metric import Metric

_UNROUNDED = 2.0**21  # Below this a float holds a sum of multiples of 2**-32 exactly.


class DPCResult(PeakResult):
    """The result of `DPC`, which also has `cutoff_`."""

    cutoff_: float

    def _fit(self) -> None:
        self.cutoff_ = self._choose_cutoff(CloudPairs(self._tree_cloud))
        self._find_peaks()

    def _choose_cutoff(self, pairs: PairSource) -> float:
        with self._engine.stage("cutoff"):
            return float(self.estimator._choose_cutoff(pairs))

    def _find_peaks(self) -> None:
        with self._engine.stage("density"):
            measured = self._add_up(at_once=False) or self._add_up(at_once=True)
        assert measured
        self._link(measured)
        self.recut(self.estimator.n_clusters)

    def _add_up(self, at_once: bool) -> Step | None:
        """The step that has the densities; None if adding their parts would round them twice."""
        cloud, kernel = self._tree_cloud, self.estimator.kernel
        limit = cloud.metric.limit(self.cutoff_ * (REACH if kernel == "gaussian" else 1))
        known = {"metric": cloud.metric, "kernel": kernel, "cutoff": self.cutoff_}
        own, measured = (cloud.points, cloud.weights, cloud.ids), Step({}, {})
        for wave, copies in enumerate(ghosts(cloud, limit, at_once=at_once, weights=cloud.weights)):
            measured = self._engine.step(_measure, *own, copies, measured["density"], **known)
            if wave and not _exact(kernel, Summits.merge(measured.reports.values()).density):
                return None
        return measured

    def _finish(self, labels: Channel) -> None:
        columns = self._spread(self._without_halo(labels) if self.estimator.halo else labels)
        self._publish(reach=self.cutoff_ if self.estimator.halo else np.inf, **columns)

    def _spread(self, labels: Channel) -> dict[str, Channel]:
        """The values of all points, given the final labels of `_tree_cloud`."""
        return {"labels": labels, "density": self._density, "delta": self._delta}

    def _without_halo(self, labels: Channel) -> Channel:
        cloud, engine, density = self._tree_cloud, self._engine, self._density
        with engine.stage("halo"):
            limit = cloud.metric.limit(self.cutoff_, closed=True)
            known = {"metric": cloud.metric, "cutoff": self.cutoff_}
            border = np.zeros(self.n_clusters_)
            for copies in ghosts(cloud, limit, density=density, labels=labels):
                borders = engine.step(_border, cloud.points, density, labels, copies, **known)
                for clusters, heights in borders.reports.values():
                    border[clusters] = np.maximum(border[clusters], heights)
            return engine.step(_drop_halo, labels, density, border=border)["labels"]


def _exact(kernel: Kernel, density: Floats) -> bool:
    """Whether no sum of kernels up to these densities, with the point's own 1, was rounded."""
    return kernel != "gaussian" or density.max() + 1 < _UNROUNDED


def _measure(
    task: Task,
    points: Floats,
    weights: Floats,
    ids: Ints,
    copies: dict[str, Any] | None,
    density: Floats | None,
    metric: Metric,
    kernel: Kernel,
    cutoff: float,
) -> Summits:
    """Add a wave of ghosts to the density so far, or start it with the group's own points."""
    if density is None:
        near = concatenate({"points": points, "weights": weights}, copies)
        index = build_index(near["points"], metric, ALONE)
        if length(near) > 1.25 * len(points):  # It pays to leave out the sums of the ghosts.
            density = index.kernel_sums(kernel, cutoff, near["weights"], points) - 1
        if density is None or not _exact(kernel, density):
            density = index.kernel_sums(kernel, cutoff, near["weights"])[: len(points)]
    elif copies is not None:
        index = build_index(copies["points"], metric, ALONE)
        density = density + index.kernel_sums(kernel, cutoff, copies["weights"], points)
    task.keep(density=density)
    return Summits.of(task.number, points, ids, density)


def _border(
    task: Task,
    points: Floats,
    density: Floats,
    labels: Ints,
    copies: dict[str, Any] | None,
    metric: Metric,
    cutoff: float,
) -> tuple[Ints, Floats]:
    near = concatenate({"points": points, "density": density, "labels": labels}, copies)
    index = build_index(near["points"], metric, ALONE)
    border = border_density(index, near["density"], near["labels"], cutoff)
    return np.flatnonzero(border), border[border > 0]


def _drop_halo(task: Task, labels: Ints, density: Floats, border: Floats) -> None:
    task.keep(labels=np.where(density < border[labels], -1, labels))
