"""Distances that come as matrices: the caller's own, or a metric's, one tile at a time."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.index import Neighbors
from densepeak.search.metric import BOOLEAN, ROUNDING, Metric
from densepeak.search.scan.index import ScanIndex
from densepeak.search.scan.tiles import MIRRORED, OTHERS, Pairs, Tile, counts, put


@inline
def sift_row(tile: Tile, query: int, row: Pointer, bounds: Floats, pairs: Pairs, count: int) -> int:
    """List, from `count` on, the entries of a tile's row that are within bounds."""
    bound, mirrored = flat(bounds)[query], tile.pairing == MIRRORED
    for point in range(tile.left, tile.right):
        reduced = row[point - tile.left] if row[point - tile.left] > 0 else 0.0
        near = reduced <= bound or (mirrored and reduced <= flat(bounds)[point])
        if near and counts(tile.pairing, query, point):
            put(pairs, count, query, point, reduced)
            count += 1
    return count


@kernel
def _sift(tile: Tile, matrix: Floats, corner: int, bounds: Floats, pairs: Pairs) -> int:
    """The tile starts at the flat offset `corner` of the matrix."""
    count = 0
    for query in range(tile.top, tile.bottom):
        row = shifted(matrix, corner + (query - tile.top) * matrix.shape[1])
        count = sift_row(tile, query, row, bounds, pairs, count)
    return count


class MatrixIndex(ScanIndex):
    """Row i of the points is the distances from point i. Queries are such rows too."""

    pairing = OTHERS

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        rows = queries if among is None else queries[:, among]
        return np.where(rows > 0, rows, 0.0)

    def _within(self, asking: Points, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        corner = tile.top * len(self) + tile.left
        return room.head(_sift(tile, asking, corner, bounds, room))


class _Asking(NamedTuple):
    rows: Points
    twins: Ints  # the point that each row equals, or -1


class FunctionIndex(ScanIndex):
    """Any metric of scikit-learn, or a function. A pair is measured with the smaller row first.

    Equal rows are at distance 0, where a metric may give rounding noise, NaN or a positive number.
    """

    def __init__(self, points: Points, metric: Metric, workers: Workers) -> None:
        super().__init__(points, metric, workers)
        row_size = max(points.size / points.shape[0], 1)
        self.side = 32 if callable(metric.name) else min(512, int(2**13 / row_size**0.5) + 1)

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        among = np.arange(len(self)) if among is None else among
        equal = np.nonzero(self._prepare(queries).twins[:, None] == among)
        matrix = self._between(queries, self.points[among], equal)
        return np.where(matrix > 0, matrix, 0.0)

    def nearest(self, queries: Points, among: Ints | None = None) -> Neighbors:
        """A point is nearest to itself, though others may be at distance 0 too."""
        found, twins = super().nearest(queries, among), self._prepare(queries).twins
        known = twins >= 0 if among is None else np.isin(twins, among)
        found.ids[known] = twins[known]
        return found

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {name: number for number, name in enumerate(_spellings(self.points))}

    def _prepare(self, queries: Points | None) -> _Asking:
        if queries is None:
            return _Asking(self.points, np.arange(len(self)))
        return _Asking(queries, np.array([self._numbers.get(s, -1) for s in _spellings(queries)]))

    def _shares_work(self, n_queries: int) -> bool:
        # A function of the caller's may not be safe in threads, and would hold the GIL anyway.
        return not callable(self.metric.name)

    def _within(self, asking: _Asking, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        rows, twins = (part[tile.top : tile.bottom] for part in asking)
        here = np.flatnonzero((twins >= tile.left) & (twins < tile.right))
        equal = here, twins[here] - tile.left
        matrix = self._between(rows, self.points[tile.left : tile.right], equal)
        return room.head(_sift(tile, matrix, 0, bounds, room))

    def _between(self, A: Points, B: Points, equal: tuple[Ints, ...]) -> Floats:
        name = self.metric.name
        if name in BOOLEAN:
            A, B = A.astype(bool), B.astype(bool)
        matrix: Floats = pairwise_distances(A, B, metric=name, **dict(self.metric.params))
        matrix[equal] = 0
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
        return [row.tobytes() for row in rows + 0.0]
    rows = rows.copy()
    rows.eliminate_zeros()
    entries = np.column_stack([rows.indices, rows.data])
    return [part.tobytes() for part in np.split(entries, rows.indptr[1:-1])]
