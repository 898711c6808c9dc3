"""Distinct rows with weights: the form that every method works on.

The distinct rows are called points. They stand in lexicographic order, so nothing computed from
them depends on the order of the input, and a tie goes to the point with the lower number.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Bools, Floats, Ints, Points
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.lookup import look_up
from densepeak.runtime.workers import Workers
from densepeak.search.given.twins import first_copies
from densepeak.search.metric import Metric
from densepeak.search.sorting import sort_rows


class Rows(NamedTuple):
    """The points of an input, and the way back to its rows."""

    points: Points
    weights: Floats  # of each point: the sum over its copies, always positive
    first: Ints  # of each point: the first input row that it stands for
    inverse: Ints  # of each input row: its point, or -1 if it has weight 0

    def expand(self, values: NDArray[Any], absent: float = -1) -> NDArray[Any]:
        """Values of the points as values of the input rows; `absent` for rows of weight 0."""
        return look_up(values, self.inverse, absent)

    def subset(self, chosen: Bools) -> "Rows":
        """Only these points. The rows of the others become rows of weight 0."""
        points = np.flatnonzero(chosen)
        numbers = np.full(len(chosen), -1, np.int32)
        numbers[points] = np.arange(len(points), dtype=np.int32)
        kept = self.points.take(points, axis=0), self.weights.take(points), self.first.take(points)
        return Rows(*kept, self.expand(numbers))


def distinct_rows(X: Points, weights: Floats | None, metric: Metric, workers: Workers) -> Rows:
    """Collapse the copies among standardized rows. At least one weight must be positive."""
    if weights is not None and not weights.all():
        present = np.flatnonzero(weights)
        rows = distinct_rows(_only(X, present, metric), weights[present], metric, workers)
        inverse = np.full(X.shape[0], -1, np.int32)
        inverse[present] = rows.inverse
        return rows._replace(first=present[rows.first].astype(np.int32), inverse=inverse)
    if metric.name == "precomputed":  # With no coordinates, the points keep the order of the rows.
        first, inverse = np.unique(first_copies(X, workers), return_inverse=True)
        points = X if len(first) == len(inverse) else _only(X, first, metric)
        summed = np.bincount(inverse, weights).astype(np.float64)
        return Rows(points, summed, first.astype(np.int32), inverse.astype(np.int32))
    rows = _collapse(X, weights, workers)
    return _merge_coincident(rows, metric, workers) if metric.merges_rows else rows


def _only(X: Points, chosen: Ints, metric: Metric) -> Points:
    """Some of the rows, or the distances among them."""
    return X[np.ix_(chosen, chosen)] if metric.name == "precomputed" else X[chosen]


def _collapse(X: Points, weights: Floats | None, workers: Workers) -> Rows:
    rows = _collapse_dense(X, workers) if isinstance(X, np.ndarray) else _collapse_sparse(X)
    if weights is None:
        return rows
    inverse = rows.inverse
    if len(rows.first) < len(inverse) and (weights != np.floor(weights)).any():
        # A sum of fractions depends on its order: add each point's weights from the smallest up.
        order = np.argsort(weights)
        inverse, weights = inverse[order], weights[order]
    return rows._replace(weights=np.asarray(np.bincount(inverse, weights), np.float64))


def _collapse_sparse(X: Points) -> Rows:
    """Each row is spelled in bytes that sort as the dense rows would."""
    X = X.copy()
    X.eliminate_zeros()
    negative, middle = X.data < 0, 2**62
    # Where two rows first differ in which column is filled, the sign of that entry decides.
    places = middle + np.where(negative, -1, 1) * (X.shape[1] - X.indices.astype(np.int64))
    values = X.data.view(np.int64) ^ -negative.astype(np.int64)
    text, end = np.column_stack([places, values]).astype(">i8").tobytes(), middle.to_bytes(8)
    keys = np.array([text[16 * a : 16 * b] + end for a, b in pairwise(X.indptr.tolist())], object)
    _, first, inverse, copies = np.unique(keys, True, True, True)
    return Rows(X[first], copies.astype(float), first.astype(np.int32), inverse.astype(np.int32))


def _collapse_dense(X: Floats, workers: Workers) -> Rows:
    order, is_new = sort_rows(X)
    starts = np.flatnonzero(np.append(is_new, True))
    n = len(starts) - 1
    first, inverse = np.empty(n, np.int32), np.empty(len(X), np.int32)
    rows = Rows(np.empty((n, X.shape[1])), np.empty(n), first, inverse)
    workers.run(_fill, n, X, order, starts, rows, grain=1 + 2**16 // X.shape[1])
    return rows


@kernel
def _fill(start: int, stop: int, X: Floats, order: Ints, starts: Ints, rows: Rows) -> None:
    d, row_at, begin = X.shape[1], flat(order), flat(starts)
    for point in range(start, stop):
        row = flat(rows.first)[point] = row_at[begin[point]]
        flat(rows.weights)[point] = begin[point + 1] - begin[point]
        for axis in range(d):
            flat(rows.points)[point * d + axis] = flat(X)[row * d + axis] + 0.0
    point = start
    for i in range(begin[start], begin[stop]):
        point += i == begin[point + 1]
        flat(rows.inverse)[row_at[i]] = point


def _merge_coincident(rows: Rows, metric: Metric, workers: Workers) -> Rows:
    """Points that the metric cannot tell apart become copies of the smallest of them."""
    places = _collapse(metric.embed(rows.points), rows.weights, workers)
    if len(places.first) == len(rows.first):
        return rows
    order = np.argsort(places.first)
    inverse = np.argsort(order).astype(np.int32)[places.inverse[rows.inverse]]
    first = np.unique(inverse, return_index=True)[1].astype(np.int32)
    return Rows(rows.points[places.first[order]], places.weights[order], first, inverse)
