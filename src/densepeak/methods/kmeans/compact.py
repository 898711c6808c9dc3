"""Lloyd's iterations and their survey in one kernel, with every point against every centre.

It serves breathing where a pass costs little more than a call from Python. Its distances are fused,
so they are the same on every CPU, but they decide no label that a user sees.
"""

import numpy as np

from densepeak.methods.kmeans.lloyd import Course, advance
from densepeak.methods.kmeans.source import LocalSource
from densepeak.methods.kmeans.survey import Survey
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, shifted
from densepeak.runtime.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    fused_multiply_add,
    load,
    maximum,
    minimum,
    store,
    where,
)
from densepeak.search.centers.blocks import no_labels, relabel
from densepeak.search.centers.direct import as_blocks
from densepeak.search.centers.sums import Frame, open_ledger


class CompactSurveyor:
    """Like `Surveyor`, for at most `most` centres. A cluster may end up empty."""

    def __init__(self, source: LocalSource, frame: Frame, most: int) -> None:
        points = as_blocks(source.points), source.weights, frame.scaled(source.weights)
        self._state = frame.new_tally(most), frame, *points, no_labels(len(source.points))

    def settle(self, centers: Floats, course: Course, utilities: bool) -> tuple[Survey, int]:
        found = _settle(*self._state, centers, course)
        return Survey._make(found[:-1]), found[-1]


@inline
def _nearest_two(block: Pointer, centers: Floats) -> tuple[Lanes, Lanes, Lanes]:
    """Each point's nearest centre, and its squared distances to that and to the next."""
    k, d = centers.shape
    labels, least, second = broadcast(0.0), broadcast(np.inf), broadcast(np.inf)
    for first in range(0, k, 2):
        one, other = shifted(centers, first * d), shifted(centers, min(first + 1, k - 1) * d)
        a, b = broadcast(0.0), broadcast(0.0 if first + 1 < k else np.inf)
        for axis in range(d):
            values = load(block, axis * WIDTH)
            gaps, other_gaps = values - one[axis], values - other[axis]
            a, b = fused_multiply_add(gaps, gaps, a), fused_multiply_add(other_gaps, other_gaps, b)
        labels, second = where(a < least, float(first), labels), minimum(maximum(a, least), second)
        least = minimum(a, least)
        labels, second = where(b < least, first + 1.0, labels), minimum(maximum(b, least), second)
        least = minimum(b, least)
    return labels, least, second


@kernel
def _settle(
    tally: Floats,
    frame: Frame,
    blocks: Floats,
    weights: Floats,
    scaled: Floats,
    held: Ints,
    centers: Floats,
    course: Course,
) -> tuple[Floats, Ints, Floats, Floats, Floats, float, int]:
    (k, d), n, ledger = centers.shape, len(weights), open_ledger(tally, frame)
    misfits, losses = np.empty(len(held)), np.empty(len(held))
    n_iter, going_on, trail = 0, True, np.zeros((k, d + 1))
    while True:
        for at in range(0, n, WIDTH):
            block = shifted(blocks, at * d)
            new, least, second = _nearest_two(block, centers)
            store(misfits, at, least)
            store(losses, at, second - least)
            relabel(ledger, block, shifted(weights, at), shifted(held, at), new)
        if not going_on:
            break
        n_iter += 1
        before, centers = centers, np.empty((k, d))
        moves = going_on = advance(tally, frame.origin, before, centers, trail, course, n_iter)
        for at in range(k * d):
            moves |= flat(centers)[at] != flat(before)[at]
        if not moves:
            break

    labels, errors, utilities, inertia = np.empty(n, np.int32), np.zeros(k), np.zeros(k), 0.0
    for i in range(n):
        label = flat(labels)[i] = flat(held)[i]
        flat(misfits)[i] *= flat(scaled)[i]
        flat(errors)[label] += flat(misfits)[i]
        flat(utilities)[label] += flat(losses)[i] * flat(scaled)[i]
    for error in errors:
        inertia += error
    return centers, labels, misfits[:n], errors, utilities, inertia, n_iter
