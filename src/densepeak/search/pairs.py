"""The one distance, for chosen pairs of embedded rows."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import I64, Pointer, flat, instruction, scratch, shifted
from densepeak.runtime.lanes import WIDTH, pick, store, vector_address
from densepeak.search.kdtree.geometry import address, to_point
from densepeak.search.space import Space

_BATCH = 8  # pairs, and axes, at a time
_STARTS = 2 * _BATCH


@inline
def squared_distance(a: Pointer, b: Pointer, d: int, total: float) -> float:
    """Differences, squared and added to a total axis by axis."""
    for axis in range(d):
        gap = a[axis] - b[axis]
        total += gap * gap
    return total


def squared_distances(A: Floats, B: Floats, space: Space) -> Floats:
    """The matrix of reduced distances from a few rows A to every row of B."""
    matrix = np.empty((len(A), len(B)))
    _fill_matrix(A, B, space, np.zeros((2 + len(A) // WIDTH, A.shape[1], WIDTH)), matrix)
    return matrix


@inline
def _lay_out(rows: Floats, first: int, last: int, blocks: Pointer) -> None:
    d = rows.shape[1]
    for i in range(first, last):
        place = address(blocks, d, i - first)
        for axis in range(d):
            place[axis * WIDTH] = flat(rows)[i * d + axis]


@kernel
def _fill_matrix(A: Floats, B: Floats, space: Space, blocks: Floats, matrix: Floats) -> None:
    """`blocks` is room for WIDTH rows of B, and then for A."""
    (n, d), found = B.shape, scratch(WIDTH, np.float64)
    block, points = flat(blocks), shifted(blocks, d * WIDTH)
    _lay_out(A, 0, len(A), points)
    for first in range(0, n, WIDTH):
        _lay_out(B, first, min(first + WIDTH, n), block)
        for i in range(len(A)):
            store(found, 0, to_point(block, address(points, d, i), d, space))
            for lane in range(min(WIDTH, n - first)):
                flat(matrix)[i * n + first + lane] = found[lane]


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    for bit in (1, 2, 4):
        lower = [lane - bit + _BATCH if lane & bit else lane for lane in range(_BATCH)]
        rows = [
            pick(builder, rows[i & ~bit], rows[i | bit], [lane + (i & bit) for lane in lower])
            for i in range(_BATCH)
        ]
    return rows


@instruction(types.void)
def _add_squares(builder: Any, A: Any, B: Any, starts: Any, steps: Any, out: Any) -> None:
    """Write the sums over the first `steps` batches of axes, for the rows at flat `starts`.

    Each pair's squares are computed side by side, and then turned so that a lane adds one pair's.
    """
    rows = [
        builder.gep(B if i % 2 else A, [builder.load(builder.gep(starts, [I64(i)]))])
        for i in range(_STARTS)
    ]
    zero = ir.Constant(ir.VectorType(ir.DoubleType(), _BATCH), None)
    totals = cgutils.alloca_once_value(builder, zero)
    with cgutils.for_range(builder, steps) as loop:
        axis = builder.mul(loop.index, I64(_BATCH))
        parts = [builder.load(vector_address(builder, row, axis, _BATCH), align=8) for row in rows]
        gaps = [builder.fsub(*parts[i : i + 2]) for i in range(0, _STARTS, 2)]
        for squares in _transposed(builder, [builder.fmul(gap, gap) for gap in gaps]):
            builder.store(builder.fadd(builder.load(totals), squares), totals)
    builder.store(builder.load(totals), vector_address(builder, out, I64(0), _BATCH), align=8)


@kernel
def measure_pairs(A: Floats, B: Floats, of_a: Ints, of_b: Ints, reduced: Floats) -> None:
    """Fill in the squared distance from row of_a[i] of A to row of_b[i] of B."""
    starts, totals = scratch(_STARTS, np.int64), scratch(_BATCH, np.float64)
    n, d = len(reduced), A.shape[1]
    done = d & -_BATCH
    for first in range(0, n, _BATCH):
        for lane in range(_BATCH):
            at = min(first + lane, n - 1)
            starts[2 * lane], starts[2 * lane + 1] = flat(of_a)[at] * d, flat(of_b)[at] * d
        _add_squares(A, B, starts, d // _BATCH, totals)
        for lane in range(min(_BATCH, n - first)):
            a, b = shifted(A, starts[2 * lane] + done), shifted(B, starts[2 * lane + 1] + done)
            flat(reduced)[first + lane] = squared_distance(a, b, d - done, totals[lane])
