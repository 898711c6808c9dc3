"""Connected components along lists of neighbours, numbered in the order of their lowest points."""

from typing import Any

import numpy as np
from numba import types

from densepeak.methods.lists import AHEAD, Lists, fetch, grain, span
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import I32, Pointer, flat, instruction, shifted
from densepeak.runtime.lookup import look_up
from densepeak.runtime.workers import Workers


def components(lists: Lists, chosen: Bools, workers: Workers, limits: Floats | None = None) -> Ints:
    """Label the chosen points, joining each to those in its list. Other points get -1.

    With `limits`, an edge counts only if it is no longer than the limit of the point it leads to.
    """
    forest = _plant(chosen)
    limits = np.full(len(chosen), np.inf) if limits is None else limits
    workers.run(_join, len(chosen), lists, limits, forest, grain=grain(len(chosen)))
    _number_trees(forest)
    return forest


def relabel(labels: Ints, numbers: Ints) -> Ints:
    """Cluster c becomes numbers[c], and -1 stays."""
    return look_up(numbers.astype(np.int32), labels, -1)


def number_in_order(names: Ints) -> Ints:
    """Numbers from 0 in place of the names, in the order in which each first appears."""
    _, first, inverse = np.unique(names, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def merge_clusters(sources: Ints, targets: Ints, count: int, connection: str) -> Ints:
    """New numbers for `count` clusters, merged along edges by a "weak" or "strong" connection."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    edges = csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count))
    return number_in_order(connected_components(edges, connection=connection)[1])


@kernel
def _plant(chosen: Bools) -> Ints:
    forest = np.empty(len(chosen), np.int32)
    for i in range(len(chosen)):
        forest[i] = i if chosen[i] else -1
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
def _join(start: int, stop: int, lists: Lists, limits: Floats, forest: Ints) -> None:
    ids, distances, parent = flat(lists.ids), flat(lists.distances), flat(forest)
    for i in range(start, stop):
        ahead = min(i + AHEAD, stop - 1)
        fetch(lists, ahead, parent[ahead] >= 0)
        if parent[i] < 0:
            continue
        root = _root(parent, i)
        for entry in range(*span(lists, i)):
            j = ids[entry]
            above = parent[j]
            # The product is positive for a chosen point under another parent: one rare branch.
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
