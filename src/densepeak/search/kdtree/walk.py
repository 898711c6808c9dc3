"""The walk through a tree, which is made once for each leaf of queries.

A query kernel pulls nodes from it, and decides for each whether to go on to its children:

    walk = new_walk(...)
    while True:
        node = next_node(walk)
        if node < 0:
            break
        if not is_leaf(walk, node):
            first, least, _ = children_to_queries(walk, node, space)
            descend(walk, first, least < limit, least)
"""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import Pointer, flat, lowest_bit, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, load, smallest, store, where
from densepeak.search.kdtree.geometry import address, to_box, to_point
from densepeak.search.kdtree.tree import Tree
from densepeak.search.space import Space

# Give `new_walk` scratch of these sizes. Eight levels hold any tree.
WALK_STATE, WALK_GAPS = 1 + 2 * 8, 8 * WIDTH


class Walk(NamedTuple):
    """The search of one leaf of queries through a tree."""

    d: int
    n_leaves: int
    blocks: Pointer  # the arrays of the tree
    lows: Pointer
    highs: Pointer
    children: Pointer
    queries: Pointer  # their block
    low: Pointer  # the corners of their box
    high: Pointer
    state: Pointer  # the depth; then for each level its first node, and the mask of those to come
    gaps: Pointer  # for each level, the least reduced distance from its nodes to the queries' box


@inline
def new_walk(tree: Tree, queries: Tree, leaf: int, state: Pointer, gaps: Pointer) -> Walk:
    """A walk that begins at the root."""
    state[0], state[1], state[2] = 0, (len(tree.low) - 1) * WIDTH, 1
    store(gaps, 0, 0.0)
    n_leaves, d, _ = tree.blocks.shape
    blocks, lows, highs = flat(tree.blocks), flat(tree.low), flat(tree.high)
    block = address(flat(queries.blocks), d, leaf * WIDTH)
    low, high = address(flat(queries.low), d, leaf), address(flat(queries.high), d, leaf)
    return Walk(
        d, n_leaves, blocks, lows, highs, flat(tree.children), block, low, high, state, gaps
    )


@inline
def descend(walk: Walk, first: int, mask: int, gaps: Lanes) -> None:
    """Visit these of the nodes from `first` on, before any that are waiting."""
    depth = walk.state[0] = walk.state[0] + 1
    walk.state[2 * depth + 1], walk.state[2 * depth + 2] = first, mask
    store(walk.gaps, depth * WIDTH, gaps)


@inline
def next_node(walk: Walk) -> int:
    """The next node in the order of the tree, or -1."""
    state = walk.state
    while state[0] >= 0:
        level = shifted(state, 2 * state[0] + 1)
        mask = level[1]
        if mask:
            level[1] = mask & (mask - 1)
            return int(level[0] + lowest_bit(mask))
        state[0] -= 1
    return -1


@inline
def nearest_node(walk: Walk, reach: float) -> int:
    """The nearest of the siblings that are next, if at most `reach` from the queries; or -1."""
    state = walk.state
    while state[0] >= 0:
        level, gaps = shifted(state, 2 * state[0] + 1), load(walk.gaps, state[0] * WIDTH)
        mask = level[1] & (gaps <= reach)
        if mask:
            lane = lowest_bit(mask & (gaps == smallest(where(mask, gaps, np.inf))))
            level[1] = mask ^ (1 << lane)
            return int(level[0] + lane)
        state[0] -= 1
    return -1


@inline
def is_leaf(walk: Walk, node: int) -> bool:
    return node < walk.n_leaves


@inline
def children_to_queries(walk: Walk, node: int, space: Space) -> tuple[int, Lanes, Lanes]:
    """A node's first child, and the least and greatest from each child to the queries' box."""
    first = walk.children[node] * WIDTH
    lows, highs = address(walk.lows, walk.d, first), address(walk.highs, walk.d, first)
    least, greatest = to_box(lows, highs, walk.low, walk.high, walk.d, space)
    return first, least, greatest


@inline
def queries_to_node(walk: Walk, node: int, space: Space) -> tuple[Lanes, Lanes]:
    """The least and the greatest from each query to a node's box."""
    low, high = address(walk.lows, walk.d, node), address(walk.highs, walk.d, node)
    return to_box(walk.queries, walk.queries, low, high, walk.d, space)


@inline
def leaf_to_queries(walk: Walk, leaf: int, space: Space) -> tuple[Lanes, Lanes]:
    """The least and the greatest from each point of a leaf to the queries' box."""
    block = address(walk.blocks, walk.d, leaf * WIDTH)
    return to_box(block, block, walk.low, walk.high, walk.d, space)


@inline
def queries_to_point(walk: Walk, position: int, space: Space) -> Lanes:
    """From each query to one point."""
    return to_point(walk.queries, address(walk.blocks, walk.d, position), walk.d, space)


@inline
def leaf_to_query(walk: Walk, leaf: int, lane: int, space: Space) -> Lanes:
    """From each point of a leaf to one query."""
    block = address(walk.blocks, walk.d, leaf * WIDTH)
    return to_point(block, shifted(walk.queries, lane), walk.d, space)
