"""Kernels that look for a denser point. Each node knows its highest density."""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, lowest_bit, scratch
from densepeak.runtime.lanes import WIDTH, largest, load, smallest, store, where
from densepeak.search.index import Neighbors, Standing
from densepeak.search.kdtree.tree import Tree, leaf_size
from densepeak.search.kdtree.walk import (
    WALK_GAPS,
    WALK_STATE,
    children_to_queries,
    descend,
    is_leaf,
    leaf_to_query,
    nearest_node,
    new_walk,
    next_node,
    queries_to_node,
)
from densepeak.search.space import Space


class Heights(NamedTuple):
    """Density by position, and its maximum by node."""

    density: Floats
    peak: Floats


class Regions(NamedTuple):
    """Labels by position, and their extremes by node."""

    labels: Ints
    lowest: Ints
    highest: Ints


@kernel
def nearest_denser(
    start: int,
    stop: int,
    tree: Tree,
    queries: Tree,
    space: Space,
    heights: Heights,
    standing: Standing,
    found: Neighbors,
) -> None:
    """The nearest denser point of each query. `standing` is by position."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    bound, best = scratch(WIDTH, np.float64), scratch(WIDTH, np.int32)
    density, peak, ids = flat(heights.density), flat(heights.peak), flat(tree.ids)
    level, place = flat(standing.density), flat(standing.place)
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        for lane in range(WIDTH):
            bound[lane], best[lane] = np.inf, -1
        reach, levels = np.inf, load(level, own * WIDTH)
        while True:
            node = nearest_node(walk, reach)
            if node < 0:
                break
            lanes = levels <= peak[node]
            if lanes:
                lanes &= queries_to_node(walk, node, space)[0] <= load(bound, 0)
            if not lanes:
                continue
            if not is_leaf(walk, node):
                first, least, _ = children_to_queries(walk, node, space)
                high_enough = load(peak, first) >= smallest(where(lanes, levels, np.inf))
                near = least <= largest(where(lanes, load(bound, 0), 0.0))
                descend(walk, first, high_enough & near, least)
                continue
            densities, numbers = load(density, node * WIDTH), load(ids, node * WIDTH)
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                query = own * WIDTH + lane
                reduced = leaf_to_query(walk, node, lane, space)
                if not (reduced <= bound[lane]) & (densities >= level[query]):
                    continue
                denser = (densities == level[query]) & (numbers < float(place[query]))
                reduced = where(denser | (densities > level[query]), reduced, np.inf)
                nearest = smallest(reduced)
                number = ids[node * WIDTH + lowest_bit(reduced == nearest)]
                better = (nearest < bound[lane]) | (
                    (nearest == bound[lane]) & (number < best[lane])
                )
                best[lane] = number if better else best[lane]
                bound[lane] = min(bound[lane], nearest)
            reach = largest(where(levels == levels, load(bound, 0), 0.0))
        for lane in range(leaf_size(queries, own)):
            query = flat(queries.ids)[own * WIDTH + lane]
            flat(found.ids)[query], flat(found.reduced)[query] = best[lane], bound[lane]


@kernel
def densest_across(
    start: int,
    stop: int,
    tree: Tree,
    space: Space,
    limit: float,
    heights: Heights,
    regions: Regions,
    found: Floats,
) -> None:
    """The highest density under another label, at reduced distances under `limit`."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    best = scratch(WIDTH, np.float64)
    labels, lowest, highest = flat(regions.labels), flat(regions.lowest), flat(regions.highest)
    for own in range(start, stop):
        walk = new_walk(tree, tree, own, state, gaps)
        store(best, 0, -np.inf)
        mine = load(labels, own * WIDTH)
        while True:
            node = next_node(walk)
            if node < 0:
                break
            lanes = (mine != float(lowest[node])) | (mine != float(highest[node]))
            lanes &= load(best, 0) < flat(heights.peak)[node]
            if lanes:
                lanes &= queries_to_node(walk, node, space)[0] < limit
            if lanes and not is_leaf(walk, node):
                first, least, _ = children_to_queries(walk, node, space)
                descend(walk, first, least < limit, least)
                continue
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                across = load(labels, node * WIDTH) != float(labels[own * WIDTH + lane])
                across &= leaf_to_query(walk, node, lane, space) < limit
                densities = where(across, load(heights.density, node * WIDTH), -np.inf)
                best[lane] = max(best[lane], largest(densities))
        for lane in range(leaf_size(tree, own)):
            flat(found)[flat(tree.ids)[own * WIDTH + lane]] = best[lane]
