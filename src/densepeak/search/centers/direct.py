"""Distances from points to every centre, 32 centres at a time."""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, broadcast, load, root, store
from densepeak.search.pairs import squared_distance


@kernel
def as_blocks(centers: Floats) -> Floats:
    """Centres in the layout of a tree's leaves. The spare lanes are infinitely far away."""
    k, d = centers.shape
    blocks = np.full((-(-k // WIDTH), d, WIDTH), np.inf)
    for center in range(k):
        for axis in range(d):
            blocks[center // WIDTH, axis, center % WIDTH] = centers[center, axis]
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
    """The squared distances from a block of centres to a point whose axes are side by side."""
    squares = broadcast(0.0)
    for axis in range(d):
        gap = load(block, axis * WIDTH) - row[axis]
        squares = squares + gap * gap
    return squares


@kernel
def center_distances(start: int, stop: int, points: Floats, blocks: Floats, table: Floats) -> None:
    """Fill in the distance from each point to each centre."""
    d, k, roots = points.shape[1], table.shape[1], scratch(WIDTH, np.float64)
    for i in range(start, stop):
        for first in range(0, k, WIDTH):
            store(roots, 0, root(to_row(shifted(blocks, first * d), shifted(points, i * d), d)))
            for lane in range(min(WIDTH, k - first)):
                flat(table)[i * k + first + lane] = roots[lane]


@kernel
def own_errors(
    start: int, stop: int, points: Floats, centers: Floats, labels: Ints, errors: Floats
) -> None:
    """Fill in the squared distance from each point to the centre of its cluster."""
    d = points.shape[1]
    for i in range(start, stop):
        center = shifted(centers, flat(labels)[i] * d)
        flat(errors)[i] = squared_distance(shifted(points, i * d), center, d, None)
