"""Machine instructions that Numba does not offer, callable from kernels only."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# A raw address. It is indexed like an array, but a negative index does not wrap around.
Pointer: TypeAlias = Any
Instruction: TypeAlias = Callable[..., Any]

I1, I32, I64, I128 = (ir.IntType(bits) for bits in (1, 32, 64, 128))


def instruction(result: Any) -> Callable[[Instruction], Instruction]:
    """Make `emit(builder, *operands)` callable from kernels, without its first argument.

    Integers reach `emit` as int64 and arrays as their address. `result` is a Numba type, or a
    function from the operands' types to one.
    """

    def decorate(emit: Instruction) -> Instruction:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            value = emit(builder, *operands)
            return context.get_dummy_value() if result is types.void else value

        def typed(*kinds: Any) -> Any:
            if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
                return None
            kinds = tuple(types.int64 if isinstance(k, types.Integer) else k for k in kinds)
            returned = result if isinstance(result, types.Type) else result(*kinds)
            return returned(*kinds), generate

        # Numba reads the number of operands from the signature.
        definitions: list[Instruction] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
            lambda _, a, b, c, d, e: typed(a, b, c, d, e),
        ]
        definition = definitions[emit.__code__.co_argcount - 2]
        definition.__name__, definition.__doc__ = emit.__name__, emit.__doc__
        return cast(Instruction, intrinsic(definition))

    return decorate


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Emit a call of one of LLVM's intrinsic functions."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


@instruction(lambda array: types.CPointer(array.dtype))
def flat(builder: Any, array: Any) -> Any:
    """The address of a C-ordered array, which the caller must keep alive."""
    return array


@instruction(lambda array, offset: types.CPointer(array.dtype))
def shifted(builder: Any, array: Any, offset: Any) -> Any:
    """The address of the element at a flat offset."""
    return builder.gep(array, [offset])


@instruction(types.void)
def prefetch(builder: Any, place: Any) -> None:
    """Start to bring a cache line in for reading. Any address is safe."""
    place = builder.bitcast(place, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(3), I32(1))


def _scratch(_: Any, size: Any, dtype: Any) -> Any:
    """`scratch(size, dtype)`: a constant number of elements that last until the caller returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(dtype.instance_type)
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(element, size.literal_value))
        memory.align = 64
        return builder.bitcast(memory, element.as_pointer())

    return types.CPointer(dtype.instance_type)(size, dtype), generate


scratch: Instruction = intrinsic(prefer_literal=True)(_scratch)


@instruction(types.int64)
def count_bits(builder: Any, mask: Any) -> Any:
    """The number of set bits."""
    return builder.ctpop(mask)


@instruction(types.int64)
def lowest_bit(builder: Any, mask: Any) -> Any:
    """The position of the lowest set bit of a mask that has one."""
    return builder.cttz(mask, I1(1))


@instruction(types.int64)
def bit_length(builder: Any, value: Any) -> Any:
    """The number of bits up to the highest set one, the sign bit included."""
    return builder.sub(I64(64), builder.ctlz(value, I1(0)))


@instruction(types.int64)
def shift_down(builder: Any, value: Any, places: Any) -> Any:
    """`value >> places`, filling with zeros."""
    return builder.lshr(value, places)


@instruction(types.int64)
def float_bits(builder: Any, value: Any) -> Any:
    """The bits of a float64. Among floats that are not negative, they keep the order."""
    return builder.bitcast(value, I64)


@instruction(types.void)
def add_product(builder: Any, table: Any, slot: Any, a: Any, b: Any) -> None:
    """Add a * b to a 128-bit integer: row `slot` of an int64 table of (low, high) halves."""
    address = builder.gep(builder.bitcast(table, I128.as_pointer()), [slot])
    product = builder.mul(builder.sext(a, I128), builder.sext(b, I128))
    builder.store(builder.add(builder.load(address, align=8), product), address, align=8)
