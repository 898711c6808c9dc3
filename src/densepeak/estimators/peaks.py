"""What the peak methods share: the decision graph, and cutting it again."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from densepeak.estimators.base import DensityClusterer, cap_clusters
from densepeak.estimators.options import check_count, check_number
from densepeak.methods.count import automatic_centers
from densepeak.methods.peaks import (
    PeakTree,
    best_centers,
    centers_above,
    expand_tree,
    rank_centers,
    spread_labels,
)
from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.search.rows import Rows


def check_cut(
    n_clusters: int | None, min_density: float | None, min_delta: float | None, centers: object
) -> tuple[float, float] | None:
    """Refuse more than one way to cut. Returns the two thresholds, if those are the way."""
    by_thresholds = min_density is not None or min_delta is not None
    if (n_clusters is not None) + by_thresholds + (centers is not None) > 1:
        raise ValueError("recut takes one of n_clusters, min_density and min_delta, or centers")
    density, delta = (
        -np.inf if value is None else check_number(name, value, "[-inf, inf]")
        for name, value in (("min_density", min_density), ("min_delta", min_delta))
    )
    return (density, delta) if by_thresholds else None


def check_rows(centers: ArrayLike, n_rows: int) -> Ints:
    """Row numbers of centres."""
    chosen = np.asarray(centers)
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
        raise ValueError(f"centers must be a list of row numbers; got {centers!r}")
    for row in chosen:
        if not 0 <= row < n_rows:
            raise ValueError(f"centers has row {row}, outside 0 to {n_rows - 1}")
    return chosen.astype(np.intp)


class PeakClusterer(DensityClusterer):
    """An estimator whose clusters grow from centres on a decision graph.

    `fit` calls `_store_tree`, and then `_cut` with its centres.
    """

    n_clusters: int | None
    density_: Floats
    delta_: Floats
    parent_: Ints
    center_indices_: Ints
    cluster_centers_: Points
    _tree: PeakTree
    _TREE_POINTS = "distinct rows"

    def recut(
        self,
        n_clusters: int | None = None,
        *,
        min_density: float | None = None,
        min_delta: float | None = None,
        centers: ArrayLike | None = None,
    ) -> Self:
        """Choose the centres again, without repeating the search or changing a parameter.

        Give one of the three kinds of choice, or none for the automatic one. The densest row is
        always a centre.

        Parameters
        ----------
        n_clusters : int, optional
            The number of centres.
        min_density, min_delta : float, optional
            Rows that reach both are centres. One that is left out sets no limit.
        centers : array-like of int, optional
            Row numbers of the centres.
        """
        check_is_fitted(self)
        if limits := check_cut(n_clusters, min_density, min_delta, centers):
            self._cut(centers_above(self._tree, *limits))
        elif centers is not None:
            self._cut(rank_centers(self._tree, self._points_of(centers)))
        else:
            self._cut(self._choose_centers(n_clusters))
        return self

    def _check_n_clusters(self) -> None:
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters)

    def _tree_rows(self) -> Rows:
        """The points that `_tree` is about."""
        return self._rows

    def _points_of(self, centers: ArrayLike) -> Ints:
        inverse = self._tree_rows().inverse
        chosen = check_rows(centers, len(inverse))
        for row in chosen:
            if inverse[row] < 0:
                raise ValueError(f"centers has row {row}, which was screened out or has weight 0")
        return inverse[chosen]

    def _choose_centers(self, n_clusters: int | None) -> Ints:
        weights = self._tree_rows().weights
        if n_clusters is None:
            return automatic_centers(self._tree, weights)
        count = cap_clusters(check_count("n_clusters", n_clusters), len(weights), self._TREE_POINTS)
        return best_centers(self._tree, count)

    def _store_tree(self, tree: PeakTree) -> None:
        rows = self._tree_rows()
        self._tree = tree
        self.density_, self.delta_, self.parent_ = expand_tree(tree, rows, self._workers())

    def _assign(self, centers: Ints) -> Ints:
        """The labels of all the points, for these centres."""
        return spread_labels(self._tree.parent, centers)

    def _cut(self, centers: Ints) -> None:
        labels, rows = self._assign(centers), self._tree_rows()
        self.n_clusters_ = len(centers)
        self.center_indices_ = rows.first[centers].astype(np.intp)
        self.cluster_centers_ = rows.points[centers]
        self._store_labels(labels)
