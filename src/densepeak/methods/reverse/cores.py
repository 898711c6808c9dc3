"""Which points are cores. Each count is of rows: it adds weights, and a point's own copies."""

import numpy as np

from densepeak.methods.lists import AHEAD, fetch, grain, span
from densepeak.methods.reverse.graph import Graph
from densepeak.runtime.arrays import Bools, Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers

_MOST_TALLIES = 4  # Each thread that counts reverse neighbours needs a number for every point.


def dense_points(graph: Graph, workers: Workers) -> Bools:
    """|R(x)| >= K: the cores of RNN-DBSCAN and RECORD."""
    n = len(graph.weights)
    few = workers._replace(threads=min(workers.threads, _MOST_TALLIES))
    reverse, *others = few.gather(_count_reverse, n, lambda: np.zeros(n), graph, grain=grain(n))
    for other in others:
        reverse += other
    reverse += graph.weights
    dense: Bools = reverse > graph.k
    if graph.bounded:
        # R holds the influence space, also where a bound on ties has left edges out.
        dense |= _has_influence(graph, ~dense, graph.k, workers)
    return dense


def dense_and_mutual_points(graph: Graph, workers: Workers) -> Bools:
    """|R(x)| >= K and IS(x) is not empty: the cores of KRDBSCAN."""
    return _has_influence(graph, dense_points(graph, workers), 1, workers)


def influential_points(graph: Graph, workers: Workers) -> Bools:
    """|IS(x)| > 2K/3: the cores of IS-DBSCAN."""
    everywhere = np.ones(len(graph.weights), np.bool_)
    return _has_influence(graph, everywhere, 2 * graph.k // 3 + 1, workers)


def _has_influence(graph: Graph, candidates: Bools, least: int, workers: Workers) -> Bools:
    """Keep the candidates that have at least this many rows in their influence space."""
    n = len(candidates)
    workers.run(_keep_influential, n, graph, least, candidates, grain=grain(n))
    return candidates


@kernel
def _count_reverse(start: int, stop: int, tally: Floats, graph: Graph) -> None:
    ids, reverse = flat(graph.lists.ids), flat(tally)
    for i in range(start, stop):
        weight = flat(graph.weights)[i]
        for entry in range(*span(graph.lists, i)):
            reverse[ids[entry]] += weight


@kernel
def _keep_influential(start: int, stop: int, graph: Graph, least: int, candidates: Bools) -> None:
    ids, distances = flat(graph.lists.ids), flat(graph.lists.distances)
    weights, limits = flat(graph.weights), flat(graph.limits)
    for i in range(start, stop):
        ahead = min(i + AHEAD, stop - 1)
        fetch(graph.lists, ahead, candidates[ahead])
        if not candidates[i]:
            continue
        mutual = weights[i] - 1
        for entry in range(*span(graph.lists, i)):
            if mutual >= least:
                break
            mutual += weights[ids[entry]] * (distances[entry] <= limits[ids[entry]])
        candidates[i] = mutual >= least
