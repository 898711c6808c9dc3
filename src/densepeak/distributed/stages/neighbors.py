"""The k nearest points of every point, across the groups."""

from typing import NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.layout import Layout
from densepeak.distributed.stages.placing import Cloud, locate, partition_of, position_of
from densepeak.methods.lists import TIE
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.search.choice import build_index
from densepeak.search.index import Index, Neighbors
from densepeak.search.metric import Metric


class Nodes(NamedTuple):
    """What a group knows of some points, its own or others'."""

    ids: Ints
    addresses: Ints
    weights: Floats


class Lists(NamedTuple):
    """Lists of neighbours, one after another, each with the nearest first."""

    counts: Ints  # the length of each list
    targets: Ints
    reduced: Floats

    @staticmethod
    def of_rows(found: Neighbors) -> "Lists":
        n, k = found.ids.shape
        return Lists(np.full(n, k), found.ids.ravel(), found.reduced.ravel())

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    def owners(self, entries: Ints) -> Ints:
        """The list of each of some entries."""
        return np.searchsorted(np.cumsum(self.counts), entries, side="right")

    def rows(self, rows: Ints) -> "Lists":
        """Only these lists."""
        return _filled(self.counts[rows], (self, rows, np.arange(len(rows))))

    def shortened(self, counts: Ints) -> "Lists":
        """The first entries of each list."""
        everyone = np.arange(len(counts))
        return _filled(counts.astype(np.int64), (self, everyone, everyone))

    def replaced(self, rows: Ints, others: "Lists") -> "Lists":
        """With other lists at some rows."""
        counts, rest = self.counts.copy(), np.delete(np.arange(len(self.counts)), rows)
        counts[rows] = others.counts
        return _filled(counts, (self, rest, rest), (others, np.arange(len(rows)), rows))


def _filled(counts: Ints, *parts: tuple[Lists, Ints, Ints]) -> Lists:
    """Lists of these lengths. Each part has some lists, rows of those, and where the rows go."""
    size = int(counts.sum())
    lists = Lists(counts, np.empty(size, np.int32), np.empty(size))
    for source, rows, places in parts:
        _copy_runs(source, source.starts[rows], lists, lists.starts[places], counts[places])
    return lists


@kernel
def _copy_runs(source: Lists, reads: Ints, target: Lists, writes: Ints, lengths: Ints) -> None:
    for run in range(len(lengths)):
        read, write = reads[run], writes[run]
        for i in range(lengths[run]):
            flat(target.targets)[write + i] = flat(source.targets)[read + i]
            flat(target.reduced)[write + i] = flat(source.reduced)[read + i]


class Depth(NamedTuple):
    """A list has k points, and up to `ties` more that may be tied with the last."""

    k: int
    ties: int = 0

    def limits(self, lists: Lists) -> Floats:
        """The reduced distance beyond which no point can enter each list."""
        full = lists.counts >= self.k
        limits = np.full(len(full), np.inf if self.k else -1.0)
        if self.k:
            limits[full] = lists.reduced[lists.starts[full] + self.k - 1]
        if not self.ties:
            return limits
        # A reduced distance rises no faster than the square of the true one.
        with np.errstate(over="ignore"):
            return np.where(limits == 0, np.inf, limits * TIE**3)


class _Queries(NamedTuple):
    points: Floats
    limits: Floats
    askers: Ints


class Replies(NamedTuple):
    """Points that other groups offer for the lists of this one."""

    owners: Ints
    reduced: Floats
    nodes: Nodes


def search_lists(cloud: Cloud, depth: Depth) -> tuple[Channel, Channel]:
    """The lists within each group, and the others' replies. `merge_lists` joins the two."""
    engine = cloud.engine
    asked = engine.step(_ask, cloud.points, layout=cloud.layout, depth=depth)
    own = cloud.points, cloud.ids, cloud.weights
    answered = engine.step(_answer, asked["copies"], *own, metric=cloud.metric, depth=depth)
    return asked["lists"], answered["replies"]


def merge_lists(
    own: Nodes, lists: Lists, replies: Replies | None, depth: Depth
) -> tuple[Nodes, Lists]:
    """Lists that start as those of one machine do, and the nodes that their targets number."""
    if replies is None:
        return own, lists
    nodes, rows = concatenate(own, replies.nodes), np.unique(replies.owners)
    local = lists.rows(rows)
    owners = np.append(np.repeat(rows, local.counts), replies.owners)
    targets = np.append(local.targets, np.arange(len(own.ids), len(nodes.ids), dtype=np.int32))
    reduced = np.append(local.reduced, replies.reduced)
    order = np.lexsort((nodes.ids[targets], reduced, owners))
    merged = Lists(np.bincount(owners)[rows], targets[order], reduced[order])
    merged = merged.shortened(np.minimum(merged.counts, depth.k + depth.ties))
    return nodes, lists.replaced(rows, merged)


def _nearest(index: Index, queries: Floats | None, depth: Depth, limits: Floats | float) -> Lists:
    """The lists of some queries or of the index's own points, no farther than `limits`."""
    available = len(index) - (queries is None)
    most = min(depth.k + depth.ties, available)
    length = min(depth.k + (depth.ties > 0), available)
    ids, reduced = index.k_nearest(length, queries)
    lists = Lists.of_rows(Neighbors(ids, reduced))
    limits = np.minimum(limits, depth.limits(lists))
    rows = np.arange(len(ids))
    while length < most and len(rows := rows[reduced[:, -1] <= limits[rows]]):
        length = min(2 * length + 8, most)
        if queries is None:
            ids, reduced = index.k_nearest(length + 1, index.points[rows])
            others = np.argsort(ids == rows[:, None], axis=1, kind="stable")[:, :-1]
            ids = np.take_along_axis(ids, others, 1)
            reduced = np.take_along_axis(reduced, others, 1)
        else:
            ids, reduced = index.k_nearest(length, queries[rows])
        lists = lists.replaced(rows, Lists.of_rows(Neighbors(ids, reduced)))
    if queries is None and not depth.ties:
        return lists
    within = (lists.reduced <= np.repeat(limits, lists.counts)) & (lists.targets >= 0)
    beyond = np.bincount(lists.owners(np.flatnonzero(~within)), minlength=len(limits))
    return lists.shortened(lists.counts - beyond)


def _ask(task: Task, points: Floats, layout: Layout, depth: Depth) -> None:
    lists = _nearest(build_index(points, layout.metric, ALONE), None, depth, np.inf)
    limits = depth.limits(lists)
    queries = _Queries(points, limits, locate(task.number, np.arange(len(points))))
    for group, rows in layout.reached(points, limits, task.number):
        task.send("copies", group, take(queries, rows))
    task.keep(lists=lists)


def _answer(
    task: Task,
    queries: _Queries,
    points: Floats,
    ids: Ints,
    weights: Floats,
    metric: Metric,
    depth: Depth,
) -> None:
    lists = _nearest(build_index(points, metric, ALONE), queries.points, depth, queries.limits)
    askers, found = np.repeat(queries.askers, lists.counts), lists.targets
    nodes = Nodes(ids[found], locate(task.number, found), weights[found])
    task.scatter(
        "replies", partition_of(askers), Replies(position_of(askers), lists.reduced, nodes)
    )
