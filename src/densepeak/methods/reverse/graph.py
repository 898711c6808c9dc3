"""The K-nearest-neighbour graph of weighted points, with its ties.

N(x) holds the K nearest other rows, copies of x included, and every row tied with the last. It
reaches at least the nearest different row, unless the data is only a few heaps of copies. So it is
always the start of x's sorted list of neighbours, and one query serves every smaller K.
"""

from typing import NamedTuple

import numpy as np

from densepeak.methods.count import FEW_HEAPS
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index

TIE = 1 + 1e-9  # Distances within this ratio of each other are tied.
MAX_TIES = 256  # Tied points in N beyond the K-th row. Equidistant data would have n * n edges.
GRAIN = 512
_PILOTS = 32
_BATCH = 2**19  # Entries in the answer to a batch of repeated queries.


class Lists(NamedTuple):
    """The neighbours of each point, nearest first. Id -1 ends a list early."""

    starts: Ints  # int64: point i has the entries from starts[i] up to starts[i + 1]
    ids: Ints  # int32
    distances: Floats

    @classmethod
    def of_rows(cls, ids: Ints, distances: Floats) -> "Lists":
        """The lists that are the rows of two matrices."""
        return cls(np.arange(len(ids) + 1) * ids.shape[1], ids.ravel(), distances.ravel())


class Graph(NamedTuple):
    """N(i) is i's own copies and the first counts[i] entries of its list.

    An edge from i to j is mutual if it is no longer than limits[j].
    """

    k: int
    weights: Floats
    lists: Lists
    counts: Ints  # int32
    limits: Floats  # the radius of N(i), with the margin for ties
    bounded: bool  # whether MAX_TIES may have cut some N short


class _Tails(NamedTuple):
    """What some points' lists lack: `lengths` more entries for each, one list after another."""

    points: Ints
    lengths: Ints
    ids: Ints
    distances: Floats


def cap_neighbors(k: int, n_rows: float) -> int:
    """K is at most the number of other rows, and at least 1."""
    return max(1, min(k, int(n_rows) - 1))


def usable_neighbors(k: int, index: Index, n_rows: float) -> int:
    """K, capped also at what a sparse graph lists."""
    usable = index.usable_k()
    return cap_neighbors(min(k, usable) if usable < len(index) - 1 else k, n_rows)


