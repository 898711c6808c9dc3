"""High dimension: float32 products, for the points whose bound no longer vouches for their label.

A point's slack is a lower bound on how much farther its second centre is than its first. It
shrinks as the centres move (Hamerly, 2010), and the point is scored again when none is left.

With x and c shifted and scaled, a score |c|^2 - 2 x.c is the squared distance less |x|^2. Rounding
the inputs, d products and sums, and the key's low bits move it by less than
`rounding * (2 |c|^2 + |x|^2)`. Where that leaves the order open, exact distances decide.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, bit_length, flat, scratch, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.sums import Frame, move_point, open_ledger
from densepeak.search.centers.tiles import (
    PANEL,
    ROWS,
    least_two,
    score_one_panel,
    score_two_panels,
)
from densepeak.search.centers.vectors import dot
from densepeak.search.pairs import squared_distance

_BATCH = 256  # Points are sifted this many at a time.
_EDGE = (
    2.0**45
)  # Scaled points stay under 2**30. A centre beyond this is scored as if it were here.


class Copy(NamedTuple):
    """The points, their float32 copy, and the state of the assignment."""

    points: Floats
    weights: Floats
    singles: NDArray[np.float32]  # (points - middle) * scale
    norms: Floats  # their squared lengths
    labels: Ints  # -1 at first
    slack: Floats


class Panels(NamedTuple):
    """The centres, ready to be scored."""

    centers: Floats
    panels: NDArray[np.float32]  # their scores are lowered by the centre's share of the error
    margins: Floats  # of each centre: what makes its score an upper bound instead
    losses: Floats  # the slack that a point loses, at its label + 1
    rounding: float


class BoundedAssigner(Assigner):
    def __init__(self, points: Floats, weights: Floats, frame: Frame, workers: Workers) -> None:
        super().__init__(points, frame, workers)
        n, d = points.shape
        # The error grows with the distance from the middle, which an outlier must not drag away.
        self._middle = np.median(points[:: n // 32 + 1], axis=0)
        self._scale = math.ldexp(1.0, min(29 - math.frexp(frame.reach)[1], 500))
        singles, labels = np.empty((n, d), np.float32), np.full(n, -1, np.int32)
        self._copy = Copy(points, weights, singles, np.empty(n), labels, np.zeros(n))
        workers.run(_convert, n, self._copy, self._middle, self._scale, grain=1 + 2**18 // d)

    def labels(self) -> Ints:
        return self._copy.labels

    def _follow(self, centers: Floats) -> None:
        (n, d), k = self._copy.points.shape, len(centers)
        panels = _prepare(centers, self.centers, self._middle, self._scale)
        batches = 1 + 2**25 // (_BATCH * (d + 16) * (k + PANEL))
        self._sweep(_rescore, n, self._copy, panels, grain=batches * _BATCH)


@kernel
def _convert(start: int, stop: int, copy: Copy, middle: Floats, scale: float) -> None:
    d = len(middle)
    for i in range(start, stop):
        point, single = shifted(copy.points, i * d), shifted(copy.singles, i * d)
        for axis in range(d):
            single[axis] = (point[axis] - flat(middle)[axis]) * scale
        flat(copy.norms)[i] = dot(single, single, d)


@kernel
def _prepare(centers: Floats, before: Floats, middle: Floats, scale: float) -> Panels:
    k, d = centers.shape
    n_panels, size = -(-k // PANEL), (d + 1) * PANEL
    rounding = (d + 8 + 2 * _number_mask(k) + 2) * 2.0**-24
    rounding = rounding / (1 - rounding) if rounding < 0.25 else np.inf
    memory = np.zeros(n_panels * size + PANEL, np.float32)
    panels = memory[-np.int64(memory.ctypes.data) % 64 // 4 :][: n_panels * size]
    panels[-PANEL:] = 2.0**127
    margins, drifts, row = np.empty(k), np.full(k, np.inf), np.empty(d)
    values = flat(row)
    for center in range(k):
        place = shifted(centers, center * d)
        factors = shifted(panels, center // PANEL * size + center % PANEL)
        for axis in range(d):
            values[axis] = min(max((place[axis] - flat(middle)[axis]) * scale, -_EDGE), _EDGE)
        for axis in range(d):
            factors[axis * PANEL] = -2 * values[axis]
        norm = dot(flat(row), flat(row), d)
        factors[d * PANEL] = norm * max(1 - 2 * rounding, 0.0)
        margins[center] = 4 * rounding * norm if norm < _EDGE**2 else np.inf
        if center < len(before):
            for axis in range(d):
                values[axis] = (place[axis] - flat(before)[center * d + axis]) * scale
            drifts[center] = math.sqrt(dot(flat(row), flat(row), d)) * (1 + 2.0**-20)

    losses, fastest = np.full(max(k, len(before)) + 1, np.inf), drifts.argmax()
    others = 0.0
    for center in range(k):
        if center != fastest:
            losses[center + 1] = drifts[center] + drifts[fastest]
            others = max(others, drifts[center])
    losses[fastest + 1] = drifts[fastest] + others
    return Panels(centers, panels, margins, losses, rounding)


@inline
def _number_mask(k: int) -> int:
    """The low bits that hold the number of a centre, or of a spare lane."""
    return int((1 << bit_length((k - 1) | (PANEL - 1))) - 1)


@inline
def _exactly_nearest(point: Pointer, centers: Floats, scores: Pointer, limit: float) -> int:
    """The nearest of the centres whose scores are not above a limit."""
    (k, d), least, label = centers.shape, np.inf, 0
    for center in range(k):
        if not scores[(center & -PANEL) * ROWS + center % PANEL] > limit:
            squared = squared_distance(point, shifted(centers, center * d), d, None)
            if squared < least:
                least, label = squared, center
    return label


@kernel
def _rescore(start: int, stop: int, tally: Floats, frame: Frame, copy: Copy, to: Panels) -> None:
    (k, d), ledger = to.centers.shape, open_ledger(tally, frame)
    n_panels, labels, slack = -(-k // PANEL), flat(copy.labels), flat(copy.slack)
    scores = np.empty(n_panels * ROWS * PANEL, np.float32)
    keys, numbers = scratch(PANEL, np.float32), scratch(PANEL, np.int32)
    doubtful, underflow = scratch(264, np.int64), d * 2.0**-100
    for first in range(start, stop, _BATCH):
        count = 0
        for i in range(first, min(first + _BATCH, stop)):
            slack[i] -= flat(to.losses)[labels[i] + 1]
            doubtful[count] = i
            count += not slack[i] > 0
        for i in range(count, count + ROWS):
            doubtful[i] = first

        for tile in range(0, count, ROWS):
            rows = shifted(doubtful, tile)
            for panel in range(0, n_panels, 2):
                factors = shifted(to.panels, panel * (d + 1) * PANEL)
                target = shifted(scores, panel * ROWS * PANEL)
                if panel + 1 < n_panels:
                    score_two_panels(copy.singles, rows, d, factors, target)
                else:
                    score_one_panel(copy.singles, rows, d, factors, target)
            least_two(scores, n_panels, _number_mask(k), keys, numbers)
            for row in range(min(ROWS, count - tile)):
                i, label = rows[row], min(int(numbers[row]), k - 1)
                norm, point = flat(copy.norms)[i], shifted(copy.points, i * d)
                error = to.rounding * norm + underflow
                limit = keys[row] + flat(to.margins)[label] + 2 * error
                if keys[ROWS + row] > limit:
                    second = math.sqrt(keys[ROWS + row] + norm - error)
                    slack[i] = second - math.sqrt(limit + norm - error)
                else:
                    own_scores = shifted(scores, row * PANEL)
                    label, slack[i] = _exactly_nearest(point, to.centers, own_scores, limit), 0.0
                if label != labels[i]:
                    move_point(ledger, point, 1, flat(copy.weights)[i], labels[i], label)
                    labels[i] = label
