"""Each group's patch of the neighbour graph: its own points, and all that share an edge with one.

A patch is numbered in lexicographic order, so a function that looks one edge away gives the group's
own points what it gives them on one machine. Between such calls the groups share their values.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densepeak.distributed.engines.base import Step, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.neighbors import (
    Depth,
    Draft,
    Lists,
    Nodes,
    Replies,
    merge_lists,
    search_lists,
)
from densepeak.distributed.stages.placing import Cloud, partition_of, position_of
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.index import Neighbors

# How many entries of each list are edges, given the weights of the owners and then of the rest.
Trim: TypeAlias = Callable[[Lists, Floats], Ints]


class Shared(NamedTuple):
    """Values of a patch's nodes, in the order in which they arrived."""

    ids: Ints
    values: Any

    def ordered(self) -> Any:
        """The values in the patch's order."""
        return take(self.values, np.argsort(self.ids, kind="stable"))


class Patch(NamedTuple):
    """A foreign node's list has only its edges to the group's own points."""

    own: Ints  # the node of each of the group's points
    nodes: Nodes
    lists: Lists
    exported: Ints  # with the next: which own node is in which other group's patch
    importers: Ints

    def share(self, task: Task, channel: str, values: Any) -> None:
        """Send values of the nodes, right for the own ones, to every patch that has those."""
        shared = Shared(self.nodes.ids, values)
        task.send(channel, task.number, take(shared, self.own))
        task.scatter(channel, self.importers, take(shared, self.exported))

    def neighbors(self, k: int) -> Neighbors:
        """The own points' lists, which are all k long, as rows. A foreign row is empty."""
        n = len(self.nodes.ids)
        foreign = np.delete(np.arange(n), self.own)
        shape = len(foreign), k
        empty = Lists.of_rows(Neighbors(np.full(shape, -1, np.int32), np.full(shape, np.inf)))
        lists = self.lists.replaced(foreign, empty)
        return Neighbors(lists.targets.reshape(n, k), lists.reduced.reshape(n, k))


class _Inbound(NamedTuple):
    """Edges from other groups' points."""

    targets: Ints
    reduced: Floats
    sources: Nodes


def build_patches(
    cloud: Cloud, depth: Depth, then: Callable[[Task, Patch], Any], trim: Trim | None = None
) -> Step:
    """A step that keeps each "patch", and reports what `then` makes of it."""
    found = search_lists(cloud, depth)
    step = cloud.engine.step(_cross, *found, depth=depth, trim=trim)
    del found
    return cloud.engine.step(_assemble, step["draft"], step["inbound"], then=then)


def _cross(
    task: Task, draft: Draft, replies: Replies | None, depth: Depth, trim: Trim | None
) -> None:
    lists, nodes = merge_lists(draft, replies, depth)
    if trim:
        lists = lists.shortened(trim(lists, nodes.weights))
    leaving = np.flatnonzero(lists.targets >= len(lists.counts))
    sources = lists.owners(leaving)
    ends = nodes.addresses[lists.targets[leaving]]
    edges = _Inbound(position_of(ends), lists.reduced[leaving], take(nodes, sources))
    task.scatter("inbound", partition_of(ends), edges)
    task.keep(draft=Draft(lists, nodes))


def _assemble(
    task: Task, draft: Draft, inbound: _Inbound | None, then: Callable[[Task, Patch], Any]
) -> Any:
    (lists, known), n = draft, len(draft.lists.counts)
    nothing = np.empty(0, np.intp)
    inbound = inbound or _Inbound(nothing, np.empty(0), take(known, nothing))
    leaving = np.flatnonzero(lists.targets >= n)
    reached = take(known, lists.targets[leaving])
    members = concatenate(take(known, np.arange(n)), reached, inbound.sources)
    nodes = take(members, np.unique(members.ids, return_index=True)[1])
    number = np.searchsorted(nodes.ids, known.ids).astype(np.int32)
    own = number[:n]

    sources = np.searchsorted(nodes.ids, inbound.sources.ids)
    order, (rows, counts) = np.argsort(sources, kind="stable"), np.unique_counts(sources)
    all_counts = np.zeros(len(nodes.ids), np.int64)
    all_counts[own] = lists.counts
    entering = Lists(counts, own[inbound.targets[order]], inbound.reduced[order])
    edges = Lists(all_counts, number.take(lists.targets), lists.reduced).replaced(rows, entering)

    near = np.append(lists.owners(leaving), inbound.targets)
    far = partition_of(np.append(reached.addresses, inbound.sources.addresses))
    importers, exported = np.divmod(np.unique(far * n + near), n)
    patch = Patch(own, nodes, edges, own[exported], importers)
    task.keep(patch=patch)
    return then(task, patch)
