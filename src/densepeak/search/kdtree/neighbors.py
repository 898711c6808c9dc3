"""The kernel that finds the k nearest points of each query."""

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, largest, load, store, where
from densepeak.search.index import Neighbors
from densepeak.search.kdtree.tree import Tree
from densepeak.search.kdtree.walk import (
    WALK_GAPS,
    WALK_STATE,
    children_to_queries,
    descend,
    is_leaf,
    leaf_to_query,
    nearest_node,
    new_walk,
    queries_to_node,
)
from densepeak.search.shortlist import CHUNK, insert


@kernel
def k_nearest(
    start: int,
    stop: int,
    lists: Neighbors,
    tree: Tree,
    queries: Tree,
    period: Floats | None,
    among_themselves: bool,
    found: Neighbors,
) -> None:
    """Fill in the queries' rows of `found`. `lists` has a shortlist for each lane."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    bound, distances = scratch(WIDTH, np.float64), scratch(WIDTH, np.float64)
    (n, k), stride, ids = found.ids.shape, lists.ids.shape[1], flat(tree.ids)
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        size = min(WIDTH, n - own * WIDTH)
        for lane in range(WIDTH):
            bound[lane] = np.inf if lane < size else -1.0
            for i in range(lane * stride + CHUNK, (lane + 1) * stride):
                flat(lists.reduced)[i], flat(lists.ids)[i] = np.inf, -1
        reach = np.inf
        while True:
            node = nearest_node(walk, reach)
            if node < 0:
                break
            lanes = queries_to_node(walk, node, period)[0] <= load(bound, 0)
            if not lanes:
                continue
            if not is_leaf(walk, node):
                first, least, _ = children_to_queries(walk, node, period)
                descend(walk, first, least <= largest(where(lanes, load(bound, 0), 0.0)), least)
                continue
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                reduced = leaf_to_query(walk, node, lane, period)
                hits = reduced <= bound[lane]
                if not hits:
                    continue
                if among_themselves and node == own:
                    hits &= ~(1 << lane)
                store(distances, 0, reduced)
                nearest = shifted(lists.reduced, lane * stride + CHUNK)
                numbers = shifted(lists.ids, lane * stride + CHUNK)
                while hits:
                    point = lowest_bit(hits)
                    hits &= hits - 1
                    number = ids[node * WIDTH + point]
                    insert(nearest, numbers, stride - CHUNK, distances[point], number)
                bound[lane] = nearest[k - 1]
            reach = largest(load(bound, 0))
        for lane in range(size):
            row = flat(queries.ids)[own * WIDTH + lane] * k
            for i in range(k):
                flat(found.ids)[row + i] = flat(lists.ids)[lane * stride + CHUNK + i]
                flat(found.reduced)[row + i] = flat(lists.reduced)[lane * stride + CHUNK + i]
