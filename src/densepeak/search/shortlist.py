"""A sorted list of the nearest points so far, kept in vectors."""

from typing import Any

from numba import types

from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import I32, I64, Pointer, instruction, shifted
from densepeak.runtime.lanes import pick, splat, vector_address

CHUNK = 8  # A list's length is a multiple of this.
_SHORT = 48  # Up to this length, going on to the front costs less than guessing where to stop.


@instruction(types.void)
def _shift_in(builder: Any, distances: Any, numbers: Any, reduced: Any, number: Any) -> None:
    """Give a chunk its contents after an insertion. The chunk before it must still be as it was."""
    arrays = distances, numbers
    new = [splat(builder, value, CHUNK) for value in (reduced, builder.trunc(number, I32))]
    here, before = (
        [builder.load(vector_address(builder, a, I64(at), CHUNK), align=4) for a in arrays]
        for at in (0, -CHUNK)
    )
    previous = [
        pick(builder, a, b, range(CHUNK - 1, 2 * CHUNK - 1))
        for a, b in zip(before, here, strict=True)
    ]

    def follows_new(entries: list[Any]) -> Any:
        tied = builder.fcmp_ordered("==", entries[0], new[0])
        later = builder.and_(tied, builder.icmp_signed(">", entries[1], new[1]))
        return builder.or_(builder.fcmp_ordered(">", entries[0], new[0]), later)

    replaced, moved = follows_new(here), follows_new(previous)
    for array, old, prior, fresh in zip(arrays, here, previous, new, strict=True):
        value = builder.select(replaced, builder.select(moved, prior, fresh), old)
        builder.store(value, vector_address(builder, array, I64(0), CHUNK), align=4)


@inline
def insert(distances: Pointer, numbers: Pointer, length: int, reduced: float, number: int) -> None:
    """Put a point in its place, ties to the lower number, and drop the last.

    The CHUNK distances before the list must be negative.
    """
    for offset in range(length - CHUNK, -1, -CHUNK):
        _shift_in(shifted(distances, offset), shifted(numbers, offset), reduced, number)
        if length > _SHORT and distances[offset - 1] < reduced:
            break
