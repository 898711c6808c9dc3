"""Kernels that add up what lies within a radius of each query."""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, count_bits, flat, lowest_bit, scratch, shifted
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
from densepeak.runtime.locks import acquire, release
from densepeak.search.gaussian import LIGHT, Gaussian, add_heavy, carry, gaussian_terms
from densepeak.search.histogram import Histogram, count_below, count_between
from densepeak.search.kdtree.geometry import address, to_point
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
from densepeak.search.space import Space

_BLOCK = WIDTH * WIDTH  # all the pairs of two leaves


@inline
def next_leaf(
    walk: Walk,
    inner: float,
    outer: float,
    node_weights: Pointer,
    earliest: int,
    space: Space,
) -> tuple[int, float]:
    """The next leaf from `earliest` on that may be nearer than `outer` to a query, or -1.

    Nodes that are nearer than `inner` to all the queries are not opened: their weight is returned.
    """
    enclosed = 0.0
    while True:
        node = next_node(walk)
        if is_leaf(walk, node):
            return node, enclosed
        first, least, greatest = children_to_queries(walk, node, space)
        inside = greatest < inner
        if inside:
            enclosed += total(where(inside, load(node_weights, first), 0.0))
        visit = (least < outer) & ~inside
        if first < earliest:
            visit &= -1 << min(earliest - first, WIDTH)
        descend(walk, first, visit, least)


class Weights(NamedTuple):
    by_position: Floats
    by_node: Floats


class Sums(NamedTuple):
    """The queries' sums by position. Any thread adds to any leaf's, holding that leaf's lock."""

    whole: Floats
    fraction: Floats
    locks: Ints


@inline
def _add(sums: Sums, leaf: int, whole: Lanes, fraction: Lanes | None) -> None:
    at = leaf * WIDTH
    acquire(sums.locks, leaf)
    whole = whole + load(sums.whole, at)
    if fraction is not None:
        whole, rest = carry(whole, fraction + load(sums.fraction, at))
        store(sums.fraction, at, rest)
    store(sums.whole, at, whole)
    release(sums.locks, leaf)


@kernel
def count_within(
    start: int,
    stop: int,
    tree: Tree,
    queries: Tree,
    space: Space,
    limit: float,
    weights: Weights,
    mutual: bool,
    sums: Sums,
) -> None:
    """The weight at reduced distances under `limit`.

    If `mutual`, the queries are the points, and each pair of leaves is taken once for both.
    """
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    mine, theirs = scratch(WIDTH, np.float64), scratch(WIDTH, np.float64)
    weight, node_weight = flat(weights.by_position), flat(weights.by_node)
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        own_weight = shifted(weight, own * WIDTH if mutual else 0)
        store(mine, 0, 0.0)
        shared = 0.0
        while True:
            leaf, enclosed = next_leaf(walk, limit, limit, node_weight, own if mutual else 0, space)
            shared += enclosed
            if leaf < 0:
                break
            # Go through the side with fewer points that the other's box leaves undecided.
            one, other = walk.queries, address(walk.blocks, walk.d, leaf * WIDTH)
            one_weight, other_weight = own_weight, shifted(weight, leaf * WIDTH)
            one_sums, other_sums = mine, theirs
            least, greatest = queries_to_node(walk, leaf, space)
            covered = greatest < limit
            undecided = (least < limit) & ~covered
            if not undecided | covered:
                continue
            if count_bits(undecided) > 3:
                least, greatest = leaf_to_queries(walk, leaf, space)
                inside = greatest < limit
                if count_bits((least < limit) & ~inside) < count_bits(undecided):
                    covered, undecided = inside, (least < limit) & ~inside
                    one, one_weight, one_sums, other, other_weight, other_sums = (
                        other, other_weight, other_sums, one, one_weight, one_sums
                    )  # fmt: skip
            store(theirs, 0, 0.0)
            counted, other_weights = load(other_sums, 0), load(other_weight, 0)
            if covered:
                counted = counted + total(where(covered, load(one_weight, 0), 0.0))
                store(one_sums, 0, load(one_sums, 0) + where(covered, total(other_weights), 0.0))
            unweighted = not other_weights > 1.0  # An empty lane weighs 0, and is never near.
            while undecided:
                lane = lowest_bit(undecided)
                undecided &= undecided - 1
                near = to_point(other, shifted(one, lane), walk.d, space) < limit
                counted = where(near, counted + one_weight[lane], counted)
                if unweighted:
                    one_sums[lane] += count_bits(near)
                else:
                    one_sums[lane] += total(where(near, other_weights, 0.0))
            store(other_sums, 0, counted)
            if mutual and leaf != own and load(theirs, 0) > 0.0:
                _add(sums, leaf, load(theirs, 0), None)
        _add(sums, own, load(mine, 0) + shared, None)


