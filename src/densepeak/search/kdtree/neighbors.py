"""The kernel that finds the k nearest points of each query.

The nearest leaves go through a contest, which serves all the queries of a leaf at once. Beyond
them few points are near enough, and those are inserted one by one, as all are for a lone query.
"""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import aligned_empty
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, largest, load, minimum, store, where
from densepeak.search.index import MAX_POINTS, Neighbors
from densepeak.search.kdtree.contest import (
    Contest,
    close_contest,
    log_point,
    new_contest,
    open_contest,
    rank_points,
)
from densepeak.search.kdtree.tree import Tree, leaf_size
from densepeak.search.kdtree.walk import (
    WALK_GAPS,
    WALK_STATE,
    Walk,
    children_to_queries,
    descend,
    is_leaf,
    leaf_to_queries,
    leaf_to_query,
    nearest_node,
    new_walk,
    queries_to_node,
    queries_to_point,
)
from densepeak.search.shortlist import CHUNK, insert
from densepeak.search.space import Space


class Room(NamedTuple):
    """One thread's contest, and its shortlist for each lane."""

    contest: Contest
    lists: Neighbors


def new_room(k: int) -> Room:
    distances = aligned_empty(WIDTH, CHUNK + k + -k % CHUNK)
    distances[:, :CHUNK] = -1
    return Room(new_contest(k), Neighbors(np.zeros(distances.shape, np.int32), distances))


@inline
def nearest_leaf(walk: Walk, bounds: Lanes, space: Space) -> tuple[int, int]:
    """The next leaf, or -1, and the queries whose bounds reach it."""
    reach = largest(bounds)
    while True:
        node = nearest_node(walk, reach)
        if node < 0:
            return node, 0
        lanes = queries_to_node(walk, node, space)[0] <= bounds
        if lanes:
            if is_leaf(walk, node):
                return node, lanes
            first, least, _ = children_to_queries(walk, node, space)
            descend(walk, first, least <= largest(where(lanes, bounds, 0.0)), least)


@inline
def _hold_contest(
    walk: Walk, contest: Contest, ids: Pointer, own: int, bounds: Lanes, space: Space
) -> int:
    """Go through leaves until the log could be full. Returns how many points it holds."""
    open_contest(contest)
    logged = tried = 0
    while tried <= len(contest.ids) - WIDTH:
        leaf, lanes = nearest_leaf(walk, bounds, space)
        if leaf < 0:
            break
        points = leaf_to_queries(walk, leaf, space)[0] <= largest(where(lanes, bounds, 0.0))
        waiting = 0
        while points:
            point = lowest_bit(points)
            points &= points - 1
            reduced = queries_to_point(walk, leaf * WIDTH + point, space)
            if leaf == own:
                reduced = where(1 << point, np.nan, reduced)
            log_point(contest, logged + waiting, waiting, ids[leaf * WIDTH + point], reduced)
            waiting += (reduced <= bounds) != 0
            tried += 1
        logged += waiting
        bounds = minimum(rank_points(contest, waiting), bounds)
    return logged


@kernel
def k_nearest(
    start: int,
    stop: int,
    room: Room,
    tree: Tree,
    queries: Tree,
    space: Space,
    among_themselves: bool,
    found: Neighbors,
) -> None:
    """Fill in the queries' rows of `found`."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    bound, distances = scratch(WIDTH, np.float64), scratch(WIDTH, np.float64)
    k, stride, ids = found.ids.shape[1], room.lists.ids.shape[1], flat(tree.ids)
    all_nearest, all_numbers = shifted(room.lists.reduced, CHUNK), shifted(room.lists.ids, CHUNK)
    contest = room.contest
    for asking in range(start, stop):
        walk = new_walk(tree, queries, asking, state, gaps)
        size, own = leaf_size(queries, asking), asking if among_themselves else -1
        store(bound, 0, where((1 << size) - 1, np.inf, -1.0))
        logged = _hold_contest(walk, contest, ids, own, load(bound, 0), space) if size > 1 else 0
        for lane in range(size):
            nearest, numbers = (
                shifted(all_nearest, lane * stride),
                shifted(all_numbers, lane * stride),
            )
            for i in range(k if logged else 0, stride - CHUNK):
                nearest[i], numbers[i] = np.inf, MAX_POINTS
            if logged:
                close_contest(contest, logged, lane, nearest, numbers, stride - CHUNK)
            bound[lane] = nearest[k - 1]

        while True:
            leaf, lanes = nearest_leaf(walk, load(bound, 0), space)
            if leaf < 0:
                break
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                reduced = leaf_to_query(walk, leaf, lane, space)
                hits = reduced <= bound[lane]
                if not hits:
                    continue
                if leaf == own:
                    hits &= ~(1 << lane)
                store(distances, 0, reduced)
                nearest = shifted(all_nearest, lane * stride)
                numbers = shifted(all_numbers, lane * stride)
                tied = reduced == bound[lane]
                if tied:  # Of many ties, most lose to the last of the list.
                    hits &= ~(tied & (load(ids, leaf * WIDTH) > float(numbers[k - 1])))
                while hits:
                    point = lowest_bit(hits)
                    hits &= hits - 1
                    number = ids[leaf * WIDTH + point]
                    insert(nearest, numbers, stride - CHUNK, distances[point], number)
                bound[lane] = nearest[k - 1]

        for lane in range(size):
            row = flat(queries.ids)[asking * WIDTH + lane] * k
            for i in range(k):
                flat(found.ids)[row + i] = all_numbers[lane * stride + i]
                flat(found.reduced)[row + i] = all_nearest[lane * stride + i]
