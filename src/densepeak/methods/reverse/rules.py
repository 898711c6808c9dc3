"""Four methods as rules on one graph: who is a core, which cores join, and who attaches where.

N(x) is x's neighbourhood, R(x) the rows that have x in their N, and the influence space IS(x)
their intersection.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from densepeak.methods.components import relabel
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
from densepeak.methods.reverse.joining import mutual_components, strong_components, weak_components
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.workers import Workers

Labels: TypeAlias = Any  # an array with one for each point, or whatever some `Steps` keep them in


class Clustering(NamedTuple):
    """The labels of the points, -1 for noise, and the same for the cores alone."""

    labels: Labels
    cores: Labels


class Steps(Protocol):
    """What the rules do with a graph, whether one machine holds it or many."""

    k: int

    def cores(self, test: Callable[..., Bools], join: Callable[..., Ints]) -> Labels:
        """The clusters of the points that pass a test of `cores`, by a function of `joining`."""

    def attach(self, how: Callable[..., None], cores: Labels, labels: Labels, *more: Any) -> Labels:
        """`labels`, filled in by a function of `borders`."""

    def sizes(self, labels: Labels) -> Floats:
        """The rows in each cluster."""

    def relabel(self, labels: Labels, numbers: Ints) -> Labels:
        """Cluster c becomes numbers[c]."""

    def longest(self, cores: Labels) -> Floats:
        """Each cluster's longest edge between cores."""


class LocalSteps:
    """The steps on a graph in memory."""

    def __init__(self, graph: Graph, workers: Workers) -> None:
        self.graph, self.workers, self.k = graph, workers, graph.k

    def cores(self, test: Callable[..., Bools], join: Callable[..., Ints]) -> Ints:
        return join(self.graph, test(self.graph, self.workers), self.workers)

    def attach(self, how: Callable[..., None], cores: Ints, labels: Ints, *more: Any) -> Ints:
        labels = labels.copy()
        how(self.graph, cores, *more, labels, self.workers)
        return labels

    def sizes(self, labels: Ints) -> Floats:
        return np.asarray(np.bincount(labels + 1, self.graph.weights)[1:], np.float64)

    def relabel(self, labels: Ints, numbers: Ints) -> Ints:
        return relabel(labels, numbers)

    def longest(self, cores: Ints) -> Floats:
        count = int(cores.max()) + 1
        return longest_edges(self.graph, cores, max(count, 1), self.workers)[:count]


Rule: TypeAlias = Callable[[Steps], Clustering]


def krdbscan(steps: Steps, min_size: int | None, reach: float) -> Clustering:
    """KRDBSCAN (Liu and Zhang). The paper has min_size 1 and an infinite reach."""
    cores = steps.cores(dense_and_mutual_points, mutual_components)
    return _within_reach(steps, _with_influence_space(steps, cores, min_size or steps.k + 1), reach)


def rnn_dbscan(steps: Steps) -> Clustering:
    """RNN-DBSCAN (Bryant and Cios, 2018)."""
    cores = steps.cores(dense_points, weak_components)
    return _within_reach(steps, Clustering(steps.attach(attach_reverse, cores, cores), cores), 1.0)


def is_dbscan(steps: Steps) -> Clustering:
    """IS-DBSCAN (Cassisi et al., 2013), without its optional stratification."""
    cores = steps.cores(influential_points, mutual_components)
    return _with_influence_space(steps, cores, steps.k + 1)


def record(steps: Steps, dimension: int) -> Clustering:
    """RECORD (Vadapalli et al., 2006) at one K."""
    cores = steps.cores(dense_points, strong_components)
    return Clustering(steps.attach(attach_majority, cores, cores, steps.k // dimension), cores)


def cluster_reach(steps: Steps, cores: Labels, factor: float) -> Floats:
    """A multiple of each cluster's longest edge between cores."""
    return widen(steps.longest(cores), factor)


def _within_reach(steps: Steps, found: Clustering, factor: float) -> Clustering:
    """Attach what is left to a core of its own N, if it is within that cluster's reach."""
    reach = cluster_reach(steps, found.cores, factor)
    return found._replace(labels=steps.attach(attach_within, found.cores, found.labels, reach))


def _with_influence_space(steps: Steps, cores: Labels, min_size: int) -> Clustering:
    """Attach the cores' mutual neighbours, and dissolve the clusters that stay small."""
    labels = steps.attach(attach_mutual, cores, cores)
    large = steps.sizes(labels) >= min_size
    if large.all():
        return Clustering(labels, cores)
    numbers = np.where(large, np.cumsum(large) - 1, -1)
    return Clustering(steps.relabel(labels, numbers), steps.relabel(cores, numbers))
