"""Exact k nearest neighbours."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from densepeak.estimators.base import DensityClusterer
from densepeak.estimators.options import check_count
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.copies import row_neighbors
from densepeak.search.metric import safe_scale


def kneighbors(
    X: ArrayLike,
    n_neighbors: int,
    query: ArrayLike | None = None,
    *,
    metric: Any = "euclidean",
    metric_params: dict[str, Any] | None = None,
    box_size: ArrayLike | None = None,
    n_jobs: int | None = -1,
) -> tuple[Floats, Ints]:
    """Each row's nearest other rows, or the rows of X that are nearest to each query.

    The result is exact in float64. Ties go to the lexicographically smaller row, and among copies
    to the earlier one.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    n_neighbors : int
        It is capped at the number of rows that there are to find.
    query : array-like of shape (n_queries, n_features), optional
        By default the rows of X, none of which is its own neighbour.
    metric, metric_params, box_size, n_jobs
        As in `DPC`.

    Returns
    -------
    distances, indices : ndarray of shape (n_queries, n_neighbors)
        Nearest first.

    Examples
    --------
    >>> from densepeak import kneighbors
    >>> kneighbors([[0], [1], [5]], 1)[1].ravel()
    array([1, 0, 1])
    """
    search = _NeighborSearch(metric, metric_params, box_size, n_jobs)
    return search.run(X, check_count("n_neighbors", n_neighbors), query)


class _NeighborSearch(DensityClusterer):
    """Takes input just as the estimators do."""

    verbose = False

    def __init__(self, metric: Any, metric_params: Any, box_size: Any, n_jobs: int | None) -> None:
        self.metric = metric
        self.metric_params = metric_params
        self.box_size = box_size
        self.n_jobs = n_jobs

    def run(self, X: ArrayLike, k: int, query: ArrayLike | None) -> tuple[Floats, Ints]:
        rows = self._take_rows(X, None)
        queries = None if query is None else self._take_queries(query)
        k = min(k, len(rows.inverse) - (query is None))
        with np.errstate(over="ignore"):
            distances, indices = row_neighbors(self._index(), rows, k, queries)
        if queries is not None and self._metric.name == "euclidean":
            far = np.flatnonzero(np.isinf(distances[:, -1]))
            if len(far):  # Their squares overflow at the scale that suits X.
                largest = abs(self._metric._replace(scale=1.0).embed(queries[far])).max()
                scale = min(safe_scale(largest), self._metric.scale)
                index = build_index(
                    rows.points, self._metric._replace(scale=scale), self._workers()
                )
                distances[far], indices[far] = row_neighbors(index, rows, k, queries[far])
        return distances, indices
