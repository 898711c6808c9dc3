"""Distances that come as a matrix."""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, lowest_bit, shifted
from densepeak.runtime.lanes import WIDTH, load
from densepeak.search.scan.index import ScanIndex
from densepeak.search.scan.tiles import MIRRORED, OTHERS, Pairs, Tile, counts, put


@inline
def sift_row(tile: Tile, query: int, row: Pointer, bounds: Floats, pairs: Pairs, count: int) -> int:
    """List, from `count` on, the entries of a tile's row that are within bounds."""
    bound, mirrored = flat(bounds)[query], tile.pairing == MIRRORED
    for first in range(tile.left, tile.right, WIDTH):
        size = min(WIDTH, tile.right - first)
        maybe = (1 << size) - 1
        if size == WIDTH:
            distances = load(row, first - tile.left)
            far = distances > bound
            maybe &= ~(far & (distances > load(bounds, first)) if mirrored else far)
        while maybe:
            point, maybe = first + lowest_bit(maybe), maybe & (maybe - 1)
            reduced = row[point - tile.left] if row[point - tile.left] > 0 else 0.0
            near = reduced <= bound or (mirrored and reduced <= flat(bounds)[point])
            put(pairs, count, query, point, reduced)
            count += near and counts(tile.pairing, query, point)
    return count


@kernel
def sift_matrix(tile: Tile, matrix: Floats, corner: int, bounds: Floats, pairs: Pairs) -> int:
    """The tile starts at the flat offset `corner` of the matrix."""
    count = 0
    for query in range(tile.top, tile.bottom):
        row = shifted(matrix, corner + (query - tile.top) * matrix.shape[1])
        count = sift_row(tile, query, row, bounds, pairs, count)
    return count


class MatrixIndex(ScanIndex):
    """Row i of the points is the distances from point i. Queries are such rows too."""

    pairing = OTHERS

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        rows = queries if among is None else queries[:, among]
        return np.where(rows > 0, rows, 0.0)

    def _within(self, asking: Points, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        corner = tile.top * len(self) + tile.left
        return room.head(sift_matrix(tile, asking, corner, bounds, room))
