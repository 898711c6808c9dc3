"""Quickselect on vectors."""

from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import Pointer, count_bits
from densepeak.runtime.lanes import WIDTH, load, store_chosen


@inline
def select(values: Pointer, spare: Pointer, size: int, rank: int) -> tuple[float, int]:
    """The value that `rank` others precede when sorted, and how many of those equal it."""
    state = size
    while True:
        # The median of three values from scattered places, which no pattern in the data defeats.
        state = (state * 6364136223846793005 + 1442695040888963407) & (2**63 - 1)
        offset, third = ((state >> 32) * (size // 3)) >> 31, size // 3
        a, b, c = values[offset], values[offset + third], values[offset + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        below = equal = 0
        for i in range(0, size, WIDTH):
            block, valid = load(values, i), (1 << min(size - i, WIDTH)) - 1
            below += count_bits((block < pivot) & valid)
            equal += count_bits((block == pivot) & valid)
        if below <= rank < below + equal:
            return pivot, rank - below
        kept = 0
        for i in range(0, size, WIDTH):
            block, valid = load(values, i), (1 << min(size - i, WIDTH)) - 1
            side = block < pivot if rank < below else block > pivot
            kept = store_chosen(spare, kept, block, side & valid)
        if rank >= below:
            rank -= below + equal
        values, size = spare, kept
