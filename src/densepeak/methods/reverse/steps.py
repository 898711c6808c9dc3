"""What a rule can do with a graph, and how one machine does it."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from densepeak.methods.components import relabel
from densepeak.methods.reverse.borders import longest_edges
from densepeak.methods.reverse.graph import Graph
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.workers import Workers

Labels: TypeAlias = Any  # an array with one for each point, or whatever some `Steps` keep them in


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

    def one_cluster(self) -> Labels:
        """Label 0 for every point."""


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
        return longest_edges(self.graph, cores, int(cores.max()) + 1, self.workers)

    def one_cluster(self) -> Ints:
        return np.zeros(len(self.graph.weights), np.int32)
