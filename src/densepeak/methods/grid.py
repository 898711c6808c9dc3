"""The occupied cells of a grid. Nothing here grows with the number of empty ones."""

import math
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers
from densepeak.search.metric import Metric
from densepeak.search.rows import distinct_rows


class Grid(NamedTuple):
    """Occupied cells, in lexicographic order."""

    cells: Floats  # (cells, d) whole-number coordinates
    weights: Floats  # of each cell
    cell_of: Ints  # of each point


def occupied_cells(coordinates: Floats, weights: Floats, workers: Workers) -> Grid:
    """Pool weighted points by their cells' coordinates, which are whole numbers from 0."""
    sizes = [int(size) + 1 for size in column_range(coordinates)[1]]
    if math.prod(sizes) > 4 * len(coordinates) or len(sizes) > 32:
        rows = distinct_rows(coordinates, weights, Metric(), workers)
        return Grid(rows.points, rows.weights, rows.inverse)
    # With about as many cells as points, a table of them is linear too, and spares a sort.
    keys = (coordinates @ np.cumprod([1, *sizes[:0:-1]], dtype=np.float64)[::-1]).astype(np.intp)
    totals = np.bincount(keys, weights)
    occupied = np.flatnonzero(totals)
    numbers = np.empty(len(totals), np.int32)
    numbers[occupied] = np.arange(len(occupied))
    cells = np.column_stack(np.unravel_index(occupied, sizes)).astype(np.float64)
    return Grid(cells, np.asarray(totals[occupied], np.float64), numbers[keys])


@kernel
def column_range(points: Floats) -> Floats:
    """The least and the greatest of each column. NumPy is slow at this on narrow arrays."""
    n, d = points.shape
    extremes = np.empty((2, d))
    values, low, high = flat(points), flat(extremes[0]), flat(extremes[1])
    for axis in range(d):
        low[axis] = high[axis] = values[axis]
    for i in range(n):
        for axis in range(d):
            value = values[i * d + axis]
            if value < low[axis]:
                low[axis] = value
            if value > high[axis]:
                high[axis] = value
    return extremes
