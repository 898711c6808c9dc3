"""Spin locks for kernels, to be held for a few instructions. A lock is an int32, 0 when free."""

from typing import Any

from numba import types

from densepeak.runtime.instructions import I32, instruction


@instruction(types.void)
def acquire(builder: Any, locks: Any, number: Any) -> None:
    """Wait for a lock, and take it."""
    trying, taken = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(trying)
    builder.position_at_end(trying)
    held = builder.atomic_rmw("xchg", builder.gep(locks, [number]), I32(1), "acquire")
    builder.cbranch(builder.icmp_signed("==", held, I32(0)), taken, trying)
    builder.position_at_end(taken)


@instruction(types.void)
def release(builder: Any, locks: Any, number: Any) -> None:
    """Free a lock."""
    builder.store_atomic(I32(0), builder.gep(locks, [number]), "release", 4)
