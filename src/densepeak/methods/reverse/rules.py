"""Four methods as rules on one graph: who is a core, which cores join, and who attaches where.

N(x) is x's neighbourhood, R(x) the rows that have x in their N, and the influence space IS(x)
their intersection.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from densepeak.methods.lists import TIE
from densepeak.methods.reverse.borders import (
    attach_majority,
    attach_mutual,
    attach_reverse,
    attach_within,
)
from densepeak.methods.reverse.cores import (
    dense_and_mutual_points,
    dense_points,
    influential_points,
)
from densepeak.methods.reverse.joining import mutual_components, strong_components, weak_components
from densepeak.methods.reverse.steps import Labels, Steps
from densepeak.runtime.arrays import Floats


class Clustering(NamedTuple):
    """The labels of the points, -1 for noise, and the same for the cores alone."""

    labels: Labels
    cores: Labels


class Rule(NamedTuple):
    """A method with its options. A cluster reaches `reach` times its longest edge between cores."""

    cluster: Callable[[Steps], Clustering]
    reach: float = 1.0

    def conclude(self, steps: Steps, found: Clustering) -> tuple[Labels, Floats]:
        """The labels, and each cluster's reach. With no cluster at all, the points are one."""
        labels, longest = found.labels, steps.longest(found.cores)
        if not len(longest):
            labels = steps.one_cluster()
            longest = steps.longest(labels)
        return labels, _widen(longest, self.reach)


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


def _widen(longest: Floats, factor: float) -> Floats:
    """A multiple of the longest edges, with the margin for ties."""
    with np.errstate(over="ignore"):
        return longest * factor * TIE if factor < np.inf else np.full(len(longest), np.inf)


def _within_reach(steps: Steps, found: Clustering, factor: float) -> Clustering:
    """Attach what is left to a core of its own N, if it is within that cluster's reach."""
    reach = _widen(steps.longest(found.cores), factor)
    return found._replace(labels=steps.attach(attach_within, found.cores, found.labels, reach))


def _with_influence_space(steps: Steps, cores: Labels, min_size: int) -> Clustering:
    """Attach the cores' mutual neighbours, and dissolve the clusters that stay small."""
    labels = steps.attach(attach_mutual, cores, cores)
    large = steps.sizes(labels) >= min_size
    if large.all():
        return Clustering(labels, cores)
    numbers = np.where(large, np.cumsum(large) - 1, -1)
    return Clustering(steps.relabel(labels, numbers), steps.relabel(cores, numbers))
