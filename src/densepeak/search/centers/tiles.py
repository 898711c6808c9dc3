"""Vector instructions that score a few float32 points against every centre."""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from densepeak.runtime.instructions import I32, I64, Instruction, call, instruction
from densepeak.runtime.lanes import pick, splat, vector_address
from densepeak.search.products.multiply import register_tile

ROWS = 8  # The points of a tile.
PANEL = 16  # The centres of a panel: an array (d + 1, PANEL), of factors and then constants.

_SCORES = ir.VectorType(ir.FloatType(), PANEL)
_BITS = ir.VectorType(I32, PANEL)


def _load(builder: Any, array: Any, offset: Any) -> Any:
    return builder.load(vector_address(builder, array, offset, PANEL), align=4)


def _scorer(n_panels: int) -> Instruction:
    def score(builder: Any, points: Any, rows: Any, d: Any, panels: Any, scores: Any) -> None:
        """Write each panel's scores, an array (ROWS, PANEL).

        A point is d coordinates and a constant. Its score is the two constants + point . factors.
        """
        length = builder.add(d, I64(1))

        def add_up(some_rows: range, some_panels: range) -> None:
            def operands(step: Any) -> dict[tuple[int, int], tuple[Any, Any]]:
                values = {row: builder.load(builder.gep(starts[row], [step])) for row in some_rows}
                line = builder.mul(step, I64(PANEL))
                lines = {panel: _load(builder, firsts[panel], line) for panel in some_panels}
                return {
                    (panel, row): (splat(builder, values[row], PANEL), lines[panel])
                    for row in some_rows
                    for panel in some_panels
                }

            sums = {
                cell: cgutils.alloca_once_value(builder, builder.fadd(*constants))
                for cell, constants in operands(d).items()
            }
            with cgutils.for_range(builder, d) as loop:
                for cell, factors in operands(loop.index).items():
                    name, before = f"llvm.fmuladd.v{PANEL}f32", builder.load(sums[cell])
                    builder.store(call(builder, name, _SCORES, *factors, before), sums[cell])
            for (panel, row), total in sums.items():
                target = vector_address(builder, scores, I64((panel * ROWS + row) * PANEL), PANEL)
                builder.store(builder.load(total), target, align=4)

        numbers = [builder.load(builder.gep(rows, [I64(row)])) for row in range(ROWS)]
        starts = [builder.gep(points, [builder.mul(number, length)]) for number in numbers]
        firsts = [
            builder.gep(panels, [builder.mul(length, I64(i * PANEL))]) for i in range(n_panels)
        ]
        height, width = register_tile()
        for first_panel, first_row in product(range(0, n_panels, width), range(0, ROWS, height)):
            add_up(range(ROWS)[first_row:][:height], range(n_panels)[first_panel:][:width])

    return instruction(types.void)(score)


score_one_panel, score_two_panels = _scorer(1), _scorer(2)


def _ordered(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    less, more = (builder.fcmp_ordered(symbol, a, b) for symbol in "<>")
    return builder.select(less, a, b), builder.select(more, a, b)


def _merge(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    """The least two of two ordered pairs."""
    least, other = _ordered(builder, a[0], b[0])
    return [least, _ordered(builder, other, _ordered(builder, a[1], b[1])[0])[0]]


@instruction(types.void)
def least_two(builder: Any, scores: Any, n_panels: Any, mask: Any, keys: Any, numbers: Any) -> None:
    """Write each row's least key, then each row's second; and the centres of the least ones.

    A key is a finite score whose low bits, those of `mask`, are replaced by its centre's number.
    """
    low_bits = splat(builder, builder.trunc(mask, I32), PANEL)
    far = ir.Constant(_SCORES, [float("inf")] * PANEL)
    cells = [[cgutils.alloca_once_value(builder, far) for _ in range(2)] for _ in range(ROWS)]
    with cgutils.for_range(builder, n_panels) as loop:
        first = builder.mul(loop.index, I64(PANEL))
        lanes = ir.Constant(_BITS, list(range(PANEL)))
        centers = builder.add(splat(builder, builder.trunc(first, I32), PANEL), lanes)
        panel = builder.gep(scores, [builder.mul(first, I64(ROWS))])
        for row, (least, second) in enumerate(cells):
            bits = builder.bitcast(_load(builder, panel, I64(row * PANEL)), _BITS)
            bits = builder.or_(builder.and_(bits, builder.not_(low_bits)), centers)
            lower, higher = _ordered(builder, builder.bitcast(bits, _SCORES), builder.load(least))
            builder.store(lower, least)
            builder.store(_ordered(builder, higher, builder.load(second))[0], second)

    # Each round halves the lanes of a row, and packs two vectors into one.
    pairs = [[builder.load(cell) for cell in pair] for pair in cells]
    for _ in range(PANEL.bit_length() - 1):
        merged = []
        for a, b in zip(pairs[::2], pairs[1::2] or pairs, strict=True):
            even, odd = (
                [pick(builder, x, y, range(side, 2 * PANEL, 2)) for x, y in zip(a, b, strict=True)]
                for side in (0, 1)
            )
            merged.append(_merge(builder, even, odd))
        pairs = merged
    both = pick(builder, pairs[0][0], pairs[0][1], [*range(ROWS), *range(PANEL, PANEL + ROWS)])
    builder.store(both, vector_address(builder, keys, I64(0), PANEL), align=4)
    centers = builder.and_(builder.bitcast(both, _BITS), low_bits)
    builder.store(centers, vector_address(builder, numbers, I64(0), PANEL), align=4)
