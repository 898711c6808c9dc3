"""The product of a few queries with a few points, added up in registers.

Rows are packed in panels, (panels, steps, lanes), whose lanes fill one cache line. An element is a
float64, or an int32 that holds two 16-bit coordinates.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from densepeak.runtime.instructions import I32, I64, call, instruction
from densepeak.runtime.lanes import WIDTH, pick, splat, vector_address

ROWS = 8  # queries in one product


def register_tile() -> tuple[int, int]:
    """How many queries and panels give sums that fill half of the CPU's vector registers."""
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return (ROWS, 2) if "+avx512bw" in features.split(",") else (ROWS // 2, 1)


def _multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    lanes = total.type.count
    if total.type.element != I32:
        return call(builder, f"llvm.fmuladd.v{lanes}f64", total.type, a, b, total)
    # LLVM knows this pattern as one instruction: pmaddwd, or vpdpwssd with the addition.
    halves, wide = ir.VectorType(ir.IntType(16), 2 * lanes), ir.VectorType(I32, 2 * lanes)
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (a, b)))
    even, odd = (pick(builder, products, products, range(i, 2 * lanes, 2)) for i in (0, 1))
    return builder.add(total, builder.add(even, odd))


@instruction(types.void)
def multiply(builder: Any, queries: Any, points: Any, steps: Any, out: Any, stride: Any) -> None:
    """Write ROWS rows of WIDTH products, `stride` apart.

    `queries` is the first one's place in its panel, and `points` the start of a panel.
    """
    lanes = 16 if points.type.pointee == I32 else 8
    height, width = register_tile()
    zero = ir.Constant(ir.VectorType(points.type.pointee, lanes), None)
    totals = [
        [cgutils.alloca_once(builder, zero.type) for _ in range(width)] for _ in range(height)
    ]

    def add_up(rows: range, panels: range) -> None:
        for row_totals in totals:
            for total in row_totals:
                builder.store(zero, total)
        with cgutils.for_range(builder, steps) as loop:
            line = builder.mul(loop.index, I64(lanes))
            starts = (builder.add(builder.mul(steps, I64(p * lanes)), line) for p in panels)
            lines = [
                builder.load(vector_address(builder, points, start, lanes), align=4)
                for start in starts
            ]
            for row, row_totals in zip(rows, totals, strict=True):
                value = builder.load(builder.gep(queries, [builder.add(line, I64(row))]))
                for other, total in zip(lines, row_totals, strict=True):
                    operands = splat(builder, value, lanes), other, builder.load(total)
                    builder.store(_multiply_add(builder, *operands), total)
        for row, row_totals in zip(rows, totals, strict=True):
            for panel, total in zip(panels, row_totals, strict=True):
                at = builder.add(builder.mul(stride, I64(row)), I64(panel * lanes))
                builder.store(builder.load(total), vector_address(builder, out, at, lanes), align=4)

    for panel in range(0, WIDTH // lanes, width):
        for row in range(0, ROWS, height):
            add_up(range(row, row + height), range(panel, panel + width))
