"""Grid screening (Xu, Ding, Sun and Liao, 2018): which points SDPC keeps."""

import math

import numpy as np

from densepeak.methods.grid import column_range, occupied_cells
from densepeak.runtime.arrays import Bools, Floats, Ints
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


def least_kept(weights: Floats, n_cells: Ints, ratio: float) -> float:
    """The weight from which a cell is kept, given how many cells have each of some rising ones."""
    kept = max(math.floor((1 - ratio) * int(n_cells.sum()) + 0.5), 1)
    return float(weights[::-1][np.searchsorted(np.cumsum(n_cells[::-1]), kept)])


def screen(points: Floats, weights: Floats, ratio: float, scale: float, workers: Workers) -> Bools:
    """The points in the fullest 1 - ratio of the occupied cells, or in one tied with the last."""
    low, high = column_range(points)
    side = cell_side(high - low, weights.sum(), scale)
    grid = occupied_cells(cell_coordinates(points, low, side), weights, workers)
    least = least_kept(*np.unique(grid.weights, return_counts=True), ratio)
    return np.asarray((grid.weights >= least).take(grid.cell_of))
