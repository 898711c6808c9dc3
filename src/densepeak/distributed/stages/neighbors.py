"""The k nearest points of every point, across the groups."""

from typing import NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.placing import Cloud, locate, partition_of, position_of
from densepeak.distributed.stages.waves import Demand, Wave, ask_around, trial_wave
from densepeak.methods.lists import TIE, nearest_others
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

    def within(self, limits: Floats) -> "Lists":
        """The entries of each list up to its limit."""
        within = (self.reduced <= np.repeat(limits, self.counts)) & (self.targets >= 0)
        beyond = np.bincount(self.owners(np.flatnonzero(~within)), minlength=len(limits))
        return self.shortened(self.counts - beyond)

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
        lengths = np.minimum(counts[places], source.counts[rows])
        _copy_runs(source, source.starts[rows], lists, lists.starts[places], lengths)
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


class Draft(NamedTuple):
    """The lists of a group's points so far, and the nodes that their targets number."""

    lists: Lists
    nodes: Nodes  # the own points first


def search_lists(cloud: Cloud, depth: Depth) -> tuple[Channel, Channel]:
    """Each group's `Draft`, and the last replies of the others. `merge_lists` joins the two."""
    step, own = cloud.engine.step, (cloud.points, cloud.ids, cloud.weights)
    asked, replies = ask_around(
        trial_wave(cloud, extra=5 * depth.k),
        lambda *known, wave: step(_ask, *own, *known, wave=wave, depth=depth),
        lambda queries: step(_answer, queries, *own, metric=cloud.metric, depth=depth),
    )
    return asked["found"], replies


def merge_lists(draft: Draft, replies: Replies | None, depth: Depth) -> Draft:
    """With every group's replies, the lists start as those of one machine do."""
    if replies is None:
        return draft
    n, nodes = len(draft.lists.counts), concatenate(draft.nodes, replies.nodes)
    offered, everyone = np.bincount(replies.owners, minlength=n), np.arange(n)
    room = np.minimum(draft.lists.counts + offered, depth.k + depth.ties)
    lists = _filled(room, (draft.lists, everyone, everyone))
    offers = replies.owners, replies.reduced, nodes.ids
    _insert(lists, lists.starts, draft.lists.counts.copy(), *offers)
    if depth.ties:
        lists = lists.within(depth.limits(lists))
    listed = np.zeros(len(nodes.ids), np.bool_)
    listed[:n] = listed[lists.targets] = True
    numbers = np.cumsum(listed, dtype=np.int32) - 1
    lists = lists._replace(targets=numbers.take(lists.targets))
    return Draft(lists, take(nodes, np.flatnonzero(listed)))


@kernel
def _insert(
    lists: Lists, starts: Ints, filled: Ints, owners: Ints, offered: Floats, ids: Ints
) -> None:
    """Put each offer in its place, if its list reaches that far. Their nodes are the last ones."""
    targets, reduced = flat(lists.targets), flat(lists.reduced)
    for offer in range(len(owners)):
        row, node, value = owners[offer], len(ids) - len(owners) + offer, offered[offer]
        at, end = starts[row] + filled[row], starts[row] + lists.counts[row]
        filled[row] += at < end
        while at > starts[row] and reduced[at - 1] >= value:
            if reduced[at - 1] == value and ids[targets[at - 1]] < ids[node]:
                break
            if at < end:
                targets[at], reduced[at] = targets[at - 1], reduced[at - 1]
            at -= 1
        if at < end:
            targets[at], reduced[at] = node, value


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
            ids, reduced = nearest_others(index, rows, length)
        else:
            ids, reduced = index.k_nearest(length, queries[rows])
        lists = lists.replaced(rows, Lists.of_rows(Neighbors(ids, reduced)))
    return lists if queries is None and not depth.ties else lists.within(limits)


def _ask(
    task: Task,
    points: Floats,
    ids: Ints,
    weights: Floats,
    found: Draft | None,
    replies: Replies | None,
    wave: Wave,
    depth: Depth,
) -> tuple[Demand, None]:
    own = Nodes(ids, locate(task.number, np.arange(len(ids))), weights)
    if found is None:
        index = build_index(points, wave.layout.metric, ALONE)
        found = Draft(_nearest(index, None, depth, np.inf), own)
    task.keep(found=(found := merge_lists(found, replies, depth)))
    queries = _Queries(points, depth.limits(found.lists), own.addresses)
    return wave.send(task, queries, wave.reached(task, points, queries.limits)), None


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
