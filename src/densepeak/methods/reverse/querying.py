"""Asking an index for lists that hold every N, whose lengths depend on weights and ties.

One query has the depth that suits most points. The others are asked again.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from densepeak.methods.cutoff import spread_marks
from densepeak.methods.lists import Lists, in_blocks, nearest_others, span, usable_neighbors
from densepeak.methods.reverse.graph import MAX_TIES, Graph, extents, graph_at
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.search.index import Index

_PILOTS = 16  # These many points are asked first, to learn how long the lists are,
_WORTH_PILOTS = 2**10  # if they stand for at least this many.
_BATCH = 2**19  # Entries in the answer to a batch of repeated queries.


class _Found(NamedTuple):
    """The whole N of some points, at the start of a row for each."""

    points: Ints
    counts: Ints
    limits: Floats
    ids: Ints
    distances: Floats


def build_graph(index: Index, weights: Floats, k: int) -> Graph:
    """The graph for one K, which is capped."""
    k = usable_neighbors(k, index, weights.sum())
    # One more point than K rows usually take shows whether the last is tied.
    typical = 1 if weights.max() == 1 else int(np.quantile(weights, 0.25))
    least = -(-k // typical) + 1
    depth = best_depth(pilot_depths(index, weights, k, least))
    return complete_graph(index, nearest_lists(index, depth), weights, k)


def pilot_depths(
    index: Index, weights: Floats, k: int, least: int, among: Ints | None = None
) -> Ints:
    """The depths, from `least` up, that a sample of the points needs: of all, or of `among`."""
    n = len(index if among is None else among)
    if n < _WORTH_PILOTS:
        return np.array([least])
    pilots = spread_marks(n, _PILOTS).astype(np.intp)
    answers = _ask_until_whole(index, weights, k, pilots if among is None else among[pilots], least)
    return np.maximum(np.concatenate([found.counts for found in answers]) + 1, least)


def best_depth(needs: Ints) -> int:
    """The depth with the least work, if asking a point again costs twice its need."""
    costs = needs + 2 * (needs * (needs > needs[:, None])).mean(axis=1)
    return int(needs[costs.argmin()])


def nearest_lists(index: Index, depth: int) -> Lists:
    """Up to `depth` neighbours of each point."""
    ids, distances = index.k_nearest(min(depth, len(index) - 1))

    def convert(rows: slice) -> None:
        distances[rows] = index.metric.distance(distances[rows])

    in_blocks(convert, distances.shape, index.workers)
    return Lists.of_rows(ids, distances)


def complete_graph(index: Index, lists: Lists, weights: Floats, k: int) -> Graph:
    """The graph for one K. It takes over the arrays of `nearest_lists`, and adds longer lists."""
    n, depth = len(index), len(lists.ids) // len(index)
    graph = graph_at(lists, weights, k, n, index.workers)
    short = np.flatnonzero(graph.lists.counts == depth)
    if depth >= _longest(index, k) or not len(short):
        return graph
    depth = best_depth(pilot_depths(index, weights, k, depth + 14, short))
    answers = list(_ask_until_whole(index, weights, k, short, depth))
    graph.lists.counts[short] = 0
    lists = _with_room(graph.lists, sum(found.ids.size for found in answers))
    starts, counts, ids, distances = lists
    end = len(ids)
    while answers:
        found = answers.pop()
        added = slice(end - found.ids.size, end)
        ids[added], distances[added], end = found.ids.ravel(), found.distances.ravel(), added.start
        starts[found.points] = end + np.arange(len(found.points)) * found.ids.shape[1]
        counts[found.points], graph.limits[found.points] = found.counts, found.limits
    return graph._replace(lists=lists, bounded=bool(counts.max() >= MAX_TIES))


def _with_room(lists: Lists, room: int) -> Lists:
    """The same lists with this many free entries at the end, in the same arrays if gaps allow."""
    if len(lists.ids) - lists.counts.sum() >= room:
        _close_gaps(lists, room)
        return lists
    ids, distances = np.pad(lists.ids, (0, room)), np.pad(lists.distances, (0, room))
    return lists._replace(ids=ids, distances=distances)


@kernel
def _close_gaps(lists: Lists, room: int) -> None:
    """Move as few of the last lists together as will free this many entries behind them."""
    point, taken = len(lists.starts) - 1, np.int64(lists.counts[-1])
    while len(lists.ids) - lists.starts[point] - taken < room:
        point -= 1
        taken += lists.counts[point]
    ids, distances, end = flat(lists.ids), flat(lists.distances), lists.starts[point]
    for i in range(point, len(lists.starts)):
        first, stop = span(lists, i)
        lists.starts[i] = end
        for entry in range(first, stop):
            ids[end], distances[end] = ids[entry], distances[entry]
            end += 1


def _longest(index: Index, k: int) -> int:
    """Every N is within a list this long."""
    return min(k + MAX_TIES + 1, len(index) - 1)


def _ask_until_whole(
    index: Index, weights: Floats, k: int, points: Ints, depth: int
) -> Iterator[_Found]:
    """Ask for ever longer lists, until the N of each point ends inside its own."""
    n, longest = len(index), _longest(index, k)
    while len(points):
        depth, left = min(depth, longest), []
        size = 1 + _BATCH // max(depth, index.points.shape[1] // 16)
        for batch in np.split(points, range(size, len(points), size)):
            ids, reduced = nearest_others(index, batch, depth)
            distances = index.metric.distance(reduced)
            lists = Lists.of_rows(ids, distances)
            counts, limits = extents(lists, weights[batch], weights, k, n, index.workers)
            whole = (counts < depth) | (depth == longest)
            kept = whole, slice(counts[whole].max(initial=0))
            yield _Found(batch[whole], counts[whole], limits[whole], ids[kept], distances[kept])
            left.append(batch[~whole])
        points, depth = np.concatenate(left), 3 * depth
