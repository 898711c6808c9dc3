"""From the caller's rows to groups of numbered points, and back.

Rows go first to ranges of the lexicographic order, where copies meet and each point gets a number
that keeps that order. Then the points go to the groups of a partitioner.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Engine, Frame, Step, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.layout import Layout, cell_boxes
from densepeak.distributed.stages.partitioners import CELLS, Partitioner
from densepeak.distributed.stages.source import Form, Source
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.metric import Metric
from densepeak.search.rows import Rows, distinct_rows

# A point's id is its range and its position there; its address is its group and its position there.
_POSITION_BITS = 32
_CHANNELS = ("points", "weights", "ids", "first", "cells")


def locate(partition: int, positions: Ints) -> Ints:
    """Ids or addresses, from positions in one partition."""
    return positions.astype(np.int64) + (partition << _POSITION_BITS)


def partition_of(located: Ints) -> Ints:
    return located >> _POSITION_BITS


def position_of(located: Ints) -> Ints:
    return located & ((1 << _POSITION_BITS) - 1)


class Summits(NamedTuple):
    """The densest point of each group, in the order of their ids."""

    points: Floats
    density: Floats
    ids: Ints
    groups: Ints

    @staticmethod
    def of(group: int, points: Floats, ids: Ints, density: Floats) -> "Summits":
        top = [int(density.argmax())]
        return Summits(points[top], density[top], ids[top], np.array([group]))

    @staticmethod
    def merge(parts: Iterable["Summits"]) -> "Summits":
        summits = concatenate(*parts)
        return take(summits, np.argsort(summits.ids))


class Census(NamedTuple):
    """What a group reports of its points."""

    corners: Floats
    total: float
    landmark: Summits


class Cloud(NamedTuple):
    """Points in groups. Within a group they are in the order of their ids."""

    engine: Engine
    layout: Layout
    sample: Floats  # of the points, for estimates
    total: float  # of the weights
    landmarks: Summits  # the first point of each group, at density 0
    points: Channel
    weights: Channel
    ids: Channel
    first: Channel  # of each point: the first of the caller's rows that it stands for
    cells: Channel

    @staticmethod
    def of(
        engine: Engine, step: Step, metric: Metric, partitioner: Partitioner, sample: Floats
    ) -> "Cloud":
        """The cloud of a step whose tasks end with `keep_points`."""
        reports: dict[int, Census] = {g: found for g, found in step.reports.items() if found}
        d = next(iter(reports.values())).corners.shape[2]
        corners = np.full((2, engine.partitions, CELLS, d), np.nan)
        for group, report in reports.items():
            corners[:, group] = report.corners
        layout = Layout(metric, partitioner, *corners.reshape(2, -1, d))
        total = sum(report.total for report in reports.values())
        landmarks = Summits.merge(report.landmark for report in reports.values())
        return Cloud(engine, layout, sample, total, landmarks, *(step[name] for name in _CHANNELS))

    def narrowed(self, step: Step) -> "Cloud":
        """The cloud of a step that keeps some of these points."""
        return Cloud.of(self.engine, step, self.metric, self.layout.partitioner, self.sample)

    @property
    def channels(self) -> list[Channel]:
        return [getattr(self, name) for name in _CHANNELS]

    @property
    def metric(self) -> Metric:
        return self.layout.metric

    @property
    def n_points(self) -> int:
        return self.points.rows


class Visitors(NamedTuple):
    """Distinct rows that are no points: those to predict, and those of weight 0."""

    points: Channel  # each waits at the group in whose region it lies
    tags: Channel  # such as their numbers among the caller's rows


class Placement(NamedTuple):
    """A cloud, and the way back to the caller's rows."""

    source: Source
    cloud: Cloud
    claims: Channel
    leaders: Channel  # of each row of a frame: the first row there that equals it
    weightless: Visitors


class _Routed(NamedTuple):
    points: Floats
    weights: Floats
    rows: Ints


class _Numbered(NamedTuple):
    points: Floats
    weights: Floats
    ids: Ints
    cells: Ints


class _Claims(NamedTuple):
    """For each frame that has copies of a point, the first of them."""

    points: Ints  # ids on the way to a group, and positions once there
    rows: Ints


