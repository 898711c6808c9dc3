"""The door: whatever a caller passes becomes the one array form that kernels are compiled for."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from densepeak.estimators.options import check_choice, check_number
from densepeak.runtime.arrays import Floats, Points
from densepeak.search.metric import Metric, safe_scale

MAX_ROWS = 2**31 - 64  # Points are numbered with 32 bits.
# What scikit-learn's `check_array` and `validate_data` are asked for.
ARRAY_FORM = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}


def check_values(X: Points, columns: Any = None) -> tuple[Points, float]:
    """A float64 table of finite values as kernels take it, and its largest magnitude."""
    if X.shape[0] > MAX_ROWS:
        raise ValueError(f"X has {X.shape[0]:,} rows, and one machine takes up to {MAX_ROWS:,}")
    largest = float(np.maximum(X.max(), -X.min()))
    if not np.isfinite(largest):
        row, column = np.unravel_index(np.isfinite(X).argmin(), X.shape)
        found = "NaN" if np.isnan(X[row, column]) else "infinity"
        name = "" if columns is None else f" ({columns[column]!r})"
        raise ValueError(f"X contains {found} at row {row}, column {column}{name}")
    return np.require(X, requirements=["C", "A", "W", "E"]), largest


def check_weights(sample_weight: Any, n_rows: int, *, whole: bool = True) -> Floats | None:
    """One weight for each row, none negative and not all zero."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    try:
        weights = check_array(sample_weight, ensure_2d=False, allow_nd=True, **ARRAY_FORM)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold one number for each row: {error}") from None
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_rows},)")
    good = np.isfinite(weights) & (weights >= 0)
    if whole:
        good &= weights == np.floor(weights)
    if not good.all():
        expected = "whole numbers, which count copies," if whole else "finite"
        raise ValueError(
            f"sample_weight must be {expected} and not negative; "
            f"row {good.argmin()} has {weights[good.argmin()]:g}"
        )
    if not weights.any():
        raise ValueError("sample_weight is all zero: at least one weight must be positive")
    if whole and weights.sum() >= 2.0**53:
        raise ValueError("sample_weight must add up to less than 2**53")
    return np.require(weights, requirements=["C", "A", "W", "E"])


def check_metric(metric: Any, params: Any, box_size: Any, X: Points, largest: float) -> Metric:
    """The metric of a table whose values go up to `largest`."""
    check_choice("metric", metric, ("euclidean", "cosine", "haversine"))
    if params:
        raise ValueError(f"metric_params does not apply to metric={metric!r}")
    if box_size is None:
        return Metric(metric, None, safe_scale(largest) if metric == "euclidean" else 1.0)
    if metric != "euclidean":
        raise ValueError(f"box_size needs metric='euclidean'; got metric={metric!r}")
    sizes = [check_number("box_size", size) for size in np.asarray(box_size, object).ravel()]
    if len(sizes) not in (1, X.shape[1]):
        raise ValueError(
            f"box_size must be one number, or one for each of the {X.shape[1]} columns; "
            f"got {len(sizes)}"
        )
    return Metric(metric, np.full(X.shape[1], sizes), safe_scale(max(sizes)))
