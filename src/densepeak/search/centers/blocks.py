"""Points in blocks of 32, and the assigner that takes every block against every centre."""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, count_bits, flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, load, store
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.direct import fill_block, nearest_of_all, pass_cost
from densepeak.search.centers.sums import Frame, Ledger, move_lanes, move_point, open_ledger

_MANY = 5  # From this many points on, moving them as a vector is quicker.


class PlainAssigner(Assigner):
    """It builds nothing, so it suits few centres, few passes and few points."""

    def __init__(self, points: Floats, weights: Floats, frame: Frame, workers: Workers) -> None:
        super().__init__(points, frame, workers)
        self._points, self._weights = points, weights
        self._labels = no_labels(len(points))

    def labels(self) -> Ints:
        return self._labels[: len(self._points)]

    def _follow(self, centers: Floats) -> None:
        n, d = self._points.shape
        cost = pass_cost(len(centers), d)
        grain = n if n * cost < 2**23 else WIDTH * (1 + 2**21 // (WIDTH * cost))
        args = self._points, self._weights, self._labels, centers
        self._sweep(_assign_blocks, n, *args, grain=grain)


def no_labels(n: int) -> Ints:
    """-1 for each point, padded to whole blocks."""
    return np.full(n + -n % WIDTH, -1, np.int32)


@inline
def relabel(ledger: Ledger, block: Pointer, weights: Pointer, labels: Pointer, new: Lanes) -> None:
    """Give the points new labels, and book those that move."""
    old, targets, moving = load(labels, 0), scratch(WIDTH, np.float64), scratch(WIDTH, np.float64)
    changed = (old != new) & (load(block, 0) < np.inf)
    if changed:
        store(targets, 0, new)
        store(moving, 0, 0.0)
    while changed:
        lane = lowest_bit(changed)
        source, target = labels[lane], int(targets[lane])
        alike = changed & (old == float(source)) & (new == targets[lane])
        if count_bits(alike) >= _MANY:
            for other in range(WIDTH):
                if (alike >> other) & 1:
                    labels[other], moving[other] = target, weights[other]
            move_lanes(ledger, block, load(moving, 0), alike, source, target)
            changed ^= alike
        else:
            move_point(ledger, shifted(block, lane), WIDTH, weights[lane], source, target)
            labels[lane] = target
            changed &= changed - 1


@kernel
def _assign_blocks(
    start: int,
    stop: int,
    tally: Floats,
    frame: Frame,
    points: Floats,
    weights: Floats,
    labels: Ints,
    centers: Floats,
) -> None:
    ledger, block = open_ledger(tally, frame), np.empty(points.shape[1] * WIDTH)
    for at in range(start, stop, WIDTH):
        fill_block(points, at, flat(block))
        new = nearest_of_all(flat(block), centers)
        relabel(ledger, flat(block), shifted(weights, at), shifted(labels, at), new)
