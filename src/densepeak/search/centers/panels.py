"""Bounds on squared distances, from float32 products of points and centres.

With x and c shifted and scaled, a score is |x|^2 + |c|^2 - 2 x.c. Rounding the inputs and the d
products and sums moves it by less than `rounding * (|x|^2 + |c|^2)`, where rounding is
2 m u / (1 - m u) for u = 2^-24 and m = d + 8. That covers the rounding of the float64 distance too.
Both squares are lowered by that share beforehand: a score is then a lower bound, and a far centre
or point blurs no other.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, bit_length, flat, scratch, shifted
from densepeak.search.centers.tiles import PANEL, ROWS, least_two, score_one_panel, score_two_panels
from densepeak.search.centers.vectors import dot
from densepeak.search.pairs import squared_distance

_EDGE = 2.0**45  # A centre beyond this is scored as if it were here, which is nearer to any point.
_UNDERFLOW = 2.0**-100  # More than one product can lose below float32's range.


class Singles(NamedTuple):
    """The points, ready to be scored."""

    values: NDArray[np.float32]  # (n, d + 1): (point - middle) * scale, under 2**30; its square
    margins: Floats  # of each point: its share of what makes a score an upper bound


class Panels(NamedTuple):
    """Some of the centres, ready to be scored."""

    numbers: Ints
    values: NDArray[np.float32]  # (panels, d + 1, PANEL), flat
    margins: Floats  # of each centre: its share of what makes a score an upper bound


@inline
def _key_mask(k: int) -> int:
    """The low bits that hold the place of a centre, or of a spare lane."""
    return int((1 << bit_length((k - 1) | (PANEL - 1))) - 1)


@inline
def _rounding(d: int) -> float:
    share = (d + 8) * 2.0**-24
    return 2 * share / (1 - share) if share < 0.25 else np.inf


def scoring_frame(points: Floats, reach: float) -> tuple[Floats, float]:
    """The middle and the scale, for rows like these that are within `reach` of some origin."""
    # The error grows with the distance from the middle, which an outlier must not drag away.
    middle = np.median(points[:: len(points) // 32 + 1], axis=0)
    return middle, math.ldexp(1.0, min(29 - math.frexp(reach)[1], 500))


@inline
def convert_point(point: Pointer, middle: Floats, scale: float, singles: Singles, row: int) -> None:
    """Fill in the float32 form of a point."""
    d = len(middle)
    single = shifted(singles.values, row * (d + 1))
    for axis in range(d):
        single[axis] = (point[axis] - flat(middle)[axis]) * scale
    norm = dot(single, single, d)
    single[d] = norm * max(1 - _rounding(d), 0.0) - d * _UNDERFLOW
    flat(singles.margins)[row] = 2 * (_rounding(d) * norm + d * _UNDERFLOW)


@kernel
def convert_points(
    start: int, stop: int, points: Floats, middle: Floats, scale: float, singles: Singles
) -> None:
    for i in range(start, stop):
        convert_point(shifted(points, i * len(middle)), middle, scale, singles, i)


@kernel
def lay_out(centers: Floats, numbers: Ints, middle: Floats, scale: float) -> Panels:
    """The panels of the centres with these numbers."""
    k, d = len(numbers), len(middle)
    n_panels, size = -(-k // PANEL), (d + 1) * PANEL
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
        factors[d * PANEL] = norm * max(1 - _rounding(d), 0.0)
        margins[place] = 2 * _rounding(d) * norm if norm < _EDGE**2 else np.inf
    return Panels(numbers, values, margins)


@inline
def score_tile(
    singles: Singles,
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
    k, d = len(panels.numbers), singles.values.shape[1] - 1
    n_panels, full = -(-k // PANEL), scratch(ROWS, np.int64)
    for row in range(ROWS):
        full[row] = rows[min(row, size - 1)]
    for panel in range(0, n_panels, 2):
        factors = shifted(panels.values, panel * (d + 1) * PANEL)
        target = shifted(scores, panel * ROWS * PANEL)
        if panel + 1 < n_panels:
            score_two_panels(singles.values, full, d, factors, target)
        else:
            score_one_panel(singles.values, full, d, factors, target)
    keys, places = scratch(PANEL, np.float32), scratch(PANEL, np.int32)
    least_two(scores, n_panels, _key_mask(k), keys, places)
    blur = (_key_mask(k) + 1) * 2.0**-22  # the share of a key that its low bits can change
    for row in range(ROWS):
        nearest[row] = flat(panels.numbers)[places[row]]
        least[row] = max(keys[row], 0.0) * max(1 - blur, 0.0)
        least[ROWS + row] = max(keys[ROWS + row], 0.0) * max(1 - blur, 0.0)
        margin = flat(panels.margins)[places[row]] + flat(singles.margins)[full[row]]
        most[row] = max(keys[row], 0.0) * (1 + blur) + margin


@inline
def decide_exactly(point: Pointer, centers: Floats, scores: Pointer, row: int, most: float) -> int:
    """The nearest centre of a tile's row whose scores, against all of them, leave it open."""
    (k, d), best, label = centers.shape, np.inf, 0
    for center in range(k):
        if not scores[(center & -PANEL) * ROWS + row * PANEL + center % PANEL] > most:
            exact = squared_distance(point, shifted(centers, center * d), d, 0.0)
            if exact < best:
                best, label = exact, center
    return label
