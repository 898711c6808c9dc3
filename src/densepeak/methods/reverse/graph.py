"""The K-nearest-neighbour graph of weighted points, with its ties.

N(x) holds the K nearest other rows, copies of x included, and every row tied with the last. It
reaches at least the nearest different row, unless the data is only a few heaps of copies. So it is
always the start of x's sorted list of neighbours, and one query serves every smaller K.
"""

from typing import NamedTuple

import numpy as np

from densepeak.methods.count import FEW_HEAPS
from densepeak.methods.lists import TIE, Lists, grain, span
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers

MAX_TIES = 256  # Tied points in N beyond the K-th row. Equidistant data would have n * n edges.


class Graph(NamedTuple):
    """N(i) is i's own copies and its list.

    An edge from i to j is mutual if it is no longer than limits[j].
    """

    k: int
    weights: Floats
    lists: Lists
    limits: Floats  # the radius of N(i), with the margin for ties
    bounded: bool  # whether MAX_TIES may have cut some N short


def graph_at(lists: Lists, weights: Floats, k: int, n_points: int, workers: Workers) -> Graph:
    """The graph for one K, in data of `n_points` points.

    Where N(i) takes a whole list, a longer list might add to it.
    """
    counts, limits = extents(lists, weights, weights, k, n_points, workers)
    return Graph(k, weights, lists._replace(counts=counts), limits, bool(counts.max() >= MAX_TIES))


def extents(
    lists: Lists, own: Floats, weights: Floats, k: int, n_points: int, workers: Workers
) -> tuple[Ints, Floats]:
    """The counts and limits of N, in lists whose owners have the weights `own`."""
    n = len(own)
    counts, limits = np.empty(n, np.int32), np.empty(n)
    switches = n_points <= FEW_HEAPS, bool(weights.max() == 1)
    workers.run(_measure, n, lists, own, weights, k, *switches, counts, limits, grain=grain(n))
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
    ids, distances = flat(lists.ids), flat(lists.distances)
    for i in range(start, stop):
        first, end = span(lists, i)
        entry, missing = first, k - (flat(own)[i] - 1)
        if unweighted:
            entry, missing = min(first + k, end), 0.0
        while missing > 0 and entry < end:
            missing -= flat(weights)[ids[entry]]
            entry += 1
        end = min(end, entry + MAX_TIES)
        radius = distances[entry - 1] if entry > first else 0.0
        while radius == 0 and not few_heaps and entry < end:
            radius = distances[entry]
            entry += 1
        while entry < end and distances[entry] <= radius * TIE:
            entry += 1
        flat(counts)[i], flat(limits)[i] = entry - first, radius * TIE
