"""Density peaks that choose their own centres."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from densepeak.estimators.base import cap_clusters
from densepeak.estimators.options import check_count, check_flag, check_number
from densepeak.estimators.peaks import PeakClusterer
from densepeak.methods.prominence.grain import counted_weights
from densepeak.methods.prominence.landscape import (
    Landscape,
    assign,
    counted_centers,
    find_landscape,
    firmness,
    rank_by_prominence,
)
from densepeak.methods.prominence.relief import read_relief
from densepeak.runtime.arrays import Floats, Ints


def check_prominence(min_prominence: float, *other_choices: object) -> float:
    if any(other is not None for other in other_choices):
        raise ValueError("recut takes min_prominence alone, with no other choice of centres")
    return check_number("min_prominence", min_prominence, "[0, inf]")


class DensityPeaks(PeakClusterer):
    """Clustering that needs no options: the density peaks that stand out become the centres.

    Rows climb the neighbour graph to local peaks. Neighbouring groups then merge unless a valley,
    a neck, a gap or a step in density lies between them. Clusters may have any shape and density.

    Parameters
    ----------
    n_clusters : int, optional
        Return exactly this many clusters. By default the count follows from the prominences.
    noise : bool, default=True
        Label -1 a background, lone outliers and stray clumps of a few rows. `predict` then gives
        -1 to a row farther from the nearest training row than twice the distance from that row
        to its 16th neighbour. With False, every row gets a cluster.
    metric : str or callable, default="euclidean"
        Also "cosine", "haversine" (latitude and longitude in degrees, distances in km),
        "precomputed" (a matrix, or a sparse graph that is best with 32 neighbours a row), or any
        metric of scikit-learn.
    metric_params : dict, optional
        Arguments of a scikit-learn metric or of a callable.
    box_size : float or array-like of shape (n_features,), optional
        The size of a periodic box.
    n_jobs : int, default=-1
        The number of threads; -1 is every usable core. It never changes the result.
    verbose : bool, default=False
        Show progress on standard error.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters, numbered from 0 by falling prominence of their centres; -1 is noise.
    n_clusters_ : int
    n_neighbors_ : int
        32, or fewer for a small table or a sparse graph.
    prominence_ : ndarray of shape (n_samples,)
        How far a peak stands out from the cluster that it would otherwise join, on a scale of
        ratios where about 1 is the least that is believed. It is infinite where no edge leads to
        a higher peak, and 0 for a row that is no peak.
    probabilities_ : ndarray of shape (n_samples,)
        How firmly a row belongs: its density as a share of its cluster's median, at most 1.
        It is 0 for noise.
    density_, delta_, parent_ : ndarray of shape (n_samples,)
        The decision graph: each row's density as a share of the highest, the distance to its
        nearest denser row, and that row. A label need not be the parent's across a gap or a step.
    center_indices_ : ndarray of shape (n_clusters_,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from densepeak import DensityPeaks
    >>> DensityPeaks().fit(make_moons(500, noise=0.05, random_state=0)[0]).n_clusters_
    2
    """

    n_neighbors_: int
    prominence_: Floats
    probabilities_: Floats
    _landscape: Landscape

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        noise: bool = True,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        box_size: ArrayLike | None = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.noise = noise
        self.metric = metric
        self.metric_params = metric_params
        self.box_size = box_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A weight is a whole number of copies; `y` is ignored."""
        self._check_n_clusters()
        check_flag("noise", self.noise)
        rows = self._take_rows(X, sample_weight)
        relief, slopes = read_relief(self._index(), rows.weights)
        self._landscape, tree = find_landscape(relief, slopes), relief.marks.tree
        self.n_neighbors_ = relief.gauge.k
        self._store_tree(tree._replace(density=np.exp(tree.density - tree.density.max())))
        self.prominence_ = np.where(rows.inverse < 0, np.nan, 0.0)
        self.prominence_[rows.first[self._landscape.peaks]] = self._landscape.summits.prominence
        self._cut(self._choose_centers(self.n_clusters))
        return self

    def recut(
        self,
        n_clusters: int | None = None,
        *,
        min_prominence: float | None = None,
        min_density: float | None = None,
        min_delta: float | None = None,
        centers: ArrayLike | None = None,
    ) -> Self:
        """Choose the centres again, without repeating the search or changing a parameter.

        Give one of the four kinds of choice, or none for the automatic one. The densest row is
        always a centre.

        Parameters
        ----------
        n_clusters : int, optional
            The number of centres.
        min_prominence : float, optional
            Peaks at least this prominent are centres.
        min_density, min_delta : float, optional
            Rows that reach both are centres. One that is left out sets no limit.
        centers : array-like of int, optional
            Row numbers of the centres.
        """
        if min_prominence is None:
            return super().recut(
                n_clusters, min_density=min_density, min_delta=min_delta, centers=centers
            )
        check_is_fitted(self)
        least = check_prominence(min_prominence, n_clusters, min_density, min_delta, centers)
        self._cut(self._landscape.peaks[self._landscape.summits.prominence >= least])
        return self

    def _choose_centers(self, n_clusters: int | None) -> Ints:
        landscape, weights = self._landscape, self._rows.weights
        if n_clusters is None:
            return landscape.peaks[landscape.summits.automatic]
        count = cap_clusters(check_count("n_clusters", n_clusters), len(weights))
        return counted_centers(landscape.skyline, self._tree, counted_weights(weights).sum(), count)

    def _assign(self, centers: Ints) -> Ints:
        return assign(self._landscape, centers, self.noise)

    def _cut(self, centers: Ints) -> None:
        centers = rank_by_prominence(self._landscape.skyline, self._tree.density, centers)
        super()._cut(centers)
        weights = counted_weights(self._rows.weights)
        firm = firmness(self._landscape.smooth, self._labels, centers, weights)
        self.probabilities_ = self._rows.expand(firm)
        if len(self._stand_ins.ids):
            absent = self._rows.inverse < 0
            self.probabilities_[absent] = firm[self._stand_ins.ids] * (self.labels_[absent] >= 0)

    def _reach(self, points: Ints) -> Floats | float:
        return self._landscape.reach[points] if self.noise else np.inf
