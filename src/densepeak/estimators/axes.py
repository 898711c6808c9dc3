"""The matrices that make the standardized, Mahalanobis and weighted distances plain ones."""

from typing import Any

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.search.rows import Rows

_ROUNDING = 1e-14  # of a column's largest value: less spread than this is none
_SLIP = 1e-6  # of the largest eigenvalue: how far below 0 a caller's matrix may have one


def find_axes(name: str, params: dict[str, Any], rows: Rows) -> Floats:
    """A matrix, or a factor for each column. With no `params`, the rows' own spread is undone."""
    d = rows.points.shape[1]
    if not params:
        return _whitening(rows, rotate=name == "mahalanobis")
    if name == "mahalanobis":
        return _factor(_given(params, "VI", (d, d)))
    if name == "seuclidean":
        variances = _given(params, "V", (d,))
        if not (variances > 0).all():
            raise ValueError(f"V in metric_params must be positive; got {variances.min():g}")
        return 1 / np.sqrt(variances)
    weights = column_weights(params, d)
    with np.errstate(over="ignore"):
        factors = np.where(weights > 0, weights ** (1 / float(params.get("p", 2))), 0.0)
    if np.count_nonzero(factors) < np.count_nonzero(weights):
        raise ValueError("w in metric_params has a weight so small that w**(1/p) is 0")
    return factors


def column_weights(params: dict[str, Any], d: int) -> Floats:
    """A copy of the `w` in `params`."""
    weights = _given(params, "w", (d,))
    if weights.min() < 0 or not weights.any():
        raise ValueError("w in metric_params must not be negative, nor all zeros")
    return weights


def _given(params: dict[str, Any], key: str, shape: tuple[int, ...]) -> Floats:
    values = np.array(params[key], np.float64)
    if values.size != np.prod(shape) or not np.isfinite(values).all():
        raise ValueError(f"{key} in metric_params must be finite numbers of shape {shape}")
    return values.reshape(shape)


def _whitening(rows: Rows, rotate: bool) -> Floats:
    """Columns, or if rotated directions, in which the rows do not vary count for nothing."""
    sizes = np.abs(rows.points).max(axis=0)
    units = 2.0 ** np.clip(np.frexp(sizes)[1], -1000, 1000)  # in which no square overflows
    centered = rows.points / units
    centered -= np.average(centered, axis=0, weights=rows.weights)
    centered[:, (rows.points == rows.points[0]).all(axis=0)] = 0
    centered *= np.sqrt(rows.weights / max(rows.weights.sum() - 1, 1))[:, None]
    spread = np.linalg.norm(centered, axis=0)
    spread[spread == 0] = np.inf
    factors: Floats = 1 / spread / units
    if not rotate:
        return factors
    # Not from the covariance, in whose squares one far row would drown the other directions.
    _, lengths, directions = np.linalg.svd(np.linalg.qr(centered / spread, "r"), False)
    lengths[lengths <= _ROUNDING * (1 + np.linalg.norm(directions / spread, axis=1))] = np.inf
    return np.ascontiguousarray(factors[:, None] * directions.T / lengths)


def _factor(inverse_covariance: Floats) -> Floats:
    """A matrix whose product with its transpose is this one."""
    units = np.sqrt(np.abs(inverse_covariance.diagonal()))
    units[units == 0] = 1
    scaled = inverse_covariance / units / units[:, None]
    values, vectors = np.linalg.eigh((scaled + scaled.T) / 2)
    if values[0] < -_SLIP * np.abs(values).max():
        raise ValueError("VI in metric_params must be positive semi-definite")
    return np.ascontiguousarray(units[:, None] * vectors * np.sqrt(np.maximum(values, 0)))
