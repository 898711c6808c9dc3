"""Projection on the principal axes."""

import functools
import threading

import numpy as np
from threadpoolctl import ThreadpoolController

from densepeak.runtime.arrays import Floats

_libraries = functools.cache(ThreadpoolController)  # Finding them takes milliseconds.
_ONE_AT_A_TIME = threading.Lock()  # The limit is the whole process's, and each fit restores it.


def principal_coordinates(points: Floats, weights: Floats, variance: float) -> Floats:
    """Weighted points, centred, on the fewest principal axes that hold a share of the variance."""
    shares = weights / weights.sum()
    # How BLAS rounds depends on its number of threads.
    with _ONE_AT_A_TIME, _libraries().limit(limits=1):
        centred = points - points[len(points) // 2]  # A mean would round a large constant.
        centred -= shares @ centred
        axes = _principal_axes(centred * np.sqrt(shares)[:, None], variance)
        return np.ascontiguousarray(centred @ axes)


def _principal_axes(rows: Floats, variance: float) -> Floats:
    """As columns. They come from the smaller of the two matrices of inner products."""
    wide = len(rows) < rows.shape[1]
    spreads, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    held = np.cumsum(np.maximum(spreads[::-1], 0))
    chosen = -1 - np.arange(np.searchsorted(held, variance * held[-1]) + 1)
    if not wide:
        return vectors[:, chosen]
    lengths = np.sqrt(spreads[chosen]) if held[-1] else 1.0
    return np.asarray(rows.T @ (vectors[:, chosen] / lengths))
