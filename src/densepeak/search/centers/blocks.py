"""Points in blocks of 32, and the assigner that takes every block against every centre."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, count_bits, flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, broadcast, load, minimum, store, where
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.direct import as_blocks
from densepeak.search.centers.sums import Frame, Ledger, move_lanes, move_point, open_ledger
from densepeak.search.kdtree.geometry import address, to_point

_MANY = 5  # From this many points on, moving them as a vector is quicker.


class Blocks(NamedTuple):
    """The points in their own order, padded to whole blocks."""

    points: Floats  # (blocks, d, WIDTH)
    weights: Floats
    labels: Ints  # -1 at first


class PlainAssigner(Assigner):
    """For so little work that a pass costs less than calling it from Python."""

    def __init__(self, points: Floats, weights: Floats, frame: Frame, workers: Workers) -> None:
        super().__init__(points, frame, workers)
        padded = np.append(weights, np.zeros(-len(weights) % WIDTH))
        self._blocks = Blocks(as_blocks(points), padded, np.full(len(padded), -1, np.int32))
        self._labels = self._blocks.labels[: len(points)]

    def labels(self) -> Ints:
        return self._labels

    def iterate(self, loop: Callable[..., Any], centers: Floats, *args: Any) -> Any:
        """The result of a kernel `loop(tally, frame, blocks, centers, *args)`.

        It calls `assign_blocks` as often as it likes, and returns the last such centres first.
        """
        self._make_room(len(centers))
        result = loop(self._tally, self.frame, self._blocks, centers, *args)
        self.centers = result[0].copy()
        return result

    def _follow(self, centers: Floats) -> None:
        assign_blocks(self._tally, self.frame, self._blocks, centers)


@inline
def nearest_among(block: Pointer, d: int, centers: Pointer, among: Pointer) -> Lanes:
    """The nearest candidate of each point. The list of candidates starts with its length."""
    least, labels = broadcast(np.inf), broadcast(float(among[1]))
    if among[0] > 1:
        for i in range(1, among[0] + 1):
            squares = to_point(block, address(centers, d, among[i]), d, None)
            labels, least = where(squares < least, float(among[i]), labels), minimum(squares, least)
    return labels


@inline
def relabel(ledger: Ledger, block: Pointer, weights: Pointer, labels: Pointer, new: Lanes) -> None:
    """Give the points new labels, and book those that move."""
    old, targets = load(labels, 0), scratch(WIDTH, np.float64)
    changed = (old != new) & (load(block, 0) < np.inf)
    if changed:
        store(targets, 0, new)
    while changed:
        lane = lowest_bit(changed)
        source, target = labels[lane], int(targets[lane])
        alike = changed & (old == float(source)) & (new == targets[lane])
        if count_bits(alike) >= _MANY:
            move_lanes(ledger, block, load(weights, 0), alike, source, target)
            for other in range(WIDTH):
                labels[other] = target if (alike >> other) & 1 else labels[other]
            changed ^= alike
        else:
            move_point(ledger, shifted(block, lane), WIDTH, weights[lane], source, target)
            labels[lane] = target
            changed &= changed - 1


@kernel
def assign_blocks(tally: Floats, frame: Frame, blocks: Blocks, centers: Floats) -> None:
    """Bring the labels and the tally up to these centres."""
    (k, d), ledger = centers.shape, open_ledger(tally, frame)
    laid_out, among = as_blocks(centers), np.empty(k + 1, np.int64)
    among[0] = k
    for center in range(k):
        among[center + 1] = center
    for at in range(0, len(blocks.labels), WIDTH):
        block = shifted(blocks.points, at * d)
        new = nearest_among(block, d, flat(laid_out), flat(among))
        relabel(ledger, block, shifted(blocks.weights, at), shifted(blocks.labels, at), new)
