"""Distances from points to every centre, 32 at a time."""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, broadcast, load, minimum, root, store, where
from densepeak.runtime.workers import Workers
from densepeak.search.pairs import measure_pairs


def pass_cost(k: int, d: int) -> int:
    """Of taking one point against k centres. A core does some 50 million of these in 1 ms."""
    return (k + 8) * (d + 2)


@inline
def fill_block(points: Floats, first: int, block: Pointer) -> None:
    """Lay out WIDTH points as a tree's leaf. Lanes beyond the last are infinitely far away."""
    (n, d), rows = points.shape, shifted(points, first * points.shape[1])
    if first + WIDTH <= n:
        for axis in range(d):
            for lane in range(WIDTH):
                block[axis * WIDTH + lane] = rows[lane * d + axis]
    else:
        for axis in range(d):
            store(block, axis * WIDTH, np.inf)
            for lane in range(n - first):
                block[axis * WIDTH + lane] = rows[lane * d + axis]


@kernel
def as_blocks(points: Floats) -> Floats:
    """An array (blocks, d, WIDTH) of all the points."""
    n, d = points.shape
    blocks = np.empty((-(-n // WIDTH), d, WIDTH))
    for first in range(0, n, WIDTH):
        fill_block(points, first, shifted(blocks, first * d))
    return blocks


@kernel
def moved_centers(centers: Floats, before: Floats) -> tuple[Ints, int]:
    """1 for each centre that is new or has moved; and bit `center % 64` for those and any gone."""
    moved, bits = np.ones(len(centers), np.int32), 0
    for center in range(max(len(centers), len(before))):
        same = center < min(len(centers), len(before))
        for axis in range(centers.shape[1] if same else 0):
            same &= centers[center, axis] == before[center, axis]
        if same:
            moved[center] = 0
        else:
            bits |= 1 << (center & 63)
    return moved, bits


@inline
def to_row(block: Pointer, row: Pointer, d: int) -> Lanes:
    """The squared distances from a block to a point whose axes are side by side."""
    squares = broadcast(0.0)
    for axis in range(d):
        gap = load(block, axis * WIDTH) - row[axis]
        squares = squares + gap * gap
    return squares


@inline
def nearest_of_all(block: Pointer, centers: Floats) -> Lanes:
    """The nearest centre of each point of a block, ties to the lower number."""
    (k, d), least, labels = centers.shape, broadcast(np.inf), broadcast(0.0)
    for center in range(k):
        squares = to_row(block, shifted(centers, center * d), d)
        labels, least = where(squares < least, float(center), labels), minimum(squares, least)
    return labels


@kernel
def center_distances(start: int, stop: int, points: Floats, blocks: Floats, table: Floats) -> None:
    """Fill in the distance from each point to each centre."""
    d, k, roots = points.shape[1], table.shape[1], scratch(WIDTH, np.float64)
    for i in range(start, stop):
        for first in range(0, k, WIDTH):
            store(roots, 0, root(to_row(shifted(blocks, first * d), shifted(points, i * d), d)))
            for lane in range(min(WIDTH, k - first)):
                flat(table)[i * k + first + lane] = roots[lane]


def own_errors(points: Floats, centers: Floats, labels: Ints, workers: Workers) -> Floats:
    """The squared distance from each point to the centre of its cluster."""
    errors = np.empty(len(points))

    def measure(start: int, stop: int) -> None:
        rows = np.arange(start, stop, dtype=np.int32)
        measure_pairs(points, centers, rows, labels[start:stop], errors[start:stop])

    workers.run(measure, len(points), grain=1 + 2**19 // (points.shape[1] + 8))
    return errors
