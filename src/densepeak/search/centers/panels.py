"""Bounds on squared distances, from float32 products of points and centres.

With x and c shifted and scaled, the score |c|^2 - 2 x.c is the squared distance less |x|^2.
Rounding the inputs, d products and sums, and the low bits of a key move it by less than
`rounding * (2 |c|^2 + |x|^2)`, where rounding is m u / (1 - m u) for u = 2^-24 and
m = d + 10 + 2 * (the mask of those bits). That covers the rounding of the float64 distance too.
Each centre's share is taken off its score beforehand, so a far centre blurs no other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, bit_length, flat, scratch, shifted
from densepeak.search.centers.tiles import PANEL, ROWS, least_two, score_one_panel, score_two_panels
from densepeak.search.centers.vectors import dot

_EDGE = 2.0**45  # A centre beyond this is scored as if it were here, which is nearer to any point.
_UNDERFLOW = 2.0**-100  # More than one product can lose below float32's range.


class Panels(NamedTuple):
    """Some of the centres, ready to be scored."""

    numbers: Ints
    values: NDArray[np.float32]  # (panels, d + 1, PANEL), flat
    margins: Floats  # of each centre: what its score must gain to be an upper bound
    rounding: float


@inline
def _key_mask(k: int) -> int:
    """The low bits that hold the place of a centre, or of a spare lane."""
    return int((1 << bit_length((k - 1) | (PANEL - 1))) - 1)


@kernel
def lay_out(centers: Floats, numbers: Ints, middle: Floats, scale: float) -> Panels:
    """The panels of the centres with these numbers."""
    k, d = len(numbers), len(middle)
    n_panels, size = -(-k // PANEL), (d + 1) * PANEL
    rounding = (d + 10 + 2 * _key_mask(max(k, 1))) * 2.0**-24
    rounding = rounding / (1 - rounding) if rounding < 0.25 else np.inf
    memory = np.zeros(n_panels * size + PANEL, np.float32)
    values = memory[-np.int64(memory.ctypes.data) % 64 // 4 :][: n_panels * size]
    values[-PANEL:] = 2.0**127
    margins, row = np.empty(k), np.empty(d)
    for place in range(k):
        center = shifted(centers, numbers[place] * d)
        factors = shifted(values, place // PANEL * size + place % PANEL)
        for axis in range(d):
            flat(row)[axis] = min(max((center[axis] - flat(middle)[axis]) * scale, -_EDGE), _EDGE)
        for axis in range(d):
            factors[axis * PANEL] = -2 * flat(row)[axis]
        norm = dot(flat(row), flat(row), d)
        factors[d * PANEL] = norm * max(1 - 2 * rounding, 0.0)
        margins[place] = 4 * rounding * norm if norm < _EDGE**2 else np.inf
    return Panels(numbers, values, margins, rounding)


@inline
def least_offset(panels: Panels, norm: float, d: int) -> float:
    """What makes a point's scores lower bounds on its squared distances."""
    return norm * (1 - panels.rounding) - d * _UNDERFLOW


@inline
def score_tile(
    singles: NDArray[np.float32],
    norms: Floats,
    rows: Pointer,
    size: int,
    panels: Panels,
    scores: Pointer,
    nearest: Pointer,
    least: Pointer,
    most: Pointer,
) -> None:
    """Score up to ROWS points, and find the centre that seems nearest to each.

    `most[row]` is an upper bound on the squared distance to that centre, `least[row]` a lower bound
    for every centre, and `least[ROWS + row]` one for every other centre.
    """
    k, d = len(panels.numbers), singles.shape[1]
    n_panels, full = -(-k // PANEL), scratch(ROWS, np.int64)
    for row in range(ROWS):
        full[row] = rows[min(row, size - 1)]
    for panel in range(0, n_panels, 2):
        factors = shifted(panels.values, panel * (d + 1) * PANEL)
        target = shifted(scores, panel * ROWS * PANEL)
        if panel + 1 < n_panels:
            score_two_panels(singles, full, d, factors, target)
        else:
            score_one_panel(singles, full, d, factors, target)
    keys, places = scratch(PANEL, np.float32), scratch(PANEL, np.int32)
    least_two(scores, n_panels, _key_mask(k), keys, places)
    for row in range(ROWS):
        norm, place = flat(norms)[full[row]], places[row]
        offset = least_offset(panels, norm, d)
        nearest[row] = flat(panels.numbers)[place]
        least[row], least[ROWS + row] = (
            max(keys[row] + offset, 0.0),
            max(keys[ROWS + row] + offset, 0.0),
        )
        most[row] = keys[row] + flat(panels.margins)[place] + (2 * norm - offset)