@kernel
def sum_gaussian(
    start: int,
    stop: int,
    tree: Tree,
    queries: Tree,
    space: Space,
    gaussian: Gaussian,
    weights: Weights,
    mutual: bool,
    sums: Sums,
) -> None:
    """The sum of the weighted Gaussian terms. `mutual` needs weights that are all light."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    theirs, near = scratch(WIDTH, np.float64), scratch(WIDTH, np.int64)
    rows = scratch(_BLOCK, np.float64)
    weight, node_weight = flat(weights.by_position), flat(weights.by_node)
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        whole, fraction = broadcast(0.0), broadcast(0.0)
        while True:
            leaf, _ = next_leaf(walk, 0.0, gaussian.limit, node_weight, own if mutual else 0, space)
            if leaf < 0:
                break
            points = leaf_to_queries(walk, leaf, space)[0] < gaussian.limit
            # Three short loops: in one long one, the processor would wait for each result in turn.
            count = 0
            while points:
                lane = near[count] = lowest_bit(points)
                points &= points - 1
                reduced = queries_to_point(walk, leaf * WIDTH + lane, space)
                store(rows, count * WIDTH, reduced)
                count += (reduced < gaussian.limit) != 0
            for i in range(count):
                terms = gaussian_terms(gaussian, load(rows, i * WIDTH))
                store(rows, i * WIDTH, terms)
                copies = weight[leaf * WIDTH + near[i]]
                if copies <= LIGHT:
                    fraction = multiply_add(terms, copies, fraction)
                else:
                    whole, fraction = add_heavy(whole, fraction, terms, copies)
            whole, fraction = carry(whole, fraction)
            if mutual and leaf != own and count:
                store(theirs, 0, 0.0)
                for i in range(count):
                    theirs[near[i]] = total(load(rows, i * WIDTH) * load(weight, own * WIDTH))
                _add(sums, leaf, broadcast(0.0), load(theirs, 0))
        _add(sums, own, whole, fraction)


@kernel
def collect_sums(
    start: int, stop: int, ids: Ints, sums: Sums, left_out: float, out: Floats
) -> None:
    """Round the sums, in the order of the queries."""
    for position in range(start, stop):
        fraction = flat(sums.fraction)[position] if len(sums.fraction) else 0.0
        flat(out)[flat(ids)[position]] = (flat(sums.whole)[position] - left_out) + fraction


@kernel
def count_pairs(
    start: int,
    stop: int,
    histogram: Histogram,
    tree: Tree,
    queries: Tree,
    space: Space,
    weights: Weights,
    query_weights: Floats,
) -> None:
    """Add the pairs of these leaves of queries to a histogram."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    distances, below = scratch(WIDTH, np.float64), scratch(WIDTH, np.float64)
    weight, node_weight = flat(weights.by_position), flat(weights.by_node)
    low, high = histogram.low, histogram.high
    for own in range(start, stop):
        walk = new_walk(tree, queries, own, state, gaps)
        store(below, 0, 0.0)
        shared = 0.0
        while True:
            leaf, enclosed = next_leaf(walk, low, high, node_weight, 0, space)
            shared += enclosed
            if leaf < 0:
                break
            lanes = queries_to_node(walk, leaf, space)[0] < high
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                reduced = leaf_to_query(walk, leaf, lane, space)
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
