"""The door for distances that a caller has worked out."""

import numpy as np
from scipy.sparse import csr_array, issparse

from densepeak.estimators.inputs import first_entry, stored_values
from densepeak.runtime.arrays import Floats, Points
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.search.metric import ROUNDING
from densepeak.search.rows import Rows

_SLIP = 1e-2  # They may stray from a metric's by this share of the largest.
_SIDE = 32  # of a tile that is compared with its mirror image


def check_matrix(X: Points, largest: float) -> None:
    """Refuse what cannot be the distances among rows."""
    n = X.shape[0]
    if X.shape != (n, n):
        raise ValueError(f"metric='precomputed' needs a square matrix; got shape {X.shape}")
    check_signs(X, largest)
    if (own := X.diagonal() > _SLIP * largest).any():
        raise ValueError(
            f"row {own.argmax()} is at distance {X.diagonal()[own.argmax()]:g} from itself. "
            "metric='precomputed' takes distances, not similarities or connectivity"
        )
    if not issparse(X) and (at := _first_uneven(X, _SLIP * largest)) >= 0:
        i, j = divmod(at, n)
        raise ValueError(
            f"metric='precomputed' needs a symmetric matrix; X[{i}, {j}] is {X[i, j]:g} "
            f"and X[{j}, {i}] is {X[j, i]:g}"
        )


def check_signs(distances: Points, largest: float) -> None:
    """Refuse precomputed distances that are below 0 by more than rounding."""
    values, least = stored_values(distances), -ROUNDING * largest
    if values.min(initial=0) < least:
        row, column, value = first_entry(distances, values < least)
        raise ValueError(
            f"Negative values in data are not distances: X has {value:g} at row {row}, "
            f"column {column}"
        )


def onto_first_copies(distances: Points, rows: Rows) -> Points:
    """A graph's edges to later copies, led to the first. A dense matrix has those already."""
    if not issparse(distances) or len(rows.first) == len(rows.inverse):
        return distances
    edges = distances.tocoo()
    points = rows.inverse[edges.col]
    ends = np.where(points < 0, edges.col, rows.first[points])
    once = np.unique(np.column_stack([edges.row, ends]), axis=0, return_index=True)[1]
    return csr_array((edges.data[once], (edges.row[once], ends[once])), edges.shape)


@kernel
def _first_uneven(X: Floats, slip: float) -> int:
    """The flat place of an entry that differs from its mirror image, or -1."""
    n, values = len(X), flat(X)
    for top in range(0, n, _SIDE):
        for left in range(top, n, _SIDE):
            for i in range(top, min(top + _SIDE, n)):
                for j in range(left, min(left + _SIDE, n)):
                    if abs(values[i * n + j] - values[j * n + i]) > slip:
                        return i * n + j
    return -1
