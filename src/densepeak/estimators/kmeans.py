"""k-means from grid seeds, in one deterministic run."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from densepeak.estimators.base import Clusterer, cap_clusters
from densepeak.estimators.inputs import ARRAY_FORM, check_values, check_weights
from densepeak.estimators.options import check_count, check_flag, check_workers
from densepeak.methods.kmeans.fitting import Plan, fit_kmeans, paper_seeds
from densepeak.methods.kmeans.predicting import distances_to, inertia_of, label_rows
from densepeak.methods.kmeans.source import LocalSource
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.workers import Workers
from densepeak.search.metric import Metric, safe_scale
from densepeak.search.rows import Rows, distinct_rows

TOLD_APART = "rows that float64 can tell apart"


class NDKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):  # type: ignore[misc]
    """k-means in one deterministic run: grid seeds, Lloyd's iterations, and breathing.

    It stands in for scikit-learn's `KMeans`, and needs no restarts.

    Parameters
    ----------
    n_clusters : int, default=8
    refine : bool, default=True
        Breathe: move centres from where they are least useful to where the error is greatest,
        for as long as that lowers the inertia.
    init : "ndk" or array-like of shape (n_clusters, n_features), default="ndk"
        Seeds from the crowded cells of a grid, or these centres. With `refine=False`, cluster i
        is the one that starts at row i.
    max_iter : int, default=300
        The most iterations in a run of Lloyd's, which otherwise ends when no centre moves.
        A refined fit of over 2**20 distinct rows ends once an iteration gains under 0.001%.
    n_jobs : int, default=-1
        Threads; -1 is every usable core.
    verbose : bool, default=False
        Show progress.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    labels_ : ndarray of shape (n_samples,)
        The nearest centre of each row. No cluster is empty.
    inertia_ : float
        The weighted sum of the squared distances to those centres.
    n_iter_ : int
        The iterations of the last run, over all the rows.
    n_clusters_ : int
        `n_clusters`, or the number of distinct rows if that is less.

    References
    ----------
    Luo, Yuan, Chen and Wang, "An optimisation method for k-means initial centres based on
    neighbourhood density". The paper's form is `refine=False`.

    Fritzke, "Breathing k-means", 2020.

    Examples
    --------
    >>> from densepeak import NDKMeans
    >>> NDKMeans(2).fit([[0], [1], [2], [10], [12]]).inertia_
    4.0
    """

    cluster_centers_: Floats
    inertia_: float
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        refine: bool = True,
        init: Literal["ndk"] | ArrayLike = "ndk",
        max_iter: int = 300,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.refine = refine
        self.init = init
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A weight is any number that is not negative; `y` is ignored."""
        workers = self._workers()
        table, largest = self._check_table(X, reset=True)
        plan = check_plan(self, table.shape[1])
        given = check_weights(sample_weight, len(table), whole=False)
        present, largest, weights = _weighed_rows(table, largest, given)
        rows, scale = _scaled_points(present, largest, weights, workers)
        plan = plan.for_points(cap_clusters(plan.k, len(rows.points)), scale)

        source = LocalSource(rows.points, rows.weights, workers, plan.passes)
        found = fit_kmeans(source, source.extent(), plan, workers)
        self.cluster_centers_, self.inertia_ = found.unscaled(scale)
        self.n_iter_ = found.n_iter
        self.n_clusters_ = cap_clusters(plan.k, len(found.centers), TOLD_APART)
        labels = rows.expand(source.labels(found.frame, found.centers)).astype(np.intp)
        if given is not None and len(present) < len(table):
            fitted, labels = labels, np.empty(len(table), np.intp)
            labels[given > 0] = fitted
            weightless = check_values(table[given == 0])
            labels[given == 0] = label_rows(*weightless, self.cluster_centers_, workers)
        self.labels_ = labels
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """The nearest centre of each row, ties to the lower number."""
        labels = label_rows(*self._new_rows(X), self.cluster_centers_, self._workers())
        return labels.astype(np.intp)

    def transform(self, X: ArrayLike) -> Floats:
        """The distance from each row to each centre."""
        return distances_to(*self._new_rows(X), self.cluster_centers_, self._workers())

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of these rows around the fitted centres."""
        table, largest = self._new_rows(X)
        weights = check_weights(sample_weight, len(table), whole=False)
        weighed = _weighed_rows(table, largest, weights)
        return -inertia_of(*weighed, self.cluster_centers_, self._workers())

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _new_rows(self, X: ArrayLike) -> tuple[Floats, float]:
        check_is_fitted(self)
        return self._check_table(X, reset=False)


def check_plan(model: NDKMeans, n_features: int) -> Plan:
    """The options of a model, checked."""
    k = check_count("n_clusters", model.n_clusters)
    max_iter = min(check_count("max_iter", model.max_iter), 2**62)  # Kernels count in 64 bits.
    plan = Plan(k, None, check_flag("refine", model.refine), max_iter)
    if isinstance(model.init, str) and model.init == "ndk":
        return plan
    expected = f"init must be 'ndk' or {k} finite centres of {n_features} columns"
    try:
        start = check_values(check_array(model.init, **ARRAY_FORM))[0]
    except (TypeError, ValueError):
        raise ValueError(f"{expected}; got {model.init!r}") from None
    if start.shape != (k, n_features):
        raise ValueError(f"{expected}; got {len(start)} of {start.shape[1]}")
    return plan._replace(start=start)


def _scaled_points(
    table: Floats, largest: float, weights: Floats | None, workers: Workers
) -> tuple[Rows, float]:
    """The distinct rows, times a scale at which their squares are in range."""
    metric = Metric(scale=safe_scale(largest))
    return distinct_rows(metric.embed(table), weights, metric, workers), metric.scale


def _weighed_rows(
    table: Floats, largest: float, weights: Floats | None
) -> tuple[Floats, float, Floats | None]:
    """The same without the rows of weight 0, which must not set the scale."""
    if weights is None or weights.all():
        return table, largest, weights
    return *check_values(table[weights > 0]), weights[weights > 0]


def ndk_init(X: ArrayLike, n_clusters: int, random_state: Any = None) -> Floats:
    """The grid seeds of NDK-means, as `init=` of scikit-learn's `KMeans` or `MiniBatchKMeans`.

    Returns an array of shape (n_clusters, n_features), which repeats rows only if X has fewer
    distinct ones. Nothing is random, so `random_state` is ignored and `n_init=1` is enough.

    >>> from sklearn.cluster import KMeans
    >>> from densepeak import ndk_init
    >>> KMeans(2, init=ndk_init, n_init=1).fit([[0], [1], [2], [10], [12]]).inertia_
    4.0
    """
    k, workers = check_count("n_clusters", n_clusters), check_workers(-1)
    table, largest = check_values(check_array(X, **ARRAY_FORM))
    rows, scale = _scaled_points(table, largest, None, workers)
    source = LocalSource(rows.points, rows.weights, workers)
    seeds = paper_seeds(source, source.extent(), min(k, len(rows.points)), workers)
    return np.resize(seeds / scale, (k, table.shape[1]))
