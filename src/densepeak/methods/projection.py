"""Projection on the principal axes."""

import numpy as np
from threadpoolctl import threadpool_limits

from densepeak.runtime.arrays import Floats


def principal_coordinates(points: Floats, weights: Floats, variance: float) -> Floats:
    """Weighted points, centred, on the fewest principal axes that hold a share of the variance."""
    shares = weights / weights.sum()
    # How BLAS rounds depends on its number of threads.
    with threadpool_limits(1):
        centred = points - shares @ points
        scaled = centred * np.sqrt(shares)[:, None]
        if len(points) > 2 * points.shape[1]:
            scaled = np.linalg.qr(scaled, mode="r")
        _, spreads, axes = np.linalg.svd(scaled, full_matrices=False)
        held = np.cumsum((spreads / (spreads[0] or 1.0)) ** 2)
        axes = axes[: int(np.searchsorted(held, variance * held[-1])) + 1]
        return np.ascontiguousarray(centred @ axes.T)
