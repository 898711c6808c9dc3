"""Vector instructions that score a few float32 points against every centre."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from densepeak.runtime.instructions import I32, I64, Instruction, call, instruction
from densepeak.runtime.lanes import pick, splat, vector_address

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
        numbers = [builder.load(builder.gep(rows, [I64(row)])) for row in range(ROWS)]
        starts = [
            builder.gep(points, [builder.mul(number, builder.add(d, I64(1)))]) for number in numbers
        ]
        size = builder.mul(builder.add(d, I64(1)), I64(PANEL))
        firsts = [builder.gep(panels, [builder.mul(size, I64(i))]) for i in range(n_panels)]
        constants = [_load(builder, first, builder.mul(d, I64(PANEL))) for first in firsts]
        own = [splat(builder, builder.load(builder.gep(start, [d])), PANEL) for start in starts]
        sums = [
            [cgutils.alloca_once_value(builder, builder.fadd(c, o)) for o in own] for c in constants
        ]
        with cgutils.for_range(builder, d) as loop:
            factors = [_load(builder, at, builder.mul(loop.index, I64(PANEL))) for at in firsts]
            for row, start in enumerate(starts):
                value = splat(builder, builder.load(builder.gep(start, [loop.index])), PANEL)
                for factor, panel in zip(factors, sums, strict=True):
                    operands = value, factor, builder.load(panel[row])
                    added = call(builder, f"llvm.fmuladd.v{PANEL}f32", _SCORES, *operands)
                    builder.store(added, panel[row])
        for i, cell in enumerate(cell for panel in sums for cell in panel):
            target = vector_address(builder, scores, I64(i * PANEL), PANEL)
            builder.store(builder.load(cell), target, align=4)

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
