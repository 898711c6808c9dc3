"""A portable SIMD value for kernels: 32 float64 lanes with the ordinary operators.

LLVM lowers it to AVX-512, AVX2 or NEON. No operator is fused or reordered, so a distance has
the same bits on every CPU and equals that of a scalar loop. A float64 may stand for any operand.
A comparison gives a mask: an integer with one bit for each lane, clear where a lane is NaN.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from densepeak.runtime.instructions import I1, I32, I64, Instruction, call, instruction

WIDTH = 32
TO_WHOLE = 1.5 * 2.0**52  # Adding this rounds to a whole number, which lands in the lowest bits.
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
INTEGERS = ir.VectorType(I64, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def splat(builder: Any, value: Any, width: int = WIDTH) -> Any:
    """Emit a vector with a scalar in every lane. A vector is left as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    first = builder.insert_element(empty, value, I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(I32, width), None))


def pick(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    """Emit a vector of the given lanes of a followed by b."""
    lanes = [I32(lane) for lane in lanes]
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))


def vector_address(builder: Any, array: Any, offset: Any, width: int = WIDTH) -> Any:
    """Emit the address of the vector that starts at a flat offset of an array."""
    vector = ir.VectorType(array.type.pointee, width)
    return builder.bitcast(builder.gep(array, [offset]), vector.as_pointer())


def as_mask(builder: Any, flags: Any) -> Any:
    """Emit the integer whose bits are a vector of flags."""
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), I64)


def as_flags(builder: Any, mask: Any, width: int = WIDTH) -> Any:
    """Emit the vector of flags that an integer's low bits are."""
    return builder.bitcast(builder.trunc(mask, ir.IntType(width)), ir.VectorType(I1, width))


def _bind(name: str, result: Any, emit: Instruction) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(splat(builder, value) for value in values))

    python_operator = getattr(operator, name)
    operands = [(LANES, LANES), (LANES, types.float64), (types.float64, LANES)]
    type_callable(python_operator)(lambda _: lambda a, b: result if (a, b) in operands else None)
    for pair in operands:
        lower_builtin(python_operator, *pair)(generate)


def _comparison(symbol: str) -> Instruction:
    return lambda builder, a, b: as_mask(builder, builder.fcmp_ordered(symbol, a, b))


_bind("add", LANES, ir.IRBuilder.fadd)
_bind("sub", LANES, ir.IRBuilder.fsub)
_bind("mul", LANES, ir.IRBuilder.fmul)
_bind("truediv", LANES, ir.IRBuilder.fdiv)
_bind("lt", types.int64, _comparison("<"))
_bind("le", types.int64, _comparison("<="))
_bind("gt", types.int64, _comparison(">"))
_bind("ge", types.int64, _comparison(">="))
_bind("eq", types.int64, _comparison("=="))
_bind("ne", types.int64, _comparison("!="))


@instruction(LANES)
def broadcast(builder: Any, value: Any) -> Any:
    """One float64 in every lane."""
    return splat(builder, value)


@instruction(LANES)
def load(builder: Any, array: Any, offset: Any) -> Any:
    """The WIDTH values from a flat offset of an array or pointer, as float64."""
    values = builder.load(vector_address(builder, array, offset), align=4)
    if isinstance(array.type.pointee, ir.IntType):
        return builder.sitofp(values, _VECTOR)
    return values if values.type == _VECTOR else builder.fpext(values, _VECTOR)


@instruction(types.void)
def store(builder: Any, array: Any, offset: Any, values: Any) -> None:
    """Write WIDTH values from a flat offset of a float64 array or pointer."""
    builder.store(splat(builder, values), vector_address(builder, array, offset), align=8)


@instruction(types.int64)
def store_chosen(builder: Any, array: Any, offset: Any, values: Any, mask: Any) -> Any:
    """Write the lanes of a mask side by side, and return the offset after them.

    The rest of the WIDTH elements from `offset` may be overwritten.
    """
    for first in range(0, WIDTH, 8):
        bits = builder.and_(builder.lshr(mask, I64(first)), I64(255))
        part = pick(builder, values, values, range(first, first + 8))
        operands = part, as_flags(builder, bits, 8), ir.Constant(part.type, ir.Undefined)
        packed = call(builder, "llvm.experimental.vector.compress.v8f64", part.type, *operands)
        builder.store(packed, vector_address(builder, array, offset, 8), align=8)
        offset = builder.add(offset, builder.ctpop(bits))
    return offset


@instruction(LANES)
def where(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    """a in the lanes of a mask, b in the others."""
    return builder.select(as_flags(builder, mask), splat(builder, a), splat(builder, b))


def _chooser(symbol: str) -> Instruction:
    def choose(builder: Any, a: Any, b: Any) -> Any:
        a, b = splat(builder, a), splat(builder, b)
        return builder.select(builder.fcmp_ordered(symbol, a, b), a, b)

    return choose


def _reduction(combine: Instruction) -> Instruction:
    def reduce(builder: Any, values: Any) -> Any:
        while half := values.type.count // 2:
            halves = (pick(builder, values, values, range(i, i + half)) for i in (0, half))
            values = combine(builder, *halves)
        return builder.extract_element(values, I32(0))

    return instruction(types.float64)(reduce)


def _lanewise(name: str) -> Instruction:
    return instruction(LANES)(lambda builder, a: call(builder, f"llvm.{name}.v32f64", _VECTOR, a))


def _product_sum(name: str) -> Instruction:
    def emit(builder: Any, a: Any, b: Any, c: Any) -> Any:
        operands = (splat(builder, value) for value in (a, b, c))
        return call(builder, f"llvm.{name}.v32f64", _VECTOR, *operands)

    return instruction(LANES)(emit)


# Lane by lane. Where either operand is NaN, they give the second.
minimum, maximum = instruction(LANES)(_chooser("<")), instruction(LANES)(_chooser(">"))
# Across the lanes, which must not be NaN.
smallest, largest = _reduction(_chooser("<")), _reduction(_chooser(">"))
total = _reduction(ir.IRBuilder.fadd)
absolute, floor, root = _lanewise("fabs"), _lanewise("floor"), _lanewise("sqrt")
# a * b + c. The first rounds once or twice, whichever is faster; the second always once.
multiply_add, fused_multiply_add = _product_sum("fmuladd"), _product_sum("fma")


@instruction(LANES)
def add_exponent(builder: Any, values: Any, carrier: Any) -> Any:
    """values * 2**e, where e is the integer in the lowest 12 bits of each lane of `carrier`."""
    exponent = builder.shl(builder.bitcast(carrier, INTEGERS), splat(builder, I64(52)))
    return builder.bitcast(builder.add(builder.bitcast(values, INTEGERS), exponent), _VECTOR)
