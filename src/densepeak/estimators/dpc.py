"""Density peaks with a kernel density."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from densepeak.estimators.options import check_choice, check_flag, check_number
from densepeak.estimators.peaks import PeakClusterer
from densepeak.methods.cutoff import Pairs, PairSource, choose_cutoff, default_percent
from densepeak.methods.peaks import find_halo, link_peaks
from densepeak.runtime.arrays import Bools, Ints
from densepeak.search.index import Index, Kernel


class KernelPeakClusterer(PeakClusterer):
    """The kernel, the cutoff and the halo, which DPC and SDPC share."""

    kernel: Kernel
    cutoff: float | None
    cutoff_percent: float | None
    halo: bool
    cutoff_: float
    halo_: Bools
    _TAKES_GRAPH = False

    def _check_options(self) -> None:
        self._check_n_clusters()
        check_choice("kernel", self.kernel, ("gaussian", "cutoff"))
        check_flag("halo", self.halo)
        if self.cutoff is not None:
            check_number("cutoff", self.cutoff)
        if self.cutoff_percent is not None:
            check_number("cutoff_percent", self.cutoff_percent, "(0, 100]")
            if self.cutoff is not None:
                raise ValueError("give cutoff or cutoff_percent, not both")

    def _choose_cutoff(self, pairs: PairSource) -> float:
        if self.cutoff is not None:
            return float(self.cutoff)
        percent = self.cutoff_percent or default_percent(pairs.n_points)
        return choose_cutoff(pairs, float(percent))

    def _find_peaks(self, index: Index) -> None:
        density = index.kernel_sums(self.kernel, self.cutoff_, self._tree_rows().weights)
        self._store_tree(link_peaks(index, density))
        self._cut(self._choose_centers(self.n_clusters))

    def _tree_index(self) -> Index:
        """The index of `_tree_rows`."""
        return self._index()

    def _assign(self, centers: Ints) -> Ints:
        labels = super()._assign(centers)
        if self.halo:
            labels[find_halo(self._tree_index(), self._tree.density, labels, self.cutoff_)] = -1
        return labels

    def _cut(self, centers: Ints) -> None:
        self._check_options()
        self.__dict__.pop("halo_", None)
        if self.halo:
            self.halo_ = np.empty(0, np.bool_)  # The rows of weight 0 are labelled with its reach.
        super()._cut(centers)
        if self.halo:
            self.halo_ = self.labels_ < 0

    def _reach(self, points: Ints) -> float:
        return self.cutoff_ if hasattr(self, "halo_") else np.inf


class DPC(KernelPeakClusterer):
    """Exact density peaks clustering.

    A centre is a dense row that is far from any denser one. Every other row joins the cluster of
    its nearest denser row.

    Parameters
    ----------
    n_clusters : int, optional
        The number of centres: the rows of largest density * delta. By default it is read off the
        decision graph.
    kernel : {"gaussian", "cutoff"}, default="gaussian"
        A row's density is the sum of exp(-(distance / cutoff)**2) over the other rows, or the
        number of them nearer than the cutoff.
    cutoff : float, optional
        The kernel's distance, dc in the paper.
    cutoff_percent : float, optional
        Take the cutoff at this percentile of the pair distances. With neither option it is 2, or
        beyond 10,000 distinct rows what gives each about 200 neighbours.
    halo : bool, default=False
        Label -1 the rows that are less dense than their cluster's border with another.
        `predict` then gives -1 farther than the cutoff from every training row.
    metric : str or callable, default="euclidean"
        Also "cosine", "haversine" (latitude and longitude in degrees, distances in km),
        "precomputed", or any metric of scikit-learn.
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
        Clusters, numbered from 0 in the order of `center_indices_`.
    n_clusters_ : int
    cutoff_ : float
    density_, delta_, parent_ : ndarray of shape (n_samples,)
        Each row's density (rho), the distance to its nearest denser row, and that row. The densest
        row has parent -1 and the distance to the farthest row. A row of weight 0 has NaN and -1.
    center_indices_ : ndarray of shape (n_clusters_,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    halo_ : ndarray of shape (n_samples,)
        Only with `halo=True`.

    References
    ----------
    Rodriguez and Laio, "Clustering by fast search and find of density peaks", Science 344, 2014.

    Examples
    --------
    >>> from densepeak import DPC
    >>> DPC(2, kernel="cutoff", cutoff=1.5).fit_predict([[0], [1], [2], [10], [11], [13]])
    array([0, 0, 0, 1, 1, 1])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        kernel: Kernel = "gaussian",
        cutoff: float | None = None,
        cutoff_percent: float | None = None,
        halo: bool = False,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        box_size: ArrayLike | None = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.cutoff = cutoff
        self.cutoff_percent = cutoff_percent
        self.halo = halo
        self.metric = metric
        self.metric_params = metric_params
        self.box_size = box_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A weight is a whole number of copies; `y` is ignored."""
        self._check_options()
        rows = self._take_rows(X, sample_weight)
        index = self._index()
        self.cutoff_ = self._choose_cutoff(Pairs(index, rows.weights))
        self._find_peaks(index)
        return self
