"""Gaussian sums over a tile, from products of centred rows in float64."""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, aligned_empty
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, scratch, shifted
from densepeak.runtime.lanes import WIDTH
from densepeak.runtime.workers import Workers
from densepeak.search.products.multiply import ROWS, multiply
from densepeak.search.products.sift import CACHED_BYTES
from densepeak.search.products.sketch import centered_square
from densepeak.search.scan.terms import STRIP, Terms, add_strip
from densepeak.search.scan.tiles import MIRRORED, Pairs, Tile

_PRODUCTS = ROWS * STRIP


class Centered(NamedTuple):
    panels: Floats  # (panels, d, ROWS), padded to whole vectors
    squares: Floats


def center_rows(rows: Floats, center: Floats, workers: Workers) -> Centered:
    n, d = rows.shape
    centered = Centered(aligned_empty((n + -n % WIDTH) // ROWS, d, ROWS), np.empty(n))
    centered.panels[n // ROWS :] = 0
    workers.run(_pack, n, rows, center, centered, grain=ROWS * (1 + 2**13 // d))
    return centered


@kernel
def _pack(start: int, stop: int, rows: Floats, center: Floats, centered: Centered) -> None:
    d = rows.shape[1]
    for i in range(start, stop):
        row, column = shifted(rows, i * d), shifted(centered.panels, (i & -ROWS) * d + i % ROWS)
        for axis in range(d):
            column[axis * ROWS] = row[axis] - flat(center)[axis]
        centered.squares[i] = centered_square(row, flat(center), d)


@kernel
def add_tile(tile: Tile, queries: Floats, points: Floats, terms: Terms, unsure: Pairs) -> int:
    """Add the sure terms between two sets of panels. Lists the others, and returns how many."""
    products, d, count = scratch(_PRODUCTS, np.float64), points.shape[1], 0
    span = min(max(CACHED_BYTES // (8 * d) & -WIDTH, 2 * WIDTH), STRIP)
    for left in range(tile.left, tile.right, span):
        right = min(left + span, tile.right)
        for top in range(tile.top, tile.bottom, ROWS):
            first = max(left, top & -WIDTH) if tile.pairing == MIRRORED else left
            for column in range(first, right, WIDTH):
                out = shifted(products, column - first)
                multiply(shifted(queries, top * d), shifted(points, column * d), d, out, STRIP)
            strip = Tile(top, min(top + ROWS, tile.bottom), first, right, tile.pairing)
            count = add_strip(terms, strip, products, unsure, count)
    return count
