"""Density peaks with a density from the k nearest neighbours."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from densepeak.estimators.options import check_count, check_number
from densepeak.estimators.peaks import PeakClusterer
from densepeak.methods.fuzzy.assignment import assign_fuzzy, growth_limits
from densepeak.methods.neighbor_peaks import (
    Density,
    NearestRows,
    fuzzy_density,
    fuzzy_neighbors,
    in_units,
    knn_density,
    knn_neighbors,
    neighbor_peaks,
    thinned,
    typical_copies,
    weight_octaves,
)
from densepeak.methods.projection import principal_coordinates
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.index import Index, Neighbors
from densepeak.search.metric import Metric
from densepeak.search.rows import Rows, distinct_rows


class NeighborPeakClusterer(PeakClusterer):
    """The neighbour count and the unit, which DPCKNN and FKNNDPC share."""

    n_neighbors: int | None
    unit: float | None
    n_neighbors_: int
    unit_: float

    def _check_options(self) -> None:
        self._check_n_clusters()
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors)
        if self.unit is not None:
            check_number("unit", self.unit)

    def _find_peaks(
        self, index: Index, default_k: Callable[[float], int], density: Density
    ) -> Neighbors:
        weights = self._tree_rows().weights
        typical = 1 if self.n_neighbors else typical_copies(weight_octaves(weights))
        k = int(self.n_neighbors or default_k(weights.sum() / typical))
        counted = thinned(weights, typical)
        tree, near, self.unit_ = neighbor_peaks(index, counted, k, self.unit, density)
        self.n_neighbors_ = near.ids.shape[1] * typical
        self._store_tree(tree)
        return near


class DPCKNN(NeighborPeakClusterer):
    """Density peaks, with exp(-mean squared distance to the k nearest rows) as the density.

    Parameters
    ----------
    n_clusters : int, optional
        As in `DPC`.
    n_neighbors : int, optional
        k. By default it is 3 ln n, and at most a third of the rows.
    unit : float, optional
        Distances enter the density divided by this. By default it is the median k-th distance.
        The paper scales each column to [0, 1] and has unit 1.
    pca_variance : float, default=1.0
        Below 1, first project the rows on the fewest principal axes that hold this share of the
        variance. `cluster_centers_` and `predict` stay in the original columns.
    metric, metric_params, box_size, n_jobs, verbose
        As in `DPC`. "precomputed" also takes a sparse graph of neighbours.

    Attributes
    ----------
    n_neighbors_ : int
    unit_ : float

    The other attributes are those of `DPC`, without `cutoff_` and `halo_`.

    References
    ----------
    Du, Ding and Jia, "Study on density peaks clustering based on k-nearest neighbors and
    principal component analysis", Knowledge-Based Systems 99, 2016.

    Examples
    --------
    >>> from densepeak import DPCKNN
    >>> DPCKNN(2, n_neighbors=2).fit_predict([[0], [1], [2], [10], [11], [13]])
    array([0, 0, 0, 1, 1, 1])
    """

    _projected: Rows | None  # the points that projection keeps apart, in the original columns

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_neighbors: int | None = None,
        unit: float | None = None,
        pca_variance: float = 1.0,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        box_size: ArrayLike | None = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.unit = unit
        self.pca_variance = pca_variance
        self.metric = metric
        self.metric_params = metric_params
        self.box_size = box_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A weight is a whole number of copies; `y` is ignored."""
        self._check_options()
        rows, variance = self._take_rows(X, sample_weight), float(self.pca_variance)
        self._projected = None
        index = self._index() if variance == 1 else self._project(rows, variance)
        self._find_peaks(index, knn_neighbors, knn_density)
        self._cut(self._choose_centers(self.n_clusters))
        return self

    def _check_options(self) -> None:
        super()._check_options()
        check_number("pca_variance", self.pca_variance, "(0, 1]")

    def _project(self, rows: Rows, variance: float) -> Index:
        metric, workers = self._metric, self._workers()
        if not metric.is_plain or not isinstance(rows.points, np.ndarray):
            raise ValueError(
                "pca_variance below 1 needs dense rows, metric='euclidean', no box_size"
            )
        coordinates = principal_coordinates(metric.embed(rows.points), rows.weights, variance)
        places = distinct_rows(coordinates / metric.scale, rows.weights, Metric(), workers)
        first = rows.first[places.first]
        np.minimum.at(first, places.inverse, rows.first)
        points = rows.points[places.first]
        self._projected = Rows(points, places.weights, first, rows.expand(places.inverse))
        return build_index(places.points, metric, workers)

    def _tree_rows(self) -> Rows:
        return self._projected or self._rows

    def _assign(self, centers: Ints) -> Ints:
        labels = super()._assign(centers)
        return labels[self._projected.inverse[self._rows.first]] if self._projected else labels


class FKNNDPC(NeighborPeakClusterer):
    """Density peaks, with labels that spread through the k nearest neighbours by weighted votes.

    The density is the sum of exp(-distance) over the k nearest rows. A label does not follow the
    parent, so one wrong link does not take a whole branch with it.

    Parameters
    ----------
    n_clusters, unit, metric, metric_params, box_size, n_jobs, verbose
        As in `DPCKNN`.
    n_neighbors : int, optional
        k. By default it is 7, and at most a third of the rows.

    The attributes are those of `DPCKNN`.

    References
    ----------
    Xie, Gao, Xie, Liu and Grant, "Robust clustering by detecting density peaks and assigning
    points based on fuzzy weighted K-nearest neighbors", Information Sciences 354, 2016.

    Examples
    --------
    >>> from densepeak import FKNNDPC
    >>> FKNNDPC(2, n_neighbors=2).fit_predict([[0], [1], [2], [10], [11], [13]])
    array([0, 0, 0, 1, 1, 1])
    """

    _near: NearestRows
    _growth_limits: Floats

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_neighbors: int | None = None,
        unit: float | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        box_size: ArrayLike | None = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.unit = unit
        self.metric = metric
        self.metric_params = metric_params
        self.box_size = box_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A weight is a whole number of copies; `y` is ignored."""
        self._check_options()
        rows = self._take_rows(X, sample_weight)
        near = self._find_peaks(self._index(), fuzzy_neighbors, fuzzy_density)
        self._near = in_units(near, self._metric, self.unit_, self._workers())
        self._growth_limits = growth_limits(self._near, rows.weights, self._workers())
        self._cut(self._choose_centers(self.n_clusters))
        return self

    def _assign(self, centers: Ints) -> Ints:
        labels = assign_fuzzy(self._index(), self._near, self._growth_limits, centers)
        return (
            np.where(labels < 0, super()._assign(centers), labels) if labels.min() < 0 else labels
        )
