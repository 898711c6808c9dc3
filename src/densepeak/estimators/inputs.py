"""The door: whatever a caller passes becomes the one array form that kernels are compiled for."""

from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.utils import check_array

from densepeak.runtime.arrays import Bools, Floats, Ints, Points
from densepeak.runtime.compiler import kernel
from densepeak.search.index import MAX_POINTS

# What scikit-learn's `check_array` and `validate_data` are asked for.
ARRAY_FORM = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}


def is_plain_array(X: Any) -> TypeGuard[NDArray[Any]]:
    """Whether X is a table of real numbers that is not empty, and has no names or mask."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"


def check_values(X: Points, columns: Any = None) -> tuple[Points, float]:
    """A table of finite values as kernels take it, and its largest magnitude."""
    if X.shape[0] > MAX_POINTS:
        raise ValueError(f"X has {X.shape[0]:,} rows, and one machine takes up to {MAX_POINTS:,}")
    if issparse(X):
        X = csr_array(X, copy=True)
        X.sum_duplicates()  # This also sorts each row, and keeps stored zeros.
    else:
        X = _kernel_form(X)
    values = stored_values(X)
    largest = float(np.int64(_largest_bits(values.ravel().view(np.int64))).view(np.float64))
    if not np.isfinite(largest):
        row, column, value = first_entry(X, ~np.isfinite(values))
        found = "NaN" if np.isnan(value) else "infinity"
        name = "" if columns is None else f" ({columns[column]!r})"
        raise ValueError(f"X contains {found} at row {row}, column {column}{name}")
    return X, largest


def _kernel_form(values: NDArray[Any]) -> Floats:
    """Any other form would compile each kernel again."""
    values = np.asarray(values, np.float64, order="C")
    return values if values.flags.behaved else values.copy()


@kernel
def _largest_bits(floats: Ints) -> int:
    """Of the largest magnitude. As integers, infinity and then NaN come after every number."""
    largest = 0
    for i in range(len(floats)):
        largest = max(largest, floats[i] & (2**63 - 1))
    return largest


def stored_values(X: Points) -> Floats:
    values: Floats = X.data if issparse(X) else X
    return values


def first_entry(X: Points, chosen: Bools) -> tuple[int, int, float]:
    """The row, column and value of the first chosen one of the `stored_values`."""
    at = int(chosen.argmax())
    if issparse(X):
        return int(X.indptr.searchsorted(at, "right")) - 1, X.indices[at], X.data[at]
    row, column = divmod(at, X.shape[1])
    return row, column, X[row, column]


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
    with np.errstate(over="ignore"):
        check_total_weight(weights.sum(), "sample_weight", whole=whole)
    return _kernel_form(weights)


def check_total_weight(total: float, name: str, *, whole: bool) -> None:
    """Counts of copies must add up exactly, and other weights must not overflow."""
    bits = 53 if whole else 1023
    if total >= 2.0**bits:
        raise ValueError(f"{name} must add up to less than 2**{bits}")
