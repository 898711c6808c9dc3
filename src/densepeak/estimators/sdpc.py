"""Density peaks on the rows that a grid finds crowded."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from densepeak.estimators.dpc import KernelPeakClusterer
from densepeak.estimators.options import check_choice, check_number
from densepeak.methods.cutoff import Pairs
from densepeak.methods.screening import Sieve, label_screened, restore_screened, screen
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.index import Index, Kernel, Neighbors
from densepeak.search.rows import Rows


class SDPC(KernelPeakClusterer):
    """Grid-screened density peaks: an approximation of `DPC` for large data of few columns.

    Rows in the sparsest cells of a grid are set aside, `DPC` clusters the rest, and the screened
    rows then join those clusters. Thin or sparse shapes can be lost.

    Parameters
    ----------
    n_clusters, kernel, cutoff, cutoff_percent, halo, n_jobs, verbose
        As in `DPC`. The percentile is over the retained rows.
    screen_ratio : float, default=0.7
        The share of the occupied cells to drop. Cells tied with the last one kept are kept.
    cell_scale : float, default=1.0
        A cell's side, in units of the side that gives the bounding box one cell for each row.
    assign : {"retained", "center"}, default="retained"
        A screened row takes the label of the nearest retained row, or of the nearest centre.
    restore_cutoffs : float, default=3.0
        Screened rows farther than this many cutoffs from every retained row are retained after
        all, so that a small sparse cluster keeps its centre.

    Attributes
    ----------
    retained_ : ndarray of shape (n_samples,)
        The rows that were clustered. The others have NaN in `density_` and `delta_`, and parent -1.

    The other attributes are those of `DPC`.

    References
    ----------
    Xu, Ding, Sun and Liao, "Large-scale density peaks clustering algorithm based on grid
    screening", 2018. The paper's form is `assign="center", restore_cutoffs=float("inf")`.

    Examples
    --------
    >>> from densepeak import SDPC
    >>> SDPC(2, cutoff=1.5).fit_predict([[0], [1], [2], [10], [11], [13]])
    array([0, 0, 0, 1, 1, 1])
    """

    retained_: Bools
    _kept: Bools  # of the points
    _retained: Rows
    _hosts: Ints  # of each screened point: the nearest retained one
    _TREE_POINTS = "distinct retained rows"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        kernel: Kernel = "gaussian",
        cutoff: float | None = None,
        cutoff_percent: float | None = None,
        halo: bool = False,
        screen_ratio: float = 0.7,
        cell_scale: float = 1.0,
        assign: Literal["retained", "center"] = "retained",
        restore_cutoffs: float = 3.0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.cutoff = cutoff
        self.cutoff_percent = cutoff_percent
        self.halo = halo
        self.screen_ratio = screen_ratio
        self.cell_scale = cell_scale
        self.assign = assign
        self.restore_cutoffs = restore_cutoffs
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A weight is a whole number of copies; `y` is ignored."""
        self._check_options()
        rows = self._take_rows(X, sample_weight)
        points = self._metric.embed(rows.points)
        ratio, scale = float(self.screen_ratio), float(self.cell_scale)
        gaps = self._retain(screen(points, rows.weights, ratio, scale, self._workers()))

        def restore(farthest: float) -> None:
            nonlocal gaps
            if (restored := gaps > farthest).any():
                kept = self._kept.copy()
                kept[~self._kept] = restored
                gaps = self._retain(kept)

        sieve = Sieve(lambda: Pairs(self._tree_index(), self._retained.weights), restore)
        cutoff = self.cutoff or self._choose_cutoff
        self.cutoff_ = restore_screened(sieve, cutoff, self.restore_cutoffs, self.n_clusters)
        self.retained_ = self._retained.inverse >= 0
        self._find_peaks(self._tree_index())
        return self

    def _check_options(self) -> None:
        super()._check_options()
        check_number("screen_ratio", self.screen_ratio, "[0, 1)")
        check_number("cell_scale", self.cell_scale)
        check_choice("assign", self.assign, ("retained", "center"))
        check_number("restore_cutoffs", self.restore_cutoffs, "[0, inf]")

    def _retain(self, kept: Bools) -> Floats:
        """Keep these points. Returns how far each of the others is from them."""
        self._kept, self._retained = kept, self._rows.subset(kept)
        self._built.pop("retained", None)
        self._hosts, reduced = self._nearest_to_screened(self._tree_index())
        gaps: Floats = self._metric.distance(reduced)
        return gaps

    def _nearest_to_screened(self, index: Index) -> Neighbors:
        if self._kept.all():
            return Neighbors(np.empty(0, np.int32), np.empty(0))
        return index.nearest(self._rows.points.compress(~self._kept, axis=0))

    def _tree_rows(self) -> Rows:
        return self._retained

    def _tree_index(self) -> Index:
        return self._index_of("retained", self._retained)

    def _assign(self, centers: Ints) -> Ints:
        retained, hosts = super()._assign(centers), self._hosts
        if self.assign == "center":
            centers = np.sort(centers).astype(np.int32)
            index = build_index(self._retained.points[centers], self._metric, self._workers())
            hosts = centers[self._nearest_to_screened(index).ids]
        return label_screened(self._kept, retained, hosts)
