"""Grid screening (Xu, Ding, Sun and Liao, 2018): which points SDPC keeps."""

import math

import numpy as np

from densepeak.methods.grid import column_range, occupied_cells
from densepeak.runtime.arrays import Bools, Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers


def cell_side(spans: Floats, n_rows: float, scale: float) -> float:
    """scale * (product of the spans / n) ** (1 / d), leaving out constant columns."""
    spans = spans[spans > 0]
    if not len(spans):
        return 1.0
    # In units of a power of two, so that data scaled by one falls into the same cells.
    exponent = math.frexp(spans.max())[1]
    logarithms = np.log(np.maximum(np.ldexp(spans, -exponent), math.ulp(0.0)))
    mean = (logarithms.sum() - math.log(n_rows)) / len(spans)
    return math.ldexp(scale * math.exp(mean), exponent)


@kernel
def cell_coordinates(points: Floats, low: Floats, side: float) -> Floats:
    """The cell of each point, on the grid that starts at `low`."""
    n, d = points.shape
    cells = np.empty((n, d))
    for i in range(n):
        for axis in range(d):
            offset = flat(points)[i * d + axis] - flat(low)[axis]
            flat(cells)[i * d + axis] = np.floor(min(offset / side, 1e300)) if offset else 0.0
    return cells


def kept_cells(n_cells: int, ratio: float) -> int:
    """How many of the fullest cells are kept, before ties."""
    return max(math.floor((1 - ratio) * n_cells + 0.5), 1)


def screen(points: Floats, weights: Floats, ratio: float, scale: float, workers: Workers) -> Bools:
    """The points in the fullest 1 - ratio of the occupied cells, or in one tied with the last."""
    low, high = column_range(points)
    side = cell_side(high - low, weights.sum(), scale)
    grid = occupied_cells(cell_coordinates(points, low, side), weights, workers)
    kept = kept_cells(len(grid.weights), ratio)
    return np.asarray((grid.weights >= np.partition(grid.weights, -kept)[-kept]).take(grid.cell_of))
