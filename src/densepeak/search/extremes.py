"""The extremes of each column. NumPy is slow at them on narrow arrays."""

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, shifted


def column_range(points: Floats) -> Floats:
    """The least and the greatest of each column."""
    extremes = column_extremes(points)[:2]
    extremes[1] *= -1
    return extremes


@kernel
def column_extremes(points: Floats) -> Floats:
    """The least value, the least negated value, and the least magnitude that is not zero."""
    d = points.shape[1]
    # Narrow rows are taken several at a time, which fills the vectors.
    width = d * -(-64 // d)
    wide, extremes = np.full((3, width), np.inf), np.full((3, d), np.inf)
    low, minus_high, finest = flat(wide), shifted(wide, width), shifted(wide, 2 * width)
    for first in range(0, points.size, width):
        values = shifted(points, first)
        for i in range(min(width, points.size - first)):
            value = values[i]
            size = abs(value) if value else np.inf
            low[i] = value if value < low[i] else low[i]
            minus_high[i] = -value if -value < minus_high[i] else minus_high[i]
            finest[i] = size if size < finest[i] else finest[i]
    for row in range(3):
        for i in range(width):
            extremes[row, i % d] = min(extremes[row, i % d], wide[row, i])
    return extremes
