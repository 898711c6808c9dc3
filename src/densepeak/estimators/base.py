"""What the estimators share: input, the fitted rows, and prediction by the nearest of them."""

import functools
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from densepeak.estimators.distances import check_metric, check_range, takes_sparse
from densepeak.estimators.inputs import ARRAY_FORM, check_values, check_weights, is_plain_array
from densepeak.estimators.options import check_workers
from densepeak.estimators.precomputed import check_signs, onto_first_copies
from densepeak.estimators.summary import summary_html, summary_text
from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.workers import Workers
from densepeak.search.choice import build_index
from densepeak.search.index import Index, Neighbors
from densepeak.search.metric import Metric
from densepeak.search.rows import Rows, distinct_rows


class Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The base of every estimator."""

    n_jobs: int | None
    verbose: bool
    labels_: Ints
    n_clusters_: int
    n_features_in_: int

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        """Cluster X and return `labels_`."""
        labels: Ints = self.fit(X, y, sample_weight).labels_
        return labels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __str__(self) -> str:
        return summary_text(self) if self.__sklearn_is_fitted__() else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, the summary of a fit stands under scikit-learn's diagram."""
        bundle = {**super()._repr_mimebundle_(**options), "text/plain": str(self)}
        if "text/html" in bundle and self.__sklearn_is_fitted__():
            bundle["text/html"] += summary_html(self)
        return bundle

    def _workers(self) -> Workers:
        return check_workers(self.n_jobs, self.verbose)

    def _sparse_forms(self) -> str | bool:
        return False

    def _check_table(self, X: ArrayLike, *, reset: bool) -> tuple[Points, float]:
        """X as kernels take it, and its largest magnitude. `reset` forgets an earlier fit."""
        if reset:
            self.__dict__.pop("labels_", None)
        names = self.__dict__.get("feature_names_in_")
        if names is None and is_plain_array(X) and (reset or X.shape[1] == self.n_features_in_):
            self.n_features_in_ = X.shape[1]  # `validate_data` would take longer than a small job.
            return check_values(X)
        X = validate_data(self, X, reset=reset, accept_sparse=self._sparse_forms(), **ARRAY_FORM)
        return check_values(X, getattr(self, "feature_names_in_", None))


def cap_clusters(asked: int, n_points: int, what: str = "distinct rows") -> int:
    """At most one cluster for each point, with a warning if more were asked for."""
    if asked > n_points:
        warnings.warn(
            f"n_clusters={asked}, but there are only {n_points} {what}: each is one cluster",
            ConvergenceWarning,
            stacklevel=4,
        )
    return min(asked, n_points)


class DensityClusterer(Clusterer):
    """An estimator that labels points, and new rows by the nearest point.

    `fit` calls `_take_rows`, works on `_rows` and `_index()`, and ends with `_store_labels`.
    """

    metric: Any = "euclidean"
    metric_params: dict[str, Any] | None = None
    box_size: ArrayLike | None = None
    _metric: Metric
    _rows: Rows
    _labels: Ints  # of the points
    _stand_ins: Neighbors  # the nearest point of each row of weight 0
    _TAKES_GRAPH = True  # whether precomputed distances may be sparse

    def predict(self, X: ArrayLike) -> Ints:
        """Give each row the label of the nearest training row.

        A method that has noise gives -1 to a row beyond the reach that its documentation states.
        """
        check_is_fitted(self)
        return self._label_by(self._index().nearest(self._take_queries(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = precomputed
        tags.input_tags.sparse = bool(self._sparse_forms()) and (
            self._TAKES_GRAPH
            if precomputed
            else takes_sparse(self.metric, self.metric_params, self.box_size)
        )
        return tags

    def _sparse_forms(self) -> str | bool:
        """A method with no choice of metric works on a grid, and so on dense rows."""
        return "csr" if "metric" in vars(self) else False

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_built"}

    def _take_rows(self, X: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
        workers = self._workers()
        table, largest = self._check_table(X, reset=True)
        weights = check_weights(sample_weight, table.shape[0])
        self._metric = check_metric(
            self.metric, self.metric_params, self.box_size, table, largest, weights
        )
        table = self._metric.standardize(table)
        self._rows = distinct_rows(table, weights, self._metric, workers)
        if self._metric.name == "precomputed" and len(self._rows.first) < table.shape[0]:
            self._metric = self._metric._replace(columns=self._rows.first)
        self._built = {}
        self._stand_ins = Neighbors(np.empty(0, np.int32), np.empty(0))
        if weights is not None and not weights.all():
            self._stand_ins = self._index().nearest(self._metric.standardize(table[weights == 0]))
        return self._rows

    def _take_queries(self, X: ArrayLike) -> Points:
        table, largest = self._check_table(X, reset=False)
        if self._metric.name == "precomputed":
            check_signs(table, largest)
            table = onto_first_copies(table, self._rows)
        check_range(self._metric, table)
        return self._metric.standardize(table)

    @functools.cached_property
    def _built(self) -> dict[str, Index]:
        """Room for indexes, so that building one in `predict` changes no attribute."""
        return {}

    def _index(self) -> Index:
        """The index of the points."""
        return self._index_of("all", self._rows)

    def _index_of(self, name: str, rows: Rows) -> Index:
        """An index that is never stored, and is built again when it is needed."""
        workers = self._workers()
        if name not in self._built:
            self._built[name] = build_index(rows.points, self._metric, workers)
        self._built[name].workers = workers
        return self._built[name]

    def _reach(self, points: Ints) -> Floats | float:
        """Up to what distance these points pass their labels on to new rows."""
        return np.inf

    def _label_by(self, nearest: Neighbors) -> Ints:
        points = np.maximum(nearest.ids, 0)
        unlinked = (nearest.ids < 0) & (self._metric.name == "precomputed")
        within = self._metric.distance(nearest.reduced) <= self._reach(points)
        return np.where(within & ~unlinked, self._labels[points], -1).astype(np.intp)

    def _store_labels(self, labels: Ints) -> None:
        self._labels = labels
        self.labels_ = self._rows.expand(labels.astype(np.intp))
        if len(self._stand_ins.ids):
            self.labels_[self._rows.inverse < 0] = self._label_by(self._stand_ins)