def build_graph(index: Index, weights: Floats, k: int) -> Graph:
    """The graph for one K, which is capped."""
    k = usable_neighbors(k, index, weights.sum())
    # One more point than K rows usually take shows whether the last is tied.
    typical = 1 if weights.max() == 1 else int(np.quantile(weights, 0.25))
    return complete_graph(index, nearest_lists(index, -(-k // typical) + 1), weights, k)


def graph_at(lists: Lists, weights: Floats, k: int, n_points: int, workers: Workers) -> Graph:
    """The graph for one K, in data of `n_points` points.

    Where N(i) takes a whole list, a longer list might add to it.
    """
    counts, limits = _extents(lists, weights, weights, k, n_points, workers)
    return Graph(k, weights, lists, counts, limits, bool(counts.max() >= MAX_TIES))


def nearest_lists(index: Index, depth: int) -> Lists:
    """Up to `depth` neighbours of each point, in arrays that own their memory and so can grow."""
    depth = min(depth, len(index) - 1)
    ids, distances = index.k_nearest(depth)
    ids = np.require(ids, requirements=["C", "O"])
    distances = np.require(distances, requirements=["C", "O"])
    for part in ids, distances:
        part.resize(part.size, refcheck=False)
    size = 2**15

    def convert(start: int, stop: int) -> None:
        for first in range(start, stop, size):
            block = distances[first : first + size]
            block[:] = index.metric.distance(block)

    index.workers.run(convert, len(distances), grain=size)
    return Lists(np.arange(len(index) + 1) * depth, ids, distances)


def complete_graph(index: Index, lists: Lists, weights: Floats, k: int) -> Graph:
    """The graph for one K, from `nearest_lists`. Lists that end inside N grow in place."""
    n, depth, workers = len(index), int(lists.starts[1]), index.workers
    graph = graph_at(lists, weights, k, n, workers)
    short = np.flatnonzero(graph.counts == depth)
    if depth == n - 1 or not len(short):
        return graph
    del graph
    tails = _find_tails(index, weights, k, short, depth)
    lengths = np.full(n, depth)
    for tail in tails:
        lengths[tail.points] += tail.lengths
    np.cumsum(lengths, out=lists.starts[1:])
    for part in lists.ids, lists.distances:
        part.resize(lists.starts[-1], refcheck=False)
    _spread_out(lists, depth)
    while tails:
        _append(lists, depth, tails.pop())
    return graph_at(lists, weights, k, n, workers)


def _find_tails(index: Index, weights: Floats, k: int, short: Ints, depth: int) -> list[_Tails]:
    """Ask again for these points, with ever longer lists, until each N ends inside its list."""
    longest = min(k + MAX_TIES + 1, len(index) - 1)  # Every N ends inside a list this long.
    tails, asked = [], min(depth + 14, longest)

    def ask(points: Ints) -> tuple[_Tails, Ints]:
        ids, reduced = index.k_nearest(asked + 1, index.points[points])
        lists = _without_self(points, ids, index.metric.distance(reduced))
        counts, _ = _extents(lists, weights[points], weights, k, len(index), index.workers)
        done = (counts < asked) | (asked == longest)
        lengths = np.where(done, np.maximum(counts - depth, 0), 0)
        return _Tails(points, lengths, *_middles(lists, depth, lengths)), points[~done]

    if len(short) > 16 * _PILOTS:  # Pass over the lengths that would be too short for most.
        pilots = short[:: len(short) // _PILOTS]
        while 2 * len(ask(pilots)[1]) > len(pilots):
            asked = min(asked + asked // 2, longest)
    while len(short):
        size = 1 + _BATCH // max(asked, index.points.shape[1] // 16)
        answers = [ask(short[start : start + size]) for start in range(0, len(short), size)]
        tails += [found for found, _ in answers]
        short, asked = np.concatenate([left for _, left in answers]), min(3 * asked, longest)
    return tails


def _extents(
    lists: Lists, own: Floats, weights: Floats, k: int, n_points: int, workers: Workers
) -> tuple[Ints, Floats]:
    """The counts and limits of lists whose owners have the weights `own`."""
    counts, limits = np.empty(len(own), np.int32), np.empty(len(own))
    switches = n_points <= FEW_HEAPS, bool(weights.max() == 1)
    workers.run(_measure, len(own), lists, own, weights, k, *switches, counts, limits, grain=GRAIN)
    return counts, limits


@kernel
def _measure(
    start: int,
    stop: int,
    lists: Lists,
    own: Floats,
    weights: Floats,
    k: int,
    few_heaps: bool,
    unweighted: bool,
    counts: Ints,
    limits: Floats,
) -> None:
    starts, ids, distances = flat(lists.starts), flat(lists.ids), flat(lists.distances)
    for i in range(start, stop):
        first, end = starts[i], starts[i + 1]
        entry, missing = first, k - (flat(own)[i] - 1)
        if unweighted and first + k <= end and ids[first + k - 1] >= 0:
            entry, missing = first + k, 0.0
        while missing > 0 and entry < end and ids[entry] >= 0:
            missing -= flat(weights)[ids[entry]]
            entry += 1
        end = min(end, entry + MAX_TIES)
        radius = distances[entry - 1] if entry > first else 0.0
        while radius == 0 and not few_heaps and entry < end and ids[entry] >= 0:
            radius = distances[entry]
            entry += 1
        while entry < end and distances[entry] <= radius * TIE and ids[entry] >= 0:
            entry += 1
        flat(counts)[i], flat(limits)[i] = entry - first, radius * TIE


def _without_self(points: Ints, ids: Ints, distances: Floats) -> Lists:
    """Drop each point from its own list or, if it is not there, the last entry."""
    others = ids != points[:, None]
    others[others.all(axis=1), -1] = False
    shape = len(points), ids.shape[1] - 1
    return Lists.of_rows(ids[others].reshape(shape), distances[others].reshape(shape))


def _middles(lists: Lists, depth: int, lengths: Ints) -> tuple[Ints, Floats]:
    """The `lengths` entries of each list that follow its first `depth`."""
    shifts = lists.starts[:-1] + depth - (np.cumsum(lengths) - lengths)
    entries = np.repeat(shifts, lengths) + np.arange(lengths.sum())
    return lists.ids[entries], lists.distances[entries]


@kernel
def _spread_out(lists: Lists, depth: int) -> None:
    """Move lists of `depth` entries, which stand side by side, to their starts."""
    ids, distances = flat(lists.ids), flat(lists.distances)
    for i in range(len(lists.starts) - 2, -1, -1):
        old, new = i * depth, lists.starts[i]
        if new == old:
            return
        for step in range(depth - 1, -1, -1):
            ids[new + step], distances[new + step] = ids[old + step], distances[old + step]


@kernel
def _append(lists: Lists, depth: int, tails: _Tails) -> None:
    source = 0
    for i in range(len(tails.points)):
        first = lists.starts[tails.points[i]] + depth
        for entry in range(first, first + tails.lengths[i]):
            lists.ids[entry], lists.distances[entry] = tails.ids[source], tails.distances[source]
            source += 1
