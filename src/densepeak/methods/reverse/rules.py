"""Four methods as rules on one graph: who is a core, which cores join, and who attaches where.

N(x) is x's neighbourhood, R(x) the rows that have x in their N, and the influence space IS(x)
their intersection.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from densepeak.methods.reverse.borders import (
    attach_majority,
    attach_mutual,
    attach_reverse,
    attach_within,
    longest_edges,
    widen,
)
from densepeak.methods.reverse.cores import (
    dense_and_mutual_points,
    dense_points,
    influential_points,
)
from densepeak.methods.reverse.graph import Graph
from densepeak.methods.reverse.joining import (
    mutual_components,
    relabel,
    strong_components,
    weak_components,
)
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.workers import Workers


class Clustering(NamedTuple):
    """The labels of the points, -1 for noise, and the same for the cores alone."""

    labels: Ints
    cores: Ints


Rule: TypeAlias = Callable[[Graph, Workers], Clustering]


def krdbscan(graph: Graph, workers: Workers, min_size: int | None, reach: float) -> Clustering:
    """KRDBSCAN (Liu and Zhang). The paper has min_size 1 and an infinite reach."""
    cores = mutual_components(graph, dense_and_mutual_points(graph, workers), workers)
    found = _with_influence_space(graph, cores, min_size or graph.k + 1, workers)
    bounds = cluster_reach(graph, found.cores, reach, workers)
    attach_within(graph, found.cores, bounds, found.labels, workers)
    return found


def rnn_dbscan(graph: Graph, workers: Workers) -> Clustering:
    """RNN-DBSCAN (Bryant and Cios, 2018)."""
    cores = weak_components(graph, dense_points(graph, workers), workers)
    labels = cores.copy()
    attach_reverse(graph, cores, labels, workers)
    attach_within(graph, cores, cluster_reach(graph, cores, 1.0, workers), labels, workers)
    return Clustering(labels, cores)


def is_dbscan(graph: Graph, workers: Workers) -> Clustering:
    """IS-DBSCAN (Cassisi et al., 2013), without its optional stratification."""
    cores = mutual_components(graph, influential_points(graph, workers), workers)
    return _with_influence_space(graph, cores, graph.k + 1, workers)


def record(graph: Graph, workers: Workers, dimension: int) -> Clustering:
    """RECORD (Vadapalli et al., 2006) at one K."""
    cores = strong_components(graph, dense_points(graph, workers), workers)
    labels = cores.copy()
    attach_majority(graph, cores, graph.k // dimension, labels, workers)
    return Clustering(labels, cores)


def cluster_reach(graph: Graph, cores: Ints, factor: float, workers: Workers) -> Floats:
    """A multiple of each cluster's longest edge between cores."""
    count = int(cores.max()) + 1
    return widen(longest_edges(graph, cores, max(count, 1), workers)[:count], factor)


def large_clusters(sizes: Floats, min_size: int) -> Ints:
    """New numbers for the clusters of at least `min_size` rows, and -1 for the others."""
    return np.where(sizes >= min_size, np.cumsum(sizes >= min_size) - 1, -1)


def _with_influence_space(graph: Graph, cores: Ints, min_size: int, workers: Workers) -> Clustering:
    """Attach the cores' mutual neighbours, and dissolve the clusters that stay small."""
    labels = cores.copy()
    attach_mutual(graph, cores, labels, workers)
    sizes = np.asarray(np.bincount(labels + 1, graph.weights)[1:], np.float64)
    if (sizes >= min_size).all():
        return Clustering(labels, cores)
    numbers = large_clusters(sizes, min_size)
    return Clustering(relabel(labels, numbers), relabel(cores, numbers))
