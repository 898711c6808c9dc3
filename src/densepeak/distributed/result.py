"""What `fit` returns."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from densepeak.distributed.engines.base import ALONE, NOTHING, Channel, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.engines.choice import engine_name
from densepeak.distributed.stages import source
from densepeak.distributed.stages.placing import Placement, Visitors, deliver, visit
from densepeak.distributed.stages.search import Guests, find_hosts
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric

_SENT_VALUES = 2**22  # the most numbers that `predict` sends to every task


class _Hosts(NamedTuple):
    points: Floats
    labels: Ints
    reach: Floats


class Stats(NamedTuple):
    """What a fit cost."""

    rows: int
    points: int  # distinct rows
    partitions: int
    largest_partition: int  # in points
    copies_per_point: dict[str, float]  # the points sent to other partitions, by stage
    seconds: dict[str, float]  # by stage


class Result(ABC):
    """A clustering that lives on the cluster. Close it, or use it in a `with` block.

    Attributes
    ----------
    labelled : Spark or Dask DataFrame
        The caller's rows and columns with `cluster`, and `density` and `delta` where the method
        has them. A name that is taken becomes `cluster_2` and so on.
    n_clusters_ : int
    cluster_centers_ : ndarray of shape (n_clusters_, n_features), or None for a method without
    stats : Stats

    What the method chose is here too, under the estimator's names, such as `cutoff_`.
    """

    n_clusters_: int
    cluster_centers_: Floats | None = None
    whole_weights = True
    partition_rows = 1_000_000  # the most, when the number of partitions is not given

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self._held: dict[str, Any] = {}  # Whatever holds a channel goes here, for `close`.

    @property
    def labelled(self) -> Any:
        placement, held = self._placement, self._held
        if "labelled" not in held:
            inputs = placement.source, placement.leaders, held["results"], held["names"]
            held["labelled"] = source.attach(self._engine, *inputs)
        return held["labelled"]

    @property
    def stats(self) -> Stats:
        rows, sizes = self._sizes
        n = sum(sizes)
        copies = {stage: copies / n for stage, copies in self._engine.copies.items()}
        return Stats(rows, n, len(sizes), max(sizes), copies, dict(self._engine.seconds))

    def predict(self, data: Any) -> Any:
        """New rows, held by the same engine, with the `cluster` that the estimator would give."""
        fitted, engine = self._placement.source, self._engine
        if engine_name(data) != engine_name(fitted.data):
            raise TypeError(
                f"the fit is on {engine_name(fitted.data)}, so the new rows must be too"
            )
        form = fitted.form
        kinds = engine.column_kinds(data)
        if not hasattr(data[0] if isinstance(data, list) else data, "columns"):
            self._check_width(kinds)
        if missing := [name for name in form.columns if name not in kinds]:
            raise ValueError(f"the new rows have no column {missing[0]!r}")
        source.choose_columns(kinds, form.columns, None)
        with engine.stage("predict"):
            new = source.read(engine, data, list(form.columns), None, True, form.metric)
            self._held.setdefault("predictions", []).append(new)
            if labeller := self._labeller():
                return source.label_in_place(engine, new, labeller)
            visitors, leaders, new = visit(self._placement.cloud, new)
            results = self._label_visitors(visitors, new.form)
        self._held["predictions"].append((leaders, results))
        return source.attach(engine, new, leaders, [results], ["cluster"])

    def close(self) -> None:
        """Free what the workers hold. The attributes that are numbers stay."""
        self._held.clear()
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        rows, sizes = self._sizes
        return (
            f"<{type(self.estimator).__name__}: {self.n_clusters_:,} clusters "
            f"in {rows:,} rows on {len(sizes):,} partitions>"
        )

    def check(self, width: int) -> None:
        """Refuse bad options, and what cannot be distributed, for rows of this many columns."""
        self.estimator._check_options()

    def run(self, placement: Placement) -> None:
        """Fit the method to placed points."""
        self._held["placement"], self._engine = placement, placement.cloud.engine
        self._sizes = placement.source.frames.rows, list(placement.cloud.points.sizes.values())
        self._fit()

    @abstractmethod
    def _fit(self) -> None:
        """Work on `_placement.cloud`, and end with `_publish`."""

    @property
    def _placement(self) -> Placement:
        if not self._held:
            raise ValueError("this result is closed")
        placement: Placement = self._held["placement"]
        return placement

    def _check_width(self, kinds: dict[Any, str | None]) -> None:
        """An array has no names by which a wrong column would show."""
        fitted = self._placement.source
        expected = len(self._engine.column_kinds(fitted.data))
        if len(kinds) not in (expected, expected - (fitted.form.weight is not None)):
            raise ValueError(f"the new rows have {len(kinds)} columns, and the fit had {expected}")

    def _publish(self, labels: Channel, reach: Channel | float = np.inf, **more: Channel) -> None:
        """Hand back values of the points. `reach` is how far a point passes its label on."""
        placement = self._placement
        self._held.pop("labelled", None)
        self._held["reach"] = (reach, 0.0) if isinstance(reach, Channel) else (NOTHING, reach)
        self._held |= {"labels": labels, "names": ["cluster", *more]}
        with self._engine.stage("return"):
            self._held["results"] = [
                deliver(placement, {"cluster": labels, **more}),
                self._label_visitors(placement.weightless, placement.source.form),
            ]

    def _labeller(self) -> source.Labeller | None:
        """What labels new rows where they lie, if it is small enough to send to every task.

        Otherwise they go to the groups, which a fit of a sample has too few of.
        """
        cloud, (each, common) = self._placement.cloud, self._held["reach"]
        if cloud.n_points * (cloud.sample.shape[1] + 2) > _SENT_VALUES:
            return None
        inputs = cloud.ids, cloud.points, self._held["labels"], each
        step = self._engine.step(_list_hosts, *inputs, common=common)
        ids, hosts = (concatenate(*parts) for parts in zip(*step.reports.values(), strict=True))
        return partial(_label_by_nearest, take(hosts, np.argsort(ids)), cloud.metric)

    def _label_visitors(self, visitors: Visitors, form: source.Form) -> Channel:
        """The label of each one's nearest point, sent to its frame."""
        guests = find_hosts(self._placement.cloud, visitors)
        labels, (each, common) = self._held["labels"], self._held["reach"]
        return self._engine.step(_host, guests, labels, each, common=common, form=form)["results"]


def _passed_on(labels: Ints, reach: Floats | float, hosts: Ints, distances: Floats) -> Ints:
    within = distances <= np.broadcast_to(reach, len(labels))[hosts]
    return np.where(within, labels[hosts], -1)


def _host(
    task: Task, guests: Guests, labels: Ints, each: Floats | None, common: float, form: source.Form
) -> None:
    reach, distances = common if each is None else each, form.metric.distance(guests.reduced)
    results = {"row": guests.tags, "cluster": _passed_on(labels, reach, guests.hosts, distances)}
    task.scatter("results", form.frame_of(guests.tags), results)


def _list_hosts(
    task: Task, ids: Ints, points: Floats, labels: Ints, each: Floats | None, common: float
) -> tuple[Ints, _Hosts]:
    return ids, _Hosts(points, labels, np.full(len(ids), common) if each is None else each)


def _label_by_nearest(hosts: _Hosts, metric: Metric, rows: Floats) -> Ints:
    nearest, reduced = build_index(hosts.points, metric, ALONE).nearest(rows)
    nearest = np.maximum(nearest, 0)  # Infinite distances are all tied.
    return _passed_on(hosts.labels, hosts.reach, nearest, metric.distance(reduced))
