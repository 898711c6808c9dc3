"""Distances that a function works out, one tile at a time."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.workers import Workers
from densepeak.search.given.matrix import sift_matrix
from densepeak.search.index import Neighbors
from densepeak.search.metric import ROUNDING, Metric
from densepeak.search.scan.index import ScanIndex
from densepeak.search.scan.tiles import Pairs, Tile


class _Asking(NamedTuple):
    rows: Points
    twins: Ints  # the point that each row equals, or -1


class FunctionIndex(ScanIndex):
    """A metric of SciPy, or a function. A pair is measured with the smaller row first.

    Equal rows are at distance 0, where a metric may give rounding noise, NaN or a positive number.
    """

    def __init__(self, points: Points, metric: Metric, workers: Workers) -> None:
        super().__init__(points, metric, workers)
        self.operands = self._operands(points)
        row_size = max(self.operands.size / points.shape[0], 1)
        self.side = 32 if callable(metric.name) else min(512, int(2**13 / row_size**0.5) + 1)

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        among = np.arange(len(self)) if among is None else among
        rows, twins = self._prepare(queries)
        matrix = self._between(rows, self.operands[among], np.nonzero(twins[:, None] == among))
        return np.where(matrix > 0, matrix, 0.0)

    def nearest(self, queries: Points, among: Ints | None = None) -> Neighbors:
        """A point is nearest to itself, though others may be at distance 0 too."""
        found, twins = super().nearest(queries, among), self._prepare(queries).twins
        known = twins >= 0 if among is None else np.isin(twins, among)
        found.ids[known] = twins[known]
        return found

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {name: number for number, name in enumerate(_spellings(self.operands))}

    def _prepare(self, queries: Points | None) -> _Asking:
        if queries is None:
            return _Asking(self.operands, np.arange(len(self)))
        rows = self._operands(queries)
        return _Asking(rows, np.array([self._numbers.get(name, -1) for name in _spellings(rows)]))

    def _operands(self, rows: Points) -> Points:
        """The rows in the form that `_between` takes."""
        return rows

    def _shares_work(self, n_queries: int) -> bool:
        # A function of the caller's may not be safe in threads, and would hold the GIL anyway.
        return not callable(self.metric.name)

    def _within(self, asking: _Asking, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        rows, twins = (part[tile.top : tile.bottom] for part in asking)
        here = np.flatnonzero((twins >= tile.left) & (twins < tile.right))
        equal = here, twins[here] - tile.left
        matrix = self._between(rows, self.operands[tile.left : tile.right], equal)
        return room.head(sift_matrix(tile, matrix, 0, bounds, room))

    def _between(self, A: Points, B: Points, equal: tuple[Ints, ...]) -> Floats:
        name = self.metric.name
        measure = pairwise_distances if callable(name) else cdist
        matrix: Floats = measure(A, B, metric=name, **dict(self.metric.params))
        matrix[equal] = 0
        if name == "jensenshannon":  # Between proportional rows, SciPy may take the root of -1e-17.
            np.fmax(matrix, 0, out=matrix)
        if not -ROUNDING <= matrix.min() <= matrix.max() < np.inf:
            valid = np.isfinite(matrix) & (matrix >= -ROUNDING)
            i, j = np.unravel_index(valid.argmin(), matrix.shape)
            with np.printoptions(threshold=8):
                rows = "two rows" if self.metric.sparse else f"{A[i]} and {B[j]}"
            raise ValueError(
                f"metric={getattr(name, '__name__', name)!r} gives {matrix[i, j]:g} between "
                f"{rows}; a distance must be finite and not negative"
            )
        return np.ascontiguousarray(matrix, np.float64)


def _spellings(rows: Points) -> list[bytes]:
    """Bytes that are equal where the rows are."""
    if isinstance(rows, np.ndarray):
        return [row.tobytes() for row in rows + 0]  # Adding 0 turns -0.0 into 0.0.
    rows = rows.copy()
    rows.eliminate_zeros()
    entries = np.column_stack([rows.indices, rows.data])
    return [part.tobytes() for part in np.split(entries, rows.indptr[1:-1])]
