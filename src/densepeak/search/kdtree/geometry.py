"""Squared distances among points and boxes, 32 at a time.

Rounding is monotone and the axes are added in one order, so a bound for a box holds for the
computed distance of every point in it. `period` is None, or the size of a periodic box.
"""

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import Pointer, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, absolute, broadcast, load, maximum, minimum


@inline
def address(blocks: Pointer, d: int, item: int) -> Pointer:
    """Where a point or a box's corner starts, among blocks of them. Its axes are WIDTH apart."""
    return shifted(blocks, (item & -WIDTH) * d + (item & (WIDTH - 1)))


@inline
def to_point(block: Pointer, point: Pointer, d: int, period: Floats | None) -> Lanes:
    """From each point of a block to one point."""
    total = broadcast(0.0)
    for axis in range(d):
        gap = load(block, axis * WIDTH) - point[axis * WIDTH]
        if period is not None:
            gap = absolute(gap)
            gap = minimum(gap, period[axis] - gap)
        total = total + gap * gap
    return total


@inline
def to_box(
    lows: Pointer, highs: Pointer, low: Pointer, high: Pointer, d: int, period: Floats | None
) -> tuple[Lanes, Lanes]:
    """The least and the greatest, from each box of a block to one box.

    A block of points is its own `lows` and `highs`. A result that is not used costs nothing.
    """
    least, greatest = broadcast(0.0), broadcast(0.0)
    for axis in range(d):
        before = low[axis * WIDTH] - load(highs, axis * WIDTH)
        after = load(lows, axis * WIDTH) - high[axis * WIDTH]
        near, minus_far = maximum(0.0, maximum(before, after)), minimum(before, after)
        if period is not None:
            near, minus_far = (
                minimum(near, period[axis] + minus_far),
                maximum(minus_far, near - period[axis]),
            )
        least, greatest = least + near * near, greatest + minus_far * minus_far
    return least, greatest
