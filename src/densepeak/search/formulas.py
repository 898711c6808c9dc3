"""The Minkowski, Hamming, Canberra and Bray-Curtis distances, 32 at a time.

Each is least where two boxes come nearest on every axis. A point is a box with no size, so one
function gives both the distances and the bounds. NaN in a lane stays NaN.
"""

from densepeak.runtime.compiler import inline, routine
from densepeak.runtime.instructions import Pointer
from densepeak.runtime.lanes import WIDTH, Lanes, absolute, broadcast, load, maximum, minimum, where
from densepeak.runtime.powers import power
from densepeak.search.space import CANBERRA, HAMMING, MINKOWSKI, Formula

# Rounding is not monotone here. A bound times this is below every distance that it stands for.
SLACK = 1 - 2.0**-30
OPPOSITE = 2.0**53  # Bray-Curtis between rows that add up to 0, where it would be infinite


@inline
def _nearest_ends(
    lows: Pointer, highs: Pointer, low: Pointer, high: Pointer, at: int
) -> tuple[Lanes, Lanes]:
    ours = minimum(maximum(low[at], load(lows, at)), load(highs, at))
    return ours, minimum(high[at], maximum(low[at], ours))


@routine
def least_by_formula(
    lows: Pointer, highs: Pointer, low: Pointer, high: Pointer, d: int, formula: Formula
) -> Lanes:
    """From each box of a block to one box."""
    total, scale = broadcast(0.0), broadcast(0.0)
    if formula.kind == MINKOWSKI:
        # In units of the widest gap, no power overflows and the largest is exact.
        for at in range(0, d * WIDTH, WIDTH):
            a, b = _nearest_ends(lows, highs, low, high, at)
            scale = maximum(scale, absolute(a - b))
        unit = where(scale > 0.0, scale, 1.0)
        for at in range(0, d * WIDTH, WIDTH):
            a, b = _nearest_ends(lows, highs, low, high, at)
            total = total + power(absolute(a - b) / unit, formula.power)
        return scale * power(total, 1 / formula.power)
    if formula.kind == HAMMING:
        for at in range(0, d * WIDTH, WIDTH):
            a, b = _nearest_ends(lows, highs, low, high, at)
            total = total + where(a != b, 1.0, a - b)
        return total / float(d)
    if formula.kind == CANBERRA:
        for at in range(0, d * WIDTH, WIDTH):
            a, b = _nearest_ends(lows, highs, low, high, at)
            total = total + where(a != b, absolute(a - b) / (absolute(a) + absolute(b)), a - b)
        return total
    for at in range(0, d * WIDTH, WIDTH):
        a, b = _nearest_ends(lows, highs, low, high, at)
        total = total + absolute(a - b)
        sums = load(lows, at) + low[at], load(highs, at) + high[at]
        scale = scale + maximum(absolute(sums[0]), absolute(sums[1]))
    return where(total > 0.0, minimum(total / scale, OPPOSITE), total)
