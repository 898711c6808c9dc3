"""Maps of rows to places whose squared distances stand for another metric's.

A row's place depends on that row alone, to the last bit.
"""

import math

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import shifted


def unit_rows(X: Points) -> Points:
    """Dense or sparse rows, none all zeros, each scaled to length 1."""
    if not isinstance(X, np.ndarray):
        unit = _unit_rows(X.data, X.indptr.astype(np.int64))
        return type(X)((unit, X.indices, X.indptr), X.shape)
    return _unit_rows(X.ravel(), np.arange(len(X) + 1) * X.shape[1]).reshape(X.shape)


def centered_unit_rows(X: Floats) -> Floats:
    """Rows that are not constant, with mean 0 and length 1. Exact shifts and multiples coincide."""
    rows = X / 2  # so that no difference overflows
    rows -= rows.min(axis=1, keepdims=True)
    rows /= rows.max(axis=1, keepdims=True)
    rows -= rows.mean(axis=1, keepdims=True)
    return np.asarray(unit_rows(rows))


def on_sphere(X: Floats) -> Floats:
    """Latitudes and longitudes, in degrees, on the unit sphere."""
    latitude = np.radians(X[:, 0])
    longitude = np.radians(X[:, 1] - 360 * np.floor(X[:, 1] / 360 + 0.5))
    ring = np.where(np.abs(X[:, 0]) == 90, 0.0, np.cos(latitude))
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def along_axes(X: Floats, axes: Floats) -> Floats:
    """The rows times a matrix, or times a factor for each column."""
    return X * axes if axes.ndim == 1 else _multiply(X, axes)


@kernel
def _multiply(X: Floats, matrix: Floats) -> Floats:
    """BLAS may round a row differently in another place among the rows."""
    (n, d), width = X.shape, matrix.shape[1]
    product = np.zeros((n, width))
    for first in range(0, n, 16):
        for axis in range(d):
            factors = shifted(matrix, axis * width)
            for i in range(first, min(first + 16, n)):
                row, value = shifted(product, i * width), X[i, axis]
                for j in range(width):
                    row[j] += value * factors[j]
    return product


@kernel
def _unit_rows(values: Floats, starts: Ints) -> Floats:
    """Rows that lie end to end, each scaled to length 1. Zeros may be left out of them."""
    units = np.empty(len(values))
    for row in range(len(starts) - 1):
        given, unit = shifted(values, starts[row]), shifted(units, starts[row])
        size, peak, squares = starts[row + 1] - starts[row], 0.0, 0.0
        for i in range(size):
            peak = max(peak, abs(given[i]))
        # Dividing by the peak gives every exact multiple of a row the same bits.
        for i in range(size):
            unit[i] = given[i] / peak
        for i in range(size):
            squares += unit[i] * unit[i]
        norm = math.sqrt(squares)
        for i in range(size):
            unit[i] /= norm
    return units
