"""The occupied cells of a grid. Nothing here grows with the number of empty ones."""

import math
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers
from densepeak.search.extremes import column_range
from densepeak.search.metric import Metric
from densepeak.search.rows import distinct_rows


class Grid(NamedTuple):
    """Occupied cells, in lexicographic order."""

    cells: Floats  # (cells, d) whole-number coordinates
    weights: Floats  # of each cell
    cell_of: Ints  # of each point


def occupied_cells(
    points: Floats, weights: Floats, workers: Workers, box: Floats | None = None, side: float = 1.0
) -> Grid:
    """Pool weighted points in the cubes that start at the low corner of their box.

    Without a box, the points are their cells' coordinates: whole numbers from 0.
    """
    if box is None:
        box = column_range(points)
        box[0] = 0.0
    sizes = cell_coordinates(box[1:], box[0], side)[0] + 1
    # With about as many cells as points, a table of them is linear too, and spares a sort.
    if math.prod(sizes.tolist()) <= min(4 * len(points) + 2**14, 2**31):
        return _tabulate(points, weights, box[0], side, sizes.astype(np.int64))
    rows = distinct_rows(cell_coordinates(points, box[0], side), weights, Metric(), workers)
    return Grid(rows.points, rows.weights, rows.inverse)


@inline
def _coordinate(offset: float, side: float) -> float:
    return float(np.floor(min(offset / side, 1e300))) if offset else 0.0


@kernel
def cell_coordinates(points: Floats, low: Floats, side: float) -> Floats:
    """The cell of each point, on the grid that starts at `low`."""
    n, d = points.shape
    cells = np.empty((n, d))
    for i in range(n):
        for axis in range(d):
            offset = flat(points)[i * d + axis] - flat(low)[axis]
            flat(cells)[i * d + axis] = _coordinate(offset, side)
    return cells


@kernel
def _tabulate(points: Floats, weights: Floats, low: Floats, side: float, sizes: Ints) -> Grid:
    (n, d), count = points.shape, 0
    table, cell_of = np.zeros(sizes.prod(), np.int32), np.empty(n, np.int32)
    members = np.empty(n + 1, np.int32)
    for i in range(n):
        slot = 0
        for axis in range(d):
            offset = flat(points)[i * d + axis] - flat(low)[axis]
            slot = slot * flat(sizes)[axis] + int(_coordinate(offset, side))
        flat(cell_of)[i], flat(table)[slot] = slot, i + 1
    for slot in range(len(table)):
        member = flat(table)[slot]
        flat(members)[count], flat(table)[slot] = member - 1, count
        count += member > 0
    cells, totals = np.empty((count, d)), np.zeros(count)
    for cell in range(count):
        for axis in range(d):
            offset = flat(points)[flat(members)[cell] * d + axis] - flat(low)[axis]
            flat(cells)[cell * d + axis] = _coordinate(offset, side)
    for i in range(n):
        cell = flat(cell_of)[i] = flat(table)[flat(cell_of)[i]]
        flat(totals)[cell] += flat(weights)[i]
    return Grid(cells, totals, cell_of)
