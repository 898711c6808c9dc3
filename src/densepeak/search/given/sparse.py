"""Sparse rows under the Euclidean, cosine and Manhattan metrics, with the bits of their dense form.

A column that is zero in both rows adds nothing to the one distance. Sparse products shortlist,
under the bound of `scan.terms` with d the most columns that two rows fill. The Manhattan
distance has the same form and bound: |a| stands for a square, and what a and b share for a product.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, scratch, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.gaussian import Gaussian
from densepeak.search.given.matrix import sift_row
from densepeak.search.metric import Metric
from densepeak.search.scan.estimates import EstimateIndex
from densepeak.search.scan.folds import Sums
from densepeak.search.scan.terms import STRIP, UNDERFLOW, Terms, add_strip, product_error
from densepeak.search.scan.tiles import Pairs, Tile

_END = 2**62  # after every column


class _Lines(NamedTuple):
    """Rows or columns, end to end."""

    starts: Ints
    places: Ints
    values: Floats

    @staticmethod
    def of(X: Points) -> "_Lines":
        return _Lines(X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data)


class _Rows(NamedTuple):
    """Embedded rows."""

    lines: _Lines
    columns: Ints  # of each entry: its place among the columns that the points fill, or after them
    squares: Floats
    d: int
    manhattan: bool


class SparseIndex(EstimateIndex):
    """Points and queries may also be dense arrays, which is worth it if they are mostly zeros."""

    side = STRIP

    def __init__(self, points: Points, metric: Metric, workers: Workers) -> None:
        super().__init__(points, metric, workers)
        rows = csr_array(points)
        self.filled = np.append(np.unique(rows.indices), _END)
        self.longest = int(np.diff(rows.indptr).max())
        self.own = own = self._rows(rows)
        parts = own.lines.values, own.columns, own.lines.starts
        self.by_column = _Lines.of(csr_array(parts, (len(self), len(self.filled))).tocsc())

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        among = np.arange(len(self)) if among is None else among
        n = queries.shape[0]
        pairs = Pairs.of(
            np.arange(n).repeat(len(among)), np.tile(among, n), np.empty(n * len(among))
        )
        return self._measure(self._rows(queries), pairs).reduced.reshape(n, -1)

    def _rows(self, X: Points) -> _Rows:
        X = self.metric.embed(csr_array(X))
        lines, sizes = _Lines.of(X), np.diff(X.indptr)
        columns = np.searchsorted(self.filled, lines.places)
        columns[self.filled[columns] != lines.places] = len(self.filled) - 1
        manhattan, d = self.metric.name == "manhattan", self.longest + int(sizes.max())
        with np.errstate(over="ignore"):
            terms = np.abs(X.data) if manhattan else X.data**2
            squares = np.bincount(np.arange(len(sizes)).repeat(sizes), terms, len(sizes))
        return _Rows(lines, columns, squares.astype(np.float64), d, manhattan)

    def _prepare(self, queries: Points | None) -> _Rows:
        return self.own if queries is None else self._rows(queries)

    def _widen(self, asking: _Rows, reduced: Floats, queries: slice) -> Floats:
        return reduced + UNDERFLOW

    def _sift(self, asking: _Rows, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        kept = 1 - product_error(asking.d + 1)
        return room.head(_sift(tile, asking, self.by_column, self.own.squares, kept, bounds, room))

    def _measure(self, asking: _Rows, pairs: Pairs) -> Pairs:
        _measure(asking.lines, self.own.lines, asking.manhattan, pairs)
        return pairs

    def _term_adder(self, asking: _Rows, sums: Sums, gaussian: Gaussian, weights: Floats) -> Any:
        terms = Terms.begin(sums, gaussian, weights, (asking.squares, self.own.squares), asking.d)
        return lambda tile, room: room.head(_add_tile(tile, asking, self.by_column, terms, room))


@inline
def _multiply(queries: _Rows, query: int, by_column: _Lines, tile: Tile, out: Pointer) -> None:
    """The products of a query with the points of a tile."""
    for j in range(STRIP):
        out[j] = 0.0
    starts, points, values = flat(by_column.starts), flat(by_column.places), flat(by_column.values)
    for entry in range(queries.lines.starts[query], queries.lines.starts[query + 1]):
        column, value = flat(queries.columns)[entry], flat(queries.lines.values)[entry]
        at, end = starts[column], starts[column + 1]
        size, sign = end - at, 1.0 if value > 0 else -1.0
        while size > 1:
            half = size >> 1
            at, size = at + half * (points[at + half - 1] < tile.left), size - half
        if size:
            at += points[at] < tile.left
        while at < end and points[at] < tile.right:
            shared = max(min(abs(value), values[at] * sign), 0.0)
            out[points[at] - tile.left] += shared if queries.manhattan else value * values[at]
            at += 1


@kernel
def _sift(
    tile: Tile,
    queries: _Rows,
    by_column: _Lines,
    squares: Floats,
    kept: float,
    bounds: Floats,
    pairs: Pairs,
) -> int:
    row, theirs, count = scratch(STRIP, np.float64), shifted(squares, tile.left), 0
    for query in range(tile.top, tile.bottom):
        _multiply(queries, query, by_column, tile, row)
        square = queries.squares[query]
        for j in range(tile.right - tile.left):
            row[j] = (theirs[j] + square) * kept - 2 * row[j]
        count = sift_row(tile, query, row, bounds, pairs, count)
    return count


@kernel
def _add_tile(tile: Tile, queries: _Rows, by_column: _Lines, terms: Terms, unsure: Pairs) -> int:
    row, count = scratch(STRIP, np.float64), 0
    for query in range(tile.top, tile.bottom):
        _multiply(queries, query, by_column, tile, row)
        strip = Tile(query, query + 1, tile.left, tile.right, tile.pairing)
        count = add_strip(terms, strip, row, unsure, count)
    return count


@inline
def _term(gap: float, manhattan: bool) -> float:
    return abs(gap) if manhattan else gap * gap


@kernel
def _measure(A: _Lines, B: _Lines, manhattan: bool, pairs: Pairs) -> None:
    """The one distance, over the columns that either row fills."""
    for at in range(len(pairs.reduced)):
        query, point, total = pairs.queries[at], pairs.points[at], 0.0
        a, a_end, b, b_end = (
            A.starts[query],
            A.starts[query + 1],
            B.starts[point],
            B.starts[point + 1],
        )
        while a < a_end and b < b_end:
            ahead = flat(A.places)[a] - flat(B.places)[b]
            gap = flat(A.values)[a] * (ahead <= 0) - flat(B.values)[b] * (ahead >= 0)
            total, a, b = total + _term(gap, manhattan), a + (ahead <= 0), b + (ahead >= 0)
        for rest in range(a, a_end):
            total += _term(flat(A.values)[rest], manhattan)
        for rest in range(b, b_end):
            total += _term(flat(B.values)[rest], manhattan)
        pairs.reduced[at] = total
