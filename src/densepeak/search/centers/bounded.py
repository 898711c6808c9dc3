"""High dimension: float32 scores, for the points whose bounds no longer vouch for their labels.

A point has an upper bound on the distance to its centre and a lower one for all the others. They
loosen as the centres move (Hamerly, 2010). When they cross, the point is scored against the centres
that moved, if those are few; and if that settles nothing, against all. Where rounding leaves the
order open, exact distances decide.
"""

import math
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, scratch, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.direct import moved_centers
from densepeak.search.centers.panels import (
    Panels,
    Singles,
    convert_points,
    decide_exactly,
    lay_out,
    score_tile,
    scoring_frame,
)
from densepeak.search.centers.sums import Frame, Ledger, move_point, open_ledger
from densepeak.search.centers.tiles import PANEL, ROWS
from densepeak.search.centers.vectors import dot

_BATCH = 256  # Points are sifted this many at a time.


class Copy(NamedTuple):
    """The points, their float32 copy, and the state of the assignment."""

    points: Floats
    weights: Floats
    singles: Singles
    labels: Ints  # -1 at first
    upper: Floats  # the bounds, times the scale
    lower: Floats


class Step(NamedTuple):
    """How the centres have moved."""

    centers: Floats
    every: Panels
    movers: Panels  # empty unless they are few
    drifts: Floats  # at label + 1: how far the centre has moved; 0 only if it has not
    threats: Floats  # likewise: the farthest that any other has


class BoundedAssigner(Assigner):
    def __init__(self, points: Floats, weights: Floats, frame: Frame, workers: Workers) -> None:
        super().__init__(points, frame, workers)
        n, d = points.shape
        self._middle, self._scale = scoring_frame(points, frame.reach)
        singles = Singles(np.empty((n, d + 1), np.float32), np.empty(n))
        args = points, self._middle, self._scale, singles
        workers.run(convert_points, n, *args, grain=1 + 2**18 // d)
        labels = np.full(n, -1, np.int32)
        self._copy = Copy(points, weights, singles, labels, np.zeros(n), np.zeros(n))

    def labels(self) -> Ints:
        return self._copy.labels

    def _follow(self, centers: Floats) -> None:
        (n, d), k = self._copy.points.shape, len(centers)
        step = _take_step(centers, self.centers, self._middle, self._scale)
        cost = (d + 16) * (k + PANEL)  # of a point
        grain = n if n * cost < 2**25 else _BATCH * (1 + 2**21 // (_BATCH * cost))
        self._sweep(_rescore, n, self._copy, step, grain=grain)


@kernel
def _take_step(centers: Floats, before: Floats, middle: Floats, scale: float) -> Step:
    (k, d), moved = centers.shape, moved_centers(centers, before)[0]
    drifts, step = np.full(max(k, len(before)) + 1, np.inf), np.empty(d)
    movers, n_movers, fastest = np.empty(k, np.int64), 0, 1
    for center in range(k):
        movers[n_movers] = center
        n_movers += moved[center]
        if not moved[center]:
            drifts[center + 1] = 0.0
        elif center < len(before):
            for axis in range(d):
                flat(step)[axis] = (centers[center, axis] - before[center, axis]) * scale
            length = math.sqrt(dot(flat(step), flat(step), d))
            drifts[center + 1] = length * (1 + 2.0**-20) + 2.0**-400
        if drifts[center + 1] > drifts[fastest]:
            fastest = center + 1

    threats = np.full(len(drifts), drifts[fastest])
    threats[fastest] = 0.0
    for at in range(1, k + 1):
        if at != fastest:
            threats[fastest] = max(threats[fastest], drifts[at])
    few = 2 * -(-n_movers // PANEL) <= -(-k // PANEL)
    every = lay_out(centers, np.arange(k), middle, scale)
    some = lay_out(centers, movers[: n_movers if few else 0], middle, scale)
    return Step(centers, every, some, drifts, threats)


@inline
def _sift(copy: Copy, step: Step, start: int, stop: int, doubtful: Pointer) -> int:
    """Loosen the bounds that still hold apart after that. Lists the other points."""
    count, upper, lower = 0, flat(copy.upper), flat(copy.lower)
    for i in range(start, stop):
        at = flat(copy.labels)[i] + 1
        above, below = upper[i] + flat(step.drifts)[at], lower[i] - flat(step.threats)[at]
        holds = above < below
        upper[i], lower[i] = above if holds else upper[i], below if holds else lower[i]
        doubtful[count] = i
        count += not holds
    return count


@inline
def _relabel(ledger: Ledger, copy: Copy, i: int, label: int) -> None:
    old = flat(copy.labels)[i]
    if label != old:
        point = shifted(copy.points, i * ledger.d)
        move_point(ledger, point, 1, flat(copy.weights)[i], old, label)
        flat(copy.labels)[i] = label


@inline
def _against_movers(
    ledger: Ledger, copy: Copy, step: Step, doubtful: Pointer, count: int, scores: Pointer
) -> int:
    """The bounds still hold for the centres that stayed. Lists the points that remain in doubt."""
    least, most = scratch(PANEL, np.float64), scratch(ROWS, np.float64)
    nearest, left = scratch(ROWS, np.int64), 0
    for tile in range(0, count, ROWS):
        rows, size = shifted(doubtful, tile), min(ROWS, count - tile)
        score_tile(copy.singles, rows, size, step.movers, scores, nearest, least, most)
        for row in range(size):
            i = rows[row]
            label, above, rival = flat(copy.labels)[i], flat(copy.upper)[i], least[row]
            if flat(step.drifts)[label + 1]:
                label, above, rival = nearest[row], math.sqrt(most[row]), least[ROWS + row]
            below = min(flat(copy.lower)[i], math.sqrt(rival))
            if above < below:
                flat(copy.upper)[i], flat(copy.lower)[i] = above, below
                _relabel(ledger, copy, i, label)
            else:
                doubtful[left] = i
                left += 1
    return left


@inline
def _against_all(
    ledger: Ledger, copy: Copy, step: Step, doubtful: Pointer, count: int, scores: Pointer
) -> None:
    least, most = scratch(PANEL, np.float64), scratch(ROWS, np.float64)
    d, nearest = step.centers.shape[1], scratch(ROWS, np.int64)
    for tile in range(0, count, ROWS):
        rows, size = shifted(doubtful, tile), min(ROWS, count - tile)
        score_tile(copy.singles, rows, size, step.every, scores, nearest, least, most)
        for row in range(size):
            i, label, below = rows[row], nearest[row], math.sqrt(least[ROWS + row])
            if not most[row] < least[ROWS + row]:
                point, below = shifted(copy.points, i * d), 0.0
                label = decide_exactly(point, step.centers, scores, row, most[row])
            flat(copy.upper)[i], flat(copy.lower)[i] = math.sqrt(most[row]), below
            _relabel(ledger, copy, i, label)


@kernel
def _rescore(start: int, stop: int, tally: Floats, frame: Frame, copy: Copy, step: Step) -> None:
    ledger, doubtful = open_ledger(tally, frame), scratch(_BATCH, np.int64)
    scores = np.empty((len(step.centers) + PANEL) * ROWS, np.float32)
    for first in range(start, stop, _BATCH):
        count = _sift(copy, step, first, min(first + _BATCH, stop), doubtful)
        if len(step.movers.numbers):
            count = _against_movers(ledger, copy, step, doubtful, count, flat(scores))
        _against_all(ledger, copy, step, doubtful, count, flat(scores))
