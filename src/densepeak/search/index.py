"""The queries that every back end answers, with the same bits."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.workers import Workers
from densepeak.search.histogram import Histogram
from densepeak.search.metric import Metric

MAX_POINTS = 2**31 - 64  # They are numbered with 32 bits.
Kernel: TypeAlias = Literal["gaussian", "cutoff"]


class Neighbors(NamedTuple):
    """One neighbour, or a row of them, for each query; -1 and infinity where there is none."""

    ids: Ints  # int32 numbers of points
    reduced: Floats


class Standing(NamedTuple):
    """Where queries stand in the order of density.

    Point j is denser than a query if its density is higher, or equal with j below `place`. The
    place of an indexed point is its own number.
    """

    density: Floats
    place: Ints


class Index(ABC):
    """Exact search among points, which are numbered in lexicographic order.

    Ties go to the lower number. `queries` are at least one standardized row in the form of
    `points`. Where they are None, each point is a query, and is not its own neighbour.
    """

    def __init__(self, points: Points, metric: Metric, workers: Workers) -> None:
        self.points, self.metric, self.workers = points, metric, workers

    def __len__(self) -> int:
        return int(self.points.shape[0])

    def usable_k(self) -> int:
        """The most neighbours that it makes sense to ask of each point."""
        return len(self) - 1

    @abstractmethod
    def kernel_sums(
        self, kernel: Kernel, cutoff: float, weights: Floats, queries: Points | None = None
    ) -> Floats:
        """For each query, the exact sum of weight * kernel(distance), rounded once at the end.

        The weights are positive whole numbers. A point that is its own query has one copy left out.
        """

    @abstractmethod
    def k_nearest(self, k: int, queries: Points | None = None) -> Neighbors:
        """The k nearest points of each query, nearest first. There must be that many."""

    @abstractmethod
    def nearest_denser(
        self, density: Floats, queries: Points | None = None, standing: Standing | None = None
    ) -> Neighbors:
        """The nearest point that is denser than each query. Queries come with their standing."""

    @abstractmethod
    def densest_across(self, labels: Ints, density: Floats, radius: float) -> Floats:
        """For each point, the highest density at a distance <= radius under another label.

        It is -inf where there is no such point.
        """

    @abstractmethod
    def count_pairs(
        self,
        edges: tuple[float, float],
        weights: Floats,
        queries: Points | None = None,
        query_weights: Floats | None = None,
    ) -> Histogram:
        """The histogram of reduced distances, from every query to every point, itself included.

        A pair counts as the product of its two weights, which are whole numbers.
        """

    @abstractmethod
    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        """The matrix from a few queries to the points numbered in `among`, or to all of them."""

    def nearest(self, queries: Points, among: Ints | None = None) -> Neighbors:
        """The nearest point to each query, out of those numbered in `among` or of all."""
        eligible = np.full(len(self), 1.0 if among is None else -1.0)
        if among is not None:
            eligible[among] = 1.0
        n = queries.shape[0]
        return self.nearest_denser(eligible, queries, Standing(np.zeros(n), np.zeros(n, np.int32)))
