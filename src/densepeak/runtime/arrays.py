"""The array types that the package passes around, and arrays laid out for vectors."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# One row for each point: a float64 array or, where the metric allows, a SciPy CSR array.
Points: TypeAlias = Any


def aligned_empty(*shape: int) -> Floats:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][:size].reshape(shape)
