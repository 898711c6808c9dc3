"""KRDBSCAN and its relatives, which cluster by reverse nearest neighbours."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from densepeak.estimators.base import DensityClusterer
from densepeak.estimators.options import check_count, check_number
from densepeak.methods.reverse import rules
from densepeak.methods.reverse.ladder import choose_clustering
from densepeak.methods.reverse.querying import build_graph
from densepeak.methods.reverse.rules import Rule
from densepeak.methods.reverse.steps import LocalSteps
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.extremes import column_range
from densepeak.search.index import MAX_POINTS


class ReverseClusterer(DensityClusterer):
    """An estimator that is a rule on the graph of K nearest neighbours."""

    n_neighbors_: int
    core_sample_indices_: Ints
    reach_: Floats

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        box_size: ArrayLike | None = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.metric_params = metric_params
        self.box_size = box_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A weight is a whole number of copies; `y` is ignored."""
        self._check_options()
        rows = self._take_rows(X, sample_weight)
        index, rule = self._index(), self._rule()
        if self.n_neighbors is None:
            graph, found = choose_clustering(index, rows.weights, rule)
        else:
            graph = build_graph(index, rows.weights, int(self.n_neighbors))
            found = rule.cluster(LocalSteps(graph, index.workers))
        labels, self.reach_ = rule.conclude(LocalSteps(graph, index.workers), found)
        self.n_neighbors_, self.n_clusters_ = graph.k, len(self.reach_)
        del graph
        self.core_sample_indices_ = np.flatnonzero(rows.expand(found.cores) >= 0)
        self._store_labels(labels)
        return self

    def _check_options(self) -> None:
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors)

    def _rule(self) -> Rule:
        raise NotImplementedError

    def _reach(self, points: Ints) -> Floats:
        return self.reach_.take(self._labels[points])


def rule_of(estimator: ReverseClusterer) -> Rule:
    """An estimator's method and options, for a graph that is held elsewhere. Not for RECORD."""
    return estimator._rule()


class KRDBSCAN(ReverseClusterer):
    """Clustering by reverse nearest neighbours and the influence space.

    A row is a core if at least K rows count it among their K nearest, and one of them is among its
    own. Cores that are each other's neighbours form a cluster. No radius is involved, so clusters
    may differ in density.

    Parameters
    ----------
    n_neighbors : int, optional
        K. By default it is the value whose partition changes least with K, and data on which no
        partition lasts is one cluster.
    min_cluster_size : int, optional
        Smaller clusters dissolve. By default it is K + 1.
    reach : float, default=1.25
        A row that is no core's mutual neighbour joins the nearest core among its own neighbours,
        within this multiple of that cluster's longest edge between cores. Otherwise it is noise.
    metric, metric_params, box_size, n_jobs, verbose
        As in `DPC`. "precomputed" also takes a sparse graph of neighbours.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters, numbered from 0 in the lexicographic order of their smallest cores; -1 is noise.
        If no cluster is found, all rows are one.
    n_clusters_ : int
    n_neighbors_ : int
    core_sample_indices_ : ndarray of shape (n_cores,)
    reach_ : ndarray of shape (n_clusters_,)
        Each cluster's reach, as a distance. `predict` gives -1 to a row that is farther than
        this from its nearest training row.

    References
    ----------
    Hu, Liu, Zhang and Liu, "KR-DBSCAN", Expert Systems with Applications 186, 2021. The paper's
    form is `min_cluster_size=1, reach=float("inf")`.

    Examples
    --------
    >>> from densepeak import KRDBSCAN
    >>> KRDBSCAN(2).fit_predict([[0], [1], [2], [10], [11], [12], [50]])
    array([ 0,  0,  0,  1,  1,  1, -1])
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        min_cluster_size: int | None = None,
        reach: float = 1.25,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        box_size: ArrayLike | None = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_neighbors,
            metric=metric,
            metric_params=metric_params,
            box_size=box_size,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.min_cluster_size = min_cluster_size
        self.reach = reach

    def _check_options(self) -> None:
        super()._check_options()
        check_number("reach", self.reach, "[0, inf]")
        if self.min_cluster_size is not None:
            check_count("min_cluster_size", self.min_cluster_size)

    def _rule(self) -> Rule:
        reach = float(self.reach)
        return Rule(partial(rules.krdbscan, min_size=self.min_cluster_size, reach=reach), reach)


class RNNDBSCAN(ReverseClusterer):
    """RNN-DBSCAN: cores have at least K reverse neighbours, and join along any edge.

    Another row joins the nearest core that has it as a neighbour or, failing that, the nearest
    core among its own neighbours within the longest edge of that cluster, which is `reach_`.
    Parameters and attributes are those of `KRDBSCAN`, without `min_cluster_size` and `reach`.

    References
    ----------
    Bryant and Cios, "RNN-DBSCAN", IEEE Transactions on Knowledge and Data Engineering 30, 2018.

    Examples
    --------
    >>> from densepeak import RNNDBSCAN
    >>> RNNDBSCAN(2).fit_predict([[0], [1], [2], [10], [11], [12], [50]])
    array([ 0,  0,  0,  1,  1,  1, -1])
    """

    def _rule(self) -> Rule:
        return Rule(rules.rnn_dbscan)


class ISDBSCAN(ReverseClusterer):
    """IS-DBSCAN: cores have more than 2K/3 mutual neighbours, and join those.

    Another row joins the nearest core among its mutual neighbours, and clusters of K rows or
    fewer dissolve. `reach_` is each cluster's longest edge between cores. Parameters and
    attributes are those of `KRDBSCAN`, without `min_cluster_size` and `reach`.

    References
    ----------
    Cassisi, Ferro, Giugno, Pigola and Pulvirenti, "Enhancing density-based clustering",
    Information Systems 38, 2013. Its optional stratification is left out.

    Examples
    --------
    >>> from densepeak import ISDBSCAN
    >>> ISDBSCAN(2).fit_predict([[0], [1], [2], [10], [11], [12], [50]])
    array([ 0,  0,  0,  1,  1,  1, -1])
    """

    def _rule(self) -> Rule:
        return Rule(rules.is_dbscan)


class RECORD(ReverseClusterer):
    """RECORD: cores have at least K reverse neighbours, and clusters are strongly connected.

    Another row joins the cluster that has most of its reverse neighbours as cores, if they are
    more than K / d, with d the number of columns that vary. Precomputed distances have no d, and
    one is enough. `reach_` is each cluster's longest edge between cores. Parameters and attributes
    are those of `KRDBSCAN`, without `min_cluster_size` and `reach`.

    References
    ----------
    Vadapalli, Valluri and Karlapalem, "A simple yet effective data clustering algorithm", IEEE
    International Conference on Data Mining, 2006.

    Examples
    --------
    >>> from densepeak import RECORD
    >>> RECORD(2).fit_predict([[0], [1], [2], [10], [11], [12], [50]])
    array([ 0,  0,  0,  1,  1,  1, -1])
    """

    def _rule(self) -> Rule:
        points = self._rows.points
        if self._metric.name == "precomputed":
            return Rule(partial(rules.record, dimension=MAX_POINTS))
        low, high = (points.min(0), points.max(0)) if issparse(points) else column_range(points)
        return Rule(partial(rules.record, dimension=max(1, int((low != high).sum()))))
