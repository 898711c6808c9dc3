"""The one distance, for single pairs of embedded rows."""

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, shifted


@inline
def squared_distance(a: Pointer, b: Pointer, d: int, period: Floats | None) -> float:
    """Differences, squared and added axis by axis. `period` is the size of a periodic box."""
    total = 0.0
    for axis in range(d):
        gap = a[axis] - b[axis]
        if period is not None:
            gap = min(abs(gap), period[axis] - abs(gap))
        total += gap * gap
    return total


@kernel
def squared_distances(A: Floats, B: Floats, period: Floats | None) -> Floats:
    """The matrix from every row of A to every row of B."""
    matrix, d = np.empty((len(A), len(B))), A.shape[1]
    for i in range(len(A)):
        for j in range(len(B)):
            matrix[i, j] = squared_distance(shifted(A, i * d), shifted(B, j * d), d, period)
    return matrix