def place(engine: Engine, source: Source, sample: Floats, partitioner: Partitioner) -> Placement:
    """Make `engine.partitions` groups. `sample` is in lexicographic order."""
    groups, metric = engine.partitions, source.form.metric
    splitters = sample[np.arange(1, groups) * len(sample) // groups]
    plan = {"form": source.form, "splitters": splitters, "partitioner": partitioner}
    step = engine.step(_route, source.frames, **plan)
    leaders, weightless = step["leaders"], Visitors(step["visitors"], step["visiting"])
    step = engine.step(_number, step["rows"], metric=metric, partitioner=partitioner)
    step = engine.step(_settle, step["points"], step["claims"], metric=metric)
    cloud = Cloud.of(engine, step, metric, partitioner, sample[:: 1 + len(sample) // 2**14].copy())
    return Placement(source, cloud, step["claims"], leaders, weightless)


def keep_points(task: Task, columns: Sequence[Any], metric: Metric) -> Census | None:
    """Make these the group's part of a cloud. They are in the order of `Cloud.channels`."""
    points, weights, ids, _, cells = columns
    if not len(points):
        return None
    task.keep(**dict(zip(_CHANNELS, columns, strict=True)))
    landmark = Summits.of(task.number, points, ids, np.zeros(1))
    return Census(cell_boxes(metric.embed(points), cells), float(weights.sum()), landmark)


def visit(cloud: Cloud, source: Source) -> tuple[Visitors, Channel, Source]:
    """Check new rows and bring them to the groups. Also returns the leaders of their frames."""
    plan = {"form": source.form, "partitioner": cloud.layout.partitioner}
    step = cloud.engine.step(_route_visitors, source.frames, **plan)
    checked = source._replace(form=source.form._replace(digests=step.reports))
    return Visitors(step["visitors"], step["visiting"]), step["leaders"], checked


def deliver(placement: Placement, columns: dict[str, Channel]) -> Channel:
    """Send values of the points to the frames that have copies of them."""
    cloud = placement.cloud
    inputs = placement.claims, cloud.first, *columns.values()
    step = cloud.engine.step(_answer_claims, *inputs, form=placement.source.form, names=[*columns])
    return step["results"]


def _route(
    task: Task, frame: Frame, form: Form, splitters: Floats, partitioner: Partitioner
) -> None:
    table, weights, _ = form.read(frame, task.number)
    leaders = np.empty(len(table), np.int32)
    if weights is None or weights.any():
        rows = distinct_rows(table, weights, form.metric, ALONE)
        leaders = rows.expand(rows.first)
        if weights is not None and form.fractional:
            # A sum of fractions is rounded, so all of a point's must be added in one place.
            present = np.argsort(rows.inverse, kind="stable")[np.count_nonzero(weights == 0) :]
            rows = Rows(table[present], weights[present], present, rows.inverse)
        points, first = rows.points, form.starts[task.number] + rows.first.astype(np.int64)
        cuts = [bisect_left(points, cut, key=np.ndarray.tolist) for cut in splitters.tolist()]
        for to, run in enumerate(map(slice, [0, *cuts], [*cuts, len(points)])):
            task.send("rows", to, _Routed(points[run], rows.weights[run], first[run]))
    if weights is not None and not weights.all():
        absent = np.flatnonzero(weights == 0)
        leaders[absent] = _send_visitors(task, table[absent], absent, form, partitioner)
    task.keep(leaders=leaders)


def _route_visitors(task: Task, frame: Frame, form: Form, partitioner: Partitioner) -> int:
    table, _, digest = form.read(frame, task.number)
    task.keep(leaders=_send_visitors(task, table, np.arange(len(table)), form, partitioner))
    return digest


def _send_visitors(
    task: Task, table: Floats, numbers: Ints, form: Form, partitioner: Partitioner
) -> Ints:
    rows = distinct_rows(table, None, form.metric, ALONE)
    groups = partitioner.assign(form.metric.embed(rows.points)) // CELLS
    task.scatter("visitors", groups, rows.points)
    task.scatter("visiting", groups, form.starts[task.number] + numbers[rows.first])
    return numbers[rows.first][rows.inverse].astype(np.int32)


def _number(task: Task, routed: _Routed, metric: Metric, partitioner: Partitioner) -> None:
    rows = distinct_rows(routed.points, routed.weights, Metric(), ALONE)
    ids = locate(task.number, np.arange(len(rows.points)))
    cells = partitioner.assign(metric.embed(rows.points))
    groups = cells // CELLS
    numbered = _Numbered(rows.points, rows.weights, ids, (cells % CELLS).astype(np.int8))
    task.scatter("points", groups, numbered)
    claims = _Claims(locate(task.number, rows.inverse), routed.rows)
    task.scatter("claims", groups.take(rows.inverse), claims)


def _settle(task: Task, own: _Numbered, claims: _Claims, metric: Metric) -> Census | None:
    claimed = np.searchsorted(own.ids, claims.points).astype(np.int32)
    if metric.merges_rows:  # Rows that coincide may be far apart in the order, but share a group.
        rows = distinct_rows(own.points, own.weights, metric, ALONE)
        own = take(own, np.searchsorted(own.ids, _least(own.ids, rows.inverse, len(rows.first))))
        own, claimed = own._replace(weights=rows.weights), rows.inverse[claimed]
    first = _least(claims.rows, claimed, len(own.ids))
    task.keep(claims=_Claims(claimed, claims.rows))
    return keep_points(task, (own.points, own.weights, own.ids, first, own.cells), metric)


def _least(values: Ints, keys: Ints, n_keys: int) -> Ints:
    least = np.full(n_keys, np.iinfo(np.int64).max)
    np.minimum.at(least, keys, values)
    return least


def _answer_claims(
    task: Task, claims: _Claims, first: Ints, *values: Any, form: Form, names: list[str]
) -> None:
    results = {"row": claims.rows} | take(dict(zip(names, values, strict=True)), claims.points)
    if "delta" in results:
        later = first.take(claims.points) != claims.rows
        results["delta"][later & ~np.isnan(results["delta"])] = 0
    task.scatter("results", form.frame_of(claims.rows), results)
