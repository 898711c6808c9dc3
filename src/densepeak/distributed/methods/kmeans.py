"""NDK-means. The driver seeds and breathes on a sample; the workers add up Lloyd's sums."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Step, Task
from densepeak.distributed.result import Result
from densepeak.distributed.stages.placing import Cloud, Visitors
from densepeak.distributed.stages.sampling import gather
from densepeak.distributed.stages.source import Form, Labeller
from densepeak.estimators.base import cap_clusters
from densepeak.estimators.inputs import check_values
from densepeak.estimators.kmeans import TOLD_APART, check_plan
from densepeak.methods.kmeans.fitting import fit_kmeans
from densepeak.methods.kmeans.predicting import label_rows
from densepeak.methods.kmeans.source import LocalSource, Ranking, Top
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.workers import Workers
from densepeak.search.centers.extent import Extent
from densepeak.search.centers.sums import Frame
from densepeak.search.metric import Metric


class KMeansResult(Result):
    """The result of `NDKMeans`, which also has `inertia_` and `n_iter_`."""

    cluster_centers_: Floats
    inertia_: float
    n_iter_: int
    whole_weights = False

    def check(self, width: int) -> None:
        self._plan = check_plan(self.estimator, width)

    def _fit(self) -> None:
        cloud, workers = self._placement.cloud, self.estimator._workers()
        source, scale = CloudSource(cloud, workers), cloud.metric.scale
        plan = self._plan.for_points(cap_clusters(self._plan.k, cloud.n_points), scale)
        with self._engine.stage("centres"):
            found = fit_kmeans(source, source.extent(), plan, workers)
        self.cluster_centers_, self.inertia_ = found.unscaled(scale)
        self.n_iter_ = found.n_iter
        self.n_clusters_ = cap_clusters(plan.k, len(found.centers), TOLD_APART)
        with self._engine.stage("labels"):
            labelled = source.visit(partial(_keep_labels, found.frame, found.centers))
        self._publish(labelled["labels"])

    def _labeller(self) -> Labeller:
        return partial(_label, self.cluster_centers_)

    def _label_visitors(self, visitors: Visitors, form: Form) -> Channel:
        known = {"labeller": self._labeller(), "form": form}
        return self._engine.step(_predict, *visitors, **known)["results"]


class CloudSource:
    """A cloud as the `Source` of k-means."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        self.cloud, self.workers = cloud, workers

    def extent(self) -> Extent:
        return Extent.merge(self._ask("extent"))

    def gathered(self) -> LocalSource:
        points, weights, _ = gather(self.cloud)
        return LocalSource(self.cloud.metric.embed(points), weights, self.workers)

    def tally(self, frame: Frame, centers: Floats) -> Floats:
        tally: Floats = np.sum(self._ask("tally", frame, centers), axis=0)
        return tally

    def top(self, frame: Frame, ranking: Ranking, count: int) -> Top:
        """Each group sends a little over its share, and more only if that could matter."""
        share = 2 * count // len(self.cloud.points.sizes) + 64
        while True:
            share = min(share, count)
            parts = self._ask("top", frame, ranking, share)
            top = Top.merge(parts, count)
            least = top.priority.min() if len(top.priority) == count else -np.inf
            cut_short = (len(p.priority) == share and p.priority.min() >= least for p in parts)
            if share == count or not any(cut_short):
                return top
            share *= 4

    def inertia(self, frame: Frame, centers: Floats) -> Fraction:
        return sum(self._ask("inertia", frame, centers), Fraction())

    def visit(self, function: Callable[[Task, LocalSource], Any]) -> Step:
        """Call a function with each group's own source."""
        cloud = self.cloud
        known = {"metric": cloud.metric, "question": function}
        return cloud.engine.step(_visit, cloud.points, cloud.weights, **known)

    def _ask(self, question: str, *arguments: Any) -> list[Any]:
        return list(self.visit(partial(_answer, question, arguments)).reports.values())


def _visit(
    task: Task, points: Floats, weights: Floats, metric: Metric, question: Callable[..., Any]
) -> Any:
    return question(task, LocalSource(metric.embed(points), weights, ALONE, passes=1))


def _answer(question: str, arguments: tuple[Any, ...], task: Task, own: LocalSource) -> Any:
    return getattr(own, question)(*arguments)


def _keep_labels(frame: Frame, centers: Floats, task: Task, own: LocalSource) -> None:
    task.keep(labels=own.labels(frame, centers))


def _label(centers: Floats, rows: Floats) -> Ints:
    return label_rows(*check_values(rows), centers, ALONE).astype(np.intp)


def _predict(task: Task, points: Floats, rows: Ints, labeller: Labeller, form: Form) -> None:
    task.scatter("results", form.frame_of(rows), {"row": rows, "cluster": labeller(points)})
