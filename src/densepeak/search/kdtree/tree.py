"""The tree, and how it is built.

Points are halved at the median of their most spread axis until 32 are left. Five such levels are
then stored as one: a node has 32 children, so one vector operation takes a point against a leaf, or
a box against all the children of a node.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Floats, Ints, aligned_empty
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, count_bits, flat, scratch, shifted
from densepeak.runtime.lanes import (
    WIDTH,
    Lanes,
    absolute,
    broadcast,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    store_chosen,
    total,
    where,
)
from densepeak.runtime.lookup import look_up
from densepeak.runtime.workers import Workers
from densepeak.search.selection import select


class Tree(NamedTuple):
    """The first nodes are the leaves, in order; the last group holds the root alone.

    Point `lane` of leaf j is at position j * WIDTH + lane. Node i is lane i % WIDTH of group
    i // WIDTH. Only the last leaf, and the last group of a level, can have empty lanes. They are
    NaN, and so fail every comparison.
    """

    blocks: Floats  # (leaves, d, WIDTH) coordinates
    ids: Ints  # of each position: the point's number, rising within a leaf; -1 if empty
    low: Floats  # (groups, d, WIDTH) corners of the nodes' boxes
    high: Floats
    children: Ints  # of each node above the leaves: the group below it

    def by_position(self, values: NDArray[Any], empty: float) -> NDArray[Any]:
        """Values of the points, in the order of the tree."""
        return look_up(values, self.ids, empty)

    def by_node(self, values: NDArray[Any], combine: np.ufunc, empty: float) -> NDArray[Any]:
        """Values of the positions, combined over each node."""
        levels: list[NDArray[Any]] = []
        for _ in _groups_by_level(len(self.blocks)):
            nodes = combine.reduceat(values, np.arange(0, len(values), WIDTH))
            values = np.append(nodes, np.full(-len(nodes) % WIDTH, empty, nodes.dtype))
            levels.append(values)
        return np.concatenate(levels)


def build_tree(points: Floats, workers: Workers) -> Tree:
    """The tree of at least one embedded point."""
    n, d = points.shape
    n_leaves = -(-n // WIDTH)
    levels = _groups_by_level(n_leaves)
    low, high = np.full((2, sum(levels), d, WIDTH), np.nan)
    blocks, ids = aligned_empty(n_leaves, d, WIDTH), np.empty(n_leaves * WIDTH, np.int32)
    tree = Tree(blocks, ids, low, high, np.full(sum(levels) * WIDTH, -1, np.int32))

    # One row for each axis, one for the points' numbers, and one to spare.
    columns = aligned_empty(d + 2, n_leaves * WIDTH)
    columns[:d, n:], columns[d, n:] = np.nan, -1
    workers.run(_transpose, n, points, columns, grain=16384)
    masks = np.empty(n_leaves, np.int64)
    spans = np.array([[0, n_leaves]])
    small = max(2, min(n_leaves // workers.threads + WIDTH, 2**12), 2**13 // (d * WIDTH) * 4)
    while (large := spans[:, 1] - spans[:, 0] > small).any():
        halved = spans[large]
        middles = np.empty(len(halved), np.int64)
        workers.run(_halve_spans, len(halved), columns, masks, halved, middles)
        halves = np.column_stack([halved[:, 0], middles, middles, halved[:, 1]])
        spans = np.vstack([spans[~large], halves.reshape(-1, 2)])
    workers.run(_finish_spans, len(spans), columns, masks, spans, tree, label="index")

    below = 0
    for groups in levels[:-1]:
        above = below + groups
        tree.children[above * WIDTH :][:groups] = np.arange(below, above)
        group, lane = np.divmod(above * WIDTH + np.arange(groups), WIDTH)
        low[group, :, lane] = np.fmin.reduce(low[below:above], axis=2)
        high[group, :, lane] = np.fmax.reduce(high[below:above], axis=2)
        below = above
    return tree


def lone_leaves(queries: Floats) -> Tree:
    """A leaf for each embedded query, and no nodes above them: it can ask, but not be searched."""
    n, d = queries.shape
    blocks, ids = aligned_empty(n, d, WIDTH), np.full(n * WIDTH, -1, np.int32)
    blocks.fill(np.nan)
    blocks[:, :, 0], ids[::WIDTH] = queries, np.arange(n)
    corners = np.empty((-(-n // WIDTH), d, WIDTH))
    group, lane = np.divmod(np.arange(n), WIDTH)
    corners[group, :, lane] = queries
    return Tree(blocks, ids, corners, corners, ids[:0])


@inline
def leaf_size(tree: Tree, leaf: int) -> int:
    """The number of points in a leaf, which fill its first lanes."""
    return int(count_bits(load(tree.ids, leaf * WIDTH) >= 0.0))


def _groups_by_level(n_leaves: int) -> list[int]:
    levels, nodes = [], n_leaves
    while nodes > 1:
        nodes = -(-nodes // WIDTH)
        levels.append(nodes)
    return [*levels, 1]


@kernel
def _transpose(start: int, stop: int, points: Floats, columns: Floats) -> None:
    d, length = points.shape[1], columns.shape[1]
    source, target = flat(points), flat(columns)
    for first in range(start, stop, 64):
        last = min(first + 64, stop)
        for axis in range(d):
            for i in range(first, last):
                target[axis * length + i] = source[i * d + axis]
        for i in range(first, last):
            target[d * length + i] = i


@inline
def _extent(block: Lanes) -> tuple[float, float]:
    return smallest(minimum(block, np.inf)), largest(maximum(block, -np.inf))


@inline
def _spread(values: Pointer, first: int, last: int) -> float:
    """A multiple of the mean deviation in some of the leaves. The range would go by outliers."""
    step = 1 + (last - first) // 23
    sums, count = broadcast(0.0), 0
    for leaf in range(first + step // 2, last, step):
        block = load(values, leaf * WIDTH)
        sums, count = sums + where(block == block, block, 0.0), count + count_bits(block == block)
    mean, sums = total(sums) / count, broadcast(0.0)
    for leaf in range(first + step // 2, last, step):
        sums = sums + maximum(absolute(load(values, leaf * WIDTH) - mean), 0.0)
    return float(total(sums))


@kernel
def _halve(columns: Floats, masks: Ints, first: int, last: int) -> int:
    """Part a span of leaves along its most spread axis, keeping the order within each side.

    Returns the first leaf of the upper side. The lower side is whole nodes of the next level.
    """
    d, length = columns.shape[0] - 2, columns.shape[1]
    unit = 1
    while unit * WIDTH < last - first:
        unit *= WIDTH
    middle = first + unit * ((last - first + unit - 1) // unit // 2)

    widest, width = 0, -1.0
    for axis in range(d):
        spread = _spread(shifted(columns, axis * length), first, last)
        if spread > width:
            widest, width = axis, spread

    keys = shifted(columns, widest * length + first * WIDTH)
    spare = shifted(columns, (d + 1) * length + first * WIDTH)
    size = (last - first - 1) * WIDTH
    size += count_bits(load(keys, size) <= np.inf)  # A far query can overflow when it is scaled.
    pivot, ties = select(keys, spare, size, (middle - first) * WIDTH)
    lower = shifted(masks, first)
    for leaf in range(last - first):
        block = load(keys, leaf * WIDTH)
        mask, tied = block < pivot, block == pivot
        while ties and tied:
            mask |= tied & -tied
            tied &= tied - 1
            ties -= 1
        lower[leaf] = mask

    for row in range(d + 1):
        values = shifted(columns, row * length + first * WIDTH)
        n_lower = n_upper = 0
        for leaf in range(last - first):
            block = load(values, leaf * WIDTH)
            n_lower = store_chosen(values, n_lower, block, lower[leaf])
            n_upper = store_chosen(spare, n_upper, block, ~lower[leaf])
        for i in range(0, n_upper, WIDTH):
            store(values, n_lower + i, load(spare, i))
    return middle


def _halve_spans(
    start: int, stop: int, columns: Floats, masks: Ints, spans: Ints, middles: Ints
) -> None:
    for i in range(start, stop):
        middles[i] = _halve(columns, masks, *spans[i])


@kernel
def _finish_spans(
    start: int, stop: int, columns: Floats, masks: Ints, spans: Ints, tree: Tree
) -> None:
    """Halve spans down to single leaves, and store those."""
    d, length = columns.shape[0] - 2, columns.shape[1]
    low, high, ids, numbers = flat(tree.low), flat(tree.high), flat(tree.ids), flat(columns[d])
    ends = scratch(64, np.int64)
    for span in range(start, stop):
        depth, ends[0] = 0, spans[span, 1]
        for leaf in range(spans[span, 0], spans[span, 1]):
            while ends[depth] > leaf + 1:
                ends[depth + 1] = _halve(columns, masks, leaf, ends[depth])
                depth += 1
            depth -= 1
            for axis in range(d):
                block = load(columns, axis * length + leaf * WIDTH)
                store(tree.blocks, (leaf * d + axis) * WIDTH, block)
                corner = (leaf // WIDTH * d + axis) * WIDTH + leaf % WIDTH
                low[corner], high[corner] = _extent(block)
            for position in range(leaf * WIDTH, (leaf + 1) * WIDTH):
                ids[position] = numbers[position]
