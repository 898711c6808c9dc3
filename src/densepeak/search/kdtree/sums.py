"""Kernels that add up what lies within a radius of each query."""

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, count_bits, flat, lowest_bit, scratch
from densepeak.runtime.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    load,
    multiply_add,
    store,
    total,
    where,
)
from densepeak.search.gaussian import LIGHT, Gaussian, add_heavy, carry, gaussian_terms
from densepeak.search.histogram import Histogram, count_below, count_between
from densepeak.search.kdtree.tree import Tree
from densepeak.search.kdtree.walk import (
    WALK_GAPS,
    WALK_STATE,
    Walk,
    children_to_queries,
    descend,
    is_leaf,
    leaf_to_queries,
    leaf_to_query,
    new_walk,
    next_node,
    queries_to_node,
    queries_to_point,
)


@inline
def next_leaf(
    walk: Walk, inner: float, outer: float, node_weights: Pointer, period: Floats | None
) -> tuple[int, float]:
    """The next leaf that may be nearer than `outer` to a query, or -1.

    Nodes that are nearer than `inner` to all the queries are not opened: their weight is returned.
    """
    enclosed = 0.0
    while True:
        node = next_node(walk)
        if is_leaf(walk, node):
            return node, enclosed
        first, least, greatest = children_to_queries(walk, node, period)
        inside = greatest < inner
        if inside:
            enclosed += total(where(inside, load(node_weights, first), 0.0))
        descend(walk, first, (least < outer) & ~inside, least)


@inline
def _write(sums: Floats, queries: Tree, leaf: int, values: Lanes) -> None:
    lanes = scratch(WIDTH, np.float64)
    store(lanes, 0, values)
    for lane in range(min(WIDTH, len(sums) - leaf * WIDTH)):
        flat(sums)[flat(queries.ids)[leaf * WIDTH + lane]] = lanes[lane]


@kernel
def count_within(
    start: int,
    stop: int,
    tree: Tree,
    queries: Tree,
    period: Floats | None,
    limit: float,
    weights: Floats,
    node_weights: Floats,
    left_out: float,
    sums: Floats,
) -> None:
    """The weight at reduced distances under `limit`."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    counts, weight, node_weight = scratch(WIDTH, np.float64), flat(weights), flat(node_weights)
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        store(counts, 0, 0.0)
        counted, shared = broadcast(0.0), -left_out
        while True:
            leaf, enclosed = next_leaf(walk, limit, limit, node_weight, period)
            shared += enclosed
            if leaf < 0:
                break
            # The queries, and then the points, that the other side's box leaves undecided
            least, greatest = queries_to_node(walk, leaf, period)
            covered = greatest < limit
            lanes = (least < limit) & ~covered
            points = inside = 0
            if count_bits(lanes) > 3:
                least, greatest = leaf_to_queries(walk, leaf, period)
                inside = greatest < limit
                points = (least < limit) & ~inside
            if count_bits(lanes) > 3 and count_bits(points) <= count_bits(lanes):
                if inside:
                    shared += total(where(inside, load(weight, leaf * WIDTH), 0.0))
                while points:
                    position = leaf * WIDTH + lowest_bit(points)
                    points &= points - 1
                    near = queries_to_point(walk, position, period) < limit
                    counted = where(near, counted + weight[position], counted)
                continue
            counted = where(covered, counted + node_weight[leaf], counted)
            # Empty lanes weigh 0 and are never near.
            unweighted = not load(weight, leaf * WIDTH) > 1.0
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                near = leaf_to_query(walk, leaf, lane, period) < limit
                if unweighted:
                    counts[lane] += count_bits(near)
                else:
                    counts[lane] += total(where(near, load(weight, leaf * WIDTH), 0.0))
        _write(sums, queries, own, counted + load(counts, 0) + shared)


@kernel
def sum_gaussian(
    start: int,
    stop: int,
    tree: Tree,
    queries: Tree,
    period: Floats | None,
    gaussian: Gaussian,
    weights: Floats,
    node_weights: Floats,
    left_out: float,
    sums: Floats,
) -> None:
    """The sum of the weighted Gaussian terms."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    weight = flat(weights)
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        whole, fraction = broadcast(-left_out), broadcast(0.0)
        while True:
            leaf = next_leaf(walk, 0.0, gaussian.limit, flat(node_weights), period)[0]
            if leaf < 0:
                break
            points = leaf_to_queries(walk, leaf, period)[0] < gaussian.limit
            while points:
                position = leaf * WIDTH + lowest_bit(points)
                points &= points - 1
                reduced = queries_to_point(walk, position, period)
                if not reduced < gaussian.limit:
                    continue
                terms = gaussian_terms(gaussian, reduced)
                if weight[position] <= LIGHT:
                    fraction = multiply_add(terms, weight[position], fraction)
                else:
                    whole, fraction = add_heavy(whole, fraction, terms, weight[position])
            whole, fraction = carry(whole, fraction)
        _write(sums, queries, own, whole + fraction)


@kernel
def count_pairs(
    start: int,
    stop: int,
    histogram: Histogram,
    tree: Tree,
    queries: Tree,
    period: Floats | None,
    weights: Floats,
    node_weights: Floats,
    query_weights: Floats,
) -> None:
    """Add the pairs of these leaves of queries to a histogram."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    distances, below = scratch(WIDTH, np.float64), scratch(WIDTH, np.float64)
    weight, node_weight = flat(weights), flat(node_weights)
    low, high = histogram.low, histogram.high
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        store(below, 0, 0.0)
        shared = 0.0
        while True:
            leaf, enclosed = next_leaf(walk, low, high, node_weight, period)
            shared += enclosed
            if leaf < 0:
                break
            lanes = queries_to_node(walk, leaf, period)[0] < high
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                reduced = leaf_to_query(walk, leaf, lane, period)
                below[lane] += total(where(reduced < low, load(weight, leaf * WIDTH), 0.0))
                between = (reduced >= low) & (reduced < high)
                store(distances, 0, reduced)
                while between:
                    point = lowest_bit(between)
                    between &= between - 1
                    pair = flat(query_weights)[own * WIDTH + lane], weight[leaf * WIDTH + point]
                    count_between(histogram, distances[point], pair[0], pair[1])
        for lane in range(WIDTH):
            count_below(histogram, flat(query_weights)[own * WIDTH + lane], below[lane] + shared)
