"""Rows rounded to 16-bit integers, whose products are exact, and the bound on what that loses.

A centred row x is held as X = s q, where s = |x| / 32767 and q is x / s rounded. Each coordinate
moves by at most s / 2, so |X - x| <= e |x| with e = (sqrt(d) / 2 + 1) / 32767; the 1 covers every
float64 rounding, here and in the one distance. For rows at distance t, |y| <= |x| + t, and so

    |X - Y| <= t + e |x| + e |y| <= (1 + e) t + 2 e |x|.

The product of two q is under 2**31. From it, |X|**2 + |Y|**2 - 2 X.Y is put together in float32,
to within 10 * 2**-24 of |X|**2 + |Y|**2. Both squares are lowered by 2**-20 beforehand, so the
estimate is at most |X - Y|**2, and the bound depends on the query alone.

Lengths are in units of the median row. A row under 2**-50 units is taken as 0, which the bound
allows for. One over 2**40 units gets a square of -inf, and so is on every shortlist.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Bools, Floats, Ints, aligned_empty
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, shifted
from densepeak.runtime.lanes import WIDTH, broadcast, load, multiply_add, total
from densepeak.runtime.workers import Workers

LANES = 16  # rows in a panel
_RANGE = 32767.0


class Frame(NamedTuple):
    """The origin and the unit of length. They change the time taken, not the answer."""

    center: Floats
    unit: float
    steps: Ints  # the pairs of axes that are multiplied: on the others, every point is 0

    @staticmethod
    def around(rows: Floats) -> "Frame":
        sample = rows[:: 1 + max(len(rows) // 63, min(len(rows) // 8, 32))]
        quarter = len(sample) // 4
        middle = np.sort(sample, axis=0)[quarter : len(sample) - quarter]
        center = middle[0] + (middle - middle[0]).mean(axis=0)
        lengths = np.linalg.norm(sample - center, axis=1)
        varies = (sample != center).any(axis=0)
        if not varies.all():
            _mark_varying(rows, center, varies)
        varies[0] = True
        unit = max(float(np.median(lengths)), 1e-120)
        return Frame(center, unit, np.unique(np.flatnonzero(varies) // 2))


class Sketch(NamedTuple):
    """Rows as `multiply` and `screen` take them, padded to whole vectors."""

    panels: Ints  # (panels, steps, LANES)
    scales: NDArray[np.float32]  # s
    squares: NDArray[np.float32]  # |X|**2, lowered; NaN for padding
    lengths: Floats  # |x|, not padded


def sketch_rows(rows: Floats, frame: Frame, workers: Workers) -> Sketch:
    (n, d), size = rows.shape, len(rows) + -len(rows) % WIDTH
    panels = aligned_empty(size // LANES, len(frame.steps), LANES // 2).view(np.int32)
    panels[n // LANES :] = 0
    scales, squares = np.zeros(size, np.float32), np.full(size, np.nan, np.float32)
    sketch = Sketch(panels, scales, squares, np.empty(n))
    grain = LANES * (1 + 2**12 // d)
    workers.gather(
        _round_rows, n, lambda: np.zeros(d + d % 2, np.int16), rows, frame, sketch, grain=grain
    )
    return sketch


def rounding_error(d: int) -> float:
    """e: the share of its length by which a row can move."""
    return (math.sqrt(d) / 2 + 1) / _RANGE


def widen(reduced: Floats, lengths: Floats, frame: Frame) -> Floats:
    """The greatest estimate of a pair this far apart, for queries of these lengths."""
    error = rounding_error(len(frame.center))
    with np.errstate(over="ignore"):
        distance = np.sqrt(reduced) / frame.unit
        return np.square((1 + error) * distance + 2 * error * lengths + 2.0**-48)


@kernel
def _mark_varying(rows: Floats, center: Floats, varies: Bools) -> None:
    for i in range(len(rows)):
        for axis in range(rows.shape[1]):
            varies[axis] |= rows[i, axis] != center[axis]


@inline
def centered_square(row: Pointer, center: Pointer, d: int) -> float:
    """The squared length of a centred row, added in any order."""
    lanes, rest = broadcast(0.0), 0.0
    for axis in range(0, d - WIDTH + 1, WIDTH):
        gaps = load(row, axis) - load(center, axis)
        lanes = multiply_add(gaps, gaps, lanes)
    for axis in range(d & -WIDTH, d):
        rest += (row[axis] - center[axis]) ** 2
    return float(total(lanes) + rest)


@kernel
def _round_rows(
    start: int, stop: int, rounded: Ints, rows: Floats, frame: Frame, sketch: Sketch
) -> None:
    d, steps, center = rows.shape[1], sketch.panels.shape[1], flat(frame.center)
    halves, pairs = flat(rounded), flat(rounded.view(np.int32))
    for i in range(start, stop):
        row = shifted(rows, i * d)
        length = math.sqrt(centered_square(row, center, d)) / frame.unit
        square, scale, far = 0, 0.0, not length <= 2.0**40
        if length >= 2.0**-50 and not far:
            scale, factor = length / _RANGE, _RANGE / (length * frame.unit)
            for axis in range(d):
                value = np.int32(np.rint((row[axis] - center[axis]) * factor))
                halves[axis] = value
                square += int(value * value)
        column = shifted(sketch.panels, i // LANES * steps * LANES + i % LANES)
        for step in range(steps):
            column[step * LANES] = pairs[flat(frame.steps)[step]] if scale else 0
        sketch.scales[i], sketch.lengths[i] = scale, 0.0 if far else length
        sketch.squares[i] = -np.inf if far else square * scale * scale * (1 - 2.0**-20)
