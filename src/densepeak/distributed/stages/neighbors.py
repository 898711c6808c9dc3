"""The k nearest points of every point, across the groups."""

from typing import NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.layout import Layout
from densepeak.distributed.stages.placing import Cloud, locate, partition_of, position_of
from densepeak.methods.reverse.graph import TIE
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.index import Index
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

    def owners(self) -> Ints:
        """The list of each entry."""
        return np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)

    def entries(self, chosen: Bools) -> "Lists":
        """The same lists, with only these entries."""
        dropped = np.bincount(self.owners()[~chosen], minlength=len(self.counts))
        return Lists(self.counts - dropped, self.targets[chosen], self.reduced[chosen])

    def shortened(self, counts: Ints) -> "Lists":
        """The first entries of each list."""
        pairs = np.column_stack([counts, self.counts - counts]).ravel()
        chosen = np.repeat(np.tile([True, False], len(counts)), pairs)
        return Lists(counts, self.targets[chosen], self.reduced[chosen])

    def replaced(self, rows: Ints, others: "Lists") -> "Lists":
        """With other lists at some rising rows."""
        counts, stays = self.counts.copy(), np.ones(len(self.counts), np.bool_)
        counts[rows], stays[rows] = others.counts, False
        old, kept = np.repeat(stays, self.counts), np.repeat(stays, counts)
        lists = Lists(counts, np.empty(len(kept), np.int32), np.empty(len(kept)))
        for column, own, other in zip(lists[1:], self[1:], others[1:], strict=True):
            column[kept], column[~kept] = own[old], other
        return lists


class Depth(NamedTuple):
    """A list has k points, and up to `ties` more that may be tied with the last."""

    k: int
    ties: int = 0

    def limits(self, lists: Lists) -> Floats:
        """The reduced distance beyond which no point can enter each list."""
        full = lists.counts >= self.k
        limits = np.full(len(full), np.inf if self.k else -1.0)
        if self.k:
            limits[full] = lists.reduced[
                (np.cumsum(lists.counts) - lists.counts)[full] + self.k - 1
            ]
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
    asked = np.zeros(len(lists.counts), np.bool_)
    asked[rows] = True
    local = np.repeat(asked, lists.counts)
    owners = np.append(np.repeat(rows, lists.counts[rows]), replies.owners)
    targets = np.append(lists.targets[local], np.arange(len(own.ids), len(nodes.ids)))
    reduced = np.append(lists.reduced[local], replies.reduced)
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
    lists = Lists(np.full(len(ids), length), ids.ravel(), reduced.ravel())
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
        lists = lists.replaced(
            rows, Lists(np.full(len(rows), length), ids.ravel(), reduced.ravel())
        )
    if queries is None and not depth.ties:
        return lists
    return lists.entries((lists.reduced <= np.repeat(limits, lists.counts)) & (lists.targets >= 0))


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
