"""The kernel that finds the one nearest point of each query."""

import numpy as np

from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import count_bits, flat, lowest_bit, scratch
from densepeak.runtime.lanes import WIDTH, largest, load, minimum, smallest, store, where
from densepeak.search.index import Neighbors
from densepeak.search.kdtree.neighbors import nearest_leaf
from densepeak.search.kdtree.tree import Tree, leaf_size
from densepeak.search.kdtree.walk import (
    WALK_GAPS,
    WALK_STATE,
    leaf_to_queries,
    leaf_to_query,
    new_walk,
    queries_to_point,
)
from densepeak.search.space import Space


@kernel
def nearest_point(
    start: int, stop: int, tree: Tree, queries: Tree, space: Space, found: Neighbors
) -> None:
    """Each pair of leaves is gone through by its points or by its queries, whichever is cheaper."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    bound, best, ids = scratch(WIDTH, np.float64), scratch(WIDTH, np.float64), flat(tree.ids)
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        size = leaf_size(queries, own)
        store(bound, 0, where((1 << size) - 1, np.inf, -1.0))
        store(best, 0, np.inf)
        while True:
            bounds = load(bound, 0)
            leaf, lanes = nearest_leaf(walk, bounds, space)
            if leaf < 0:
                break
            points = -1
            if count_bits(lanes) > 8:
                points = leaf_to_queries(walk, leaf, space)[0] <= largest(where(lanes, bounds, 0.0))
            if count_bits(points) <= 3 * count_bits(lanes):
                numbers = load(best, 0)
                while points:
                    position = leaf * WIDTH + lowest_bit(points)
                    points &= points - 1
                    reduced, number = queries_to_point(walk, position, space), float(ids[position])
                    tied = where(reduced == bounds, minimum(numbers, number), numbers)
                    numbers, bounds = (
                        where(reduced < bounds, number, tied),
                        minimum(reduced, bounds),
                    )
                store(best, 0, numbers)
                store(bound, 0, bounds)
                continue
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                reduced = leaf_to_query(walk, leaf, lane, space)
                if reduced <= bound[lane]:
                    nearest = smallest(minimum(reduced, np.inf))
                    number = float(ids[leaf * WIDTH + lowest_bit(reduced == nearest)])
                    best[lane] = number if nearest < bound[lane] else min(number, best[lane])
                    bound[lane] = nearest
        for lane in range(size):
            query = flat(queries.ids)[own * WIDTH + lane]
            flat(found.ids)[query] = best[lane] if bound[lane] < np.inf else -1
            flat(found.reduced)[query] = bound[lane]
