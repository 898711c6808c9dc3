"""Reduced distances among points and boxes, 32 at a time.

Rounding is monotone and the axes are added in one order, so a bound for a box holds for the
computed distance of every point in it.
"""

import math

from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import Pointer, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, absolute, broadcast, load, maximum, minimum
from densepeak.search.formulas import SLACK, least_by_formula
from densepeak.search.space import Formula, Space, formula_of, period_of, power_of


@inline
def address(blocks: Pointer, d: int, item: int) -> Pointer:
    """Where a point or a box's corner starts, among blocks of them. Its axes are WIDTH apart."""
    return shifted(blocks, (item & -WIDTH) * d + (item & (WIDTH - 1)))


@inline
def _add_gap(total: Lanes, gap: Lanes, power: float | None) -> Lanes:
    if power is None:
        return total + gap * gap
    return total + absolute(gap) if power == 1 else maximum(total, absolute(gap))


@inline
def _wrap_gap(gap: Lanes, period: float | None) -> Lanes:
    if period is None:
        return gap
    return minimum(absolute(gap), period - absolute(gap))


@inline
def _wrap_range(near: Lanes, minus_far: Lanes, period: float | None) -> tuple[Lanes, Lanes]:
    if period is None:
        return near, minus_far
    return minimum(near, period + minus_far), maximum(minus_far, near - period)


@inline
def to_point(block: Pointer, point: Pointer, d: int, space: Space) -> Lanes:
    """From each point of a block to one point."""
    return _to_point(block, point, d, space, formula_of(space))


@inline
def _to_point(
    block: Pointer, point: Pointer, d: int, space: Space, formula: Formula | None
) -> Lanes:
    if formula is not None:
        return least_by_formula(block, block, point, point, d, formula)
    total = broadcast(0.0)
    for axis in range(d):
        gap = load(block, axis * WIDTH) - point[axis * WIDTH]
        total = _add_gap(total, _wrap_gap(gap, period_of(space, axis)), power_of(space))
    return total


@inline
def to_box(
    lows: Pointer, highs: Pointer, low: Pointer, high: Pointer, d: int, space: Space
) -> tuple[Lanes, Lanes]:
    """The least and the greatest, from each box of a block to one box.

    A block of points is its own `lows` and `highs`. A result that is not used costs nothing.
    """
    return _to_box(lows, highs, low, high, d, space, formula_of(space))


@inline
def _to_box(
    lows: Pointer,
    highs: Pointer,
    low: Pointer,
    high: Pointer,
    d: int,
    space: Space,
    formula: Formula | None,
) -> tuple[Lanes, Lanes]:
    if formula is not None:
        return least_by_formula(lows, highs, low, high, d, formula) * SLACK, broadcast(math.inf)
    least, greatest, power = broadcast(0.0), broadcast(0.0), power_of(space)
    for axis in range(d):
        before = low[axis * WIDTH] - load(highs, axis * WIDTH)
        after = load(lows, axis * WIDTH) - high[axis * WIDTH]
        near, minus_far = maximum(0.0, maximum(before, after)), minimum(before, after)
        near, minus_far = _wrap_range(near, minus_far, period_of(space, axis))
        least, greatest = _add_gap(least, near, power), _add_gap(greatest, minus_far, power)
    return least, greatest
