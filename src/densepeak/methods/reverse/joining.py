"""Which cores form one cluster. Clusters are numbered in the order of their lowest cores."""

from typing import Any

import numpy as np
from numba import types

from densepeak.methods.reverse.graph import GRAIN, Graph, Lists
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import I32, Pointer, flat, instruction, shifted
from densepeak.runtime.lookup import look_up
from densepeak.runtime.workers import Workers


def mutual_components(graph: Graph, core: Bools, workers: Workers) -> Ints:
    """Label the cores, joining those that are in each other's N. Other points get -1."""
    return _components(graph.lists, graph.counts, core, graph.limits, workers)


def weak_components(graph: Graph, core: Bools, workers: Workers) -> Ints:
    """Label the cores, joining two if either is in the other's N."""
    return linked_components(graph.lists, graph.counts, core, workers)


def linked_components(lists: Lists, counts: Ints, chosen: Bools, workers: Workers) -> Ints:
    """Label the chosen points, joining each to those among the first `counts` of its list."""
    return _components(lists, counts, chosen, np.full(len(chosen), np.inf), workers)


def strong_components(graph: Graph, core: Bools, workers: Workers) -> Ints:
    """Label the cores, joining two if a path of cores leads from each to the other."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    # Mutual edges do nearly all of it, and leave a small graph between their components.
    labels = mutual_components(graph, core, workers)
    count = int(labels.max()) + 1
    if count < 2:
        return labels
    sources, targets = _edges_between(graph, labels, count)
    edges = csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count))
    merged = connected_components(edges, connection="strong")[1]
    lowest = np.unique(merged, return_index=True)[1]
    return relabel(labels, np.argsort(np.argsort(lowest))[merged])


def relabel(labels: Ints, numbers: Ints) -> Ints:
    """Cluster c becomes numbers[c], and -1 stays."""
    return look_up(numbers.astype(np.int32), labels, -1)


def _components(lists: Lists, counts: Ints, core: Bools, limits: Floats, workers: Workers) -> Ints:
    forest = _plant(core)
    workers.run(_join, len(core), lists, counts, limits, forest, grain=GRAIN)
    _number_trees(forest)
    return forest


@kernel
def _plant(core: Bools) -> Ints:
    forest = np.empty(len(core), np.int32)
    for i in range(len(core)):
        forest[i] = i if core[i] else -1
    return forest


@instruction(types.boolean)
def _exchange(builder: Any, address: Any, expected: Any, new: Any) -> Any:
    """Atomically replace an int32 if it is as expected, and say whether it was."""
    expected, new = (builder.trunc(value, I32) for value in (expected, new))
    return builder.extract_value(builder.cmpxchg(address, expected, new, "seq_cst"), 1)


@inline
def _root(parent: Pointer, point: int) -> int:
    """Threads share the forest. A parent is only ever replaced by another ancestor."""
    above = parent[point]
    while above != point:
        top = parent[above]
        if top == above:
            return int(top)
        parent[point] = top
        point, above = top, parent[top]
    return point


@inline
def _unite(parent: Pointer, one: int, other: int) -> int:
    """Hang the higher root under the lower, which is returned."""
    while True:
        one, other = _root(parent, one), _root(parent, other)
        low, high = min(one, other), max(one, other)
        if low == high or _exchange(shifted(parent, high), high, low):
            return low


@kernel
def _join(start: int, stop: int, lists: Lists, counts: Ints, limits: Floats, forest: Ints) -> None:
    ids, distances, parent = flat(lists.ids), flat(lists.distances), flat(forest)
    for i in range(start, stop):
        if parent[i] < 0:
            continue
        first, root = flat(lists.starts)[i], _root(parent, i)
        for entry in range(first, first + flat(counts)[i]):
            j = ids[entry]
            above = parent[j]
            # The product is positive for a core under another parent: one branch, seldom taken.
            if (above + 1) * abs(above - root) > 0 and distances[entry] <= flat(limits)[j]:
                root = _unite(parent, root, j)


@kernel
def _number_trees(forest: Ints) -> None:
    """Replace parents, which are never higher than their children, by the trees' numbers."""
    parent, count = flat(forest), 0
    for i in range(len(forest)):
        above = parent[i]
        label = parent[max(above, 0)] if above >= 0 else -1
        parent[i] = count if above == i else label
        count += above == i


@kernel
def _edges_between(graph: Graph, labels: Ints, count: int) -> tuple[Ints, Ints]:
    """The pairs of different clusters that an edge leads between, most of them once."""
    ids, last_source = flat(graph.lists.ids), np.full(count, -1, np.int32)
    sources, targets = [np.int32(0)], [np.int32(0)]
    for i in range(len(labels)):
        source, first = labels[i], graph.lists.starts[i]
        for entry in range(first, first + graph.counts[i] * (source >= 0)):
            target = flat(labels)[ids[entry]]
            if (target + 1) * abs(target - source) > 0 and last_source[target] != source:
                last_source[target] = source
                sources.append(source)
                targets.append(target)
    return np.array(sources), np.array(targets)
