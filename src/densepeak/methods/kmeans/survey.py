"""What each cluster costs, and what it would cost to lose it.

Each cluster is added up by one thread, in the order of its points, so threads change no bit.
"""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.cells import group_by
from densepeak.methods.kmeans.lloyd import Course, lloyd
from densepeak.methods.kmeans.source import LocalSource
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, broadcast, load, minimum, store, total, where
from densepeak.search.centers.direct import as_blocks, own_errors, to_row
from densepeak.search.centers.sums import Frame
from densepeak.search.centers.vectors import squared_gap
from densepeak.search.shortlist import CHUNK, insert

_HEIRS = 8  # A lost cluster's points go to the nearest of this many centres around it.
_WIDE = 64  # From this many columns on, a row fills the vectors by itself.


class Survey(NamedTuple):
    """Some centres, and how well they fit the points. Sums are in scaled weights."""

    centers: Floats
    labels: Ints
    misfits: Floats  # of each point: its share of the inertia
    errors: Floats  # of each cluster: likewise
    utilities: Floats  # how much the inertia would rise without its centre; 0 if not asked for
    inertia: float


class Census(NamedTuple):
    """The points of cluster j are `order[spans[j, 0] : spans[j, 1]]`, rising."""

    points: Floats
    weights: Floats  # scaled
    order: Ints
    spans: Ints


class Surveyor:
    """Settles one set of centres after another, with the source's assigner and its threads."""

    def __init__(self, source: LocalSource, frame: Frame) -> None:
        self.source, self.frame, self._weights = source, frame, frame.scaled(source.weights)

    def settle(self, centers: Floats, course: Course, utilities: bool) -> tuple[Survey, int]:
        """The survey after Lloyd's iterations, and their number."""
        points, workers = self.source.points, self.source.workers
        centers, n_iter = lloyd(self.source, self.frame, centers, course)
        k, labels = len(centers), self.source.labels(self.frame, centers).copy()
        misfits = own_errors(points, centers, labels, workers)
        misfits *= self._weights
        errors, losses = np.asarray(np.bincount(labels, misfits, k), np.float64), np.zeros(k)
        if utilities and k > 1:
            census = Census(points, self._weights, *group_by(labels, k))
            args = census, centers, as_blocks(centers), losses
            workers.run(_inherit, k, *args, grain=1 + 2**17 * k // points.size)
            losses -= errors
        return Survey(centers, labels, misfits, errors, losses, float(errors.sum())), n_iter


@inline
def _find_heirs(centers: Floats, blocks: Pointer, cluster: int, heirs: Pointer) -> None:
    """List the other centres, nearest first. `heirs` has CHUNK spare places before it."""
    (k, d), squares, gaps = centers.shape, scratch(WIDTH, np.float64), scratch(16, np.float64)
    for i in range(CHUNK + _HEIRS):
        gaps[i], heirs[i - CHUNK] = -1.0 if i < CHUNK else np.inf, cluster
    nearest = shifted(gaps, CHUNK)
    for first in range(0, k, WIDTH):
        store(squares, 0, to_row(shifted(blocks, first * d), shifted(centers, cluster * d), d))
        nearer = load(squares, 0) < nearest[_HEIRS - 1]
        while nearer:
            lane = lowest_bit(nearer)
            nearer &= nearer - 1
            if first + lane != cluster:
                insert(nearest, heirs, _HEIRS, squares[lane], first + lane)


@inline
def _to_members(
    census: Census, members: Pointer, size: int, block: Pointer, center: Pointer
) -> Lanes:
    """Squared distances: along each row if the rows are wide, or else across their block."""
    d, squares = census.points.shape[1], scratch(WIDTH, np.float64)
    if d < _WIDE:
        return to_row(block, center, d)
    for lane in range(size):
        squares[lane] = squared_gap(shifted(census.points, members[lane] * d), center, d)
    return load(squares, 0)


@kernel
def _inherit(
    start: int, stop: int, census: Census, centers: Floats, blocks: Floats, errors: Floats
) -> None:
    """Fill in the error that each cluster's points would have with its heirs."""
    (k, d), weights = centers.shape, scratch(WIDTH, np.float64)
    block, heirs = np.zeros(d * WIDTH), shifted(scratch(16, np.int32), CHUNK)
    for cluster in range(start, stop):
        _find_heirs(centers, flat(blocks), cluster, heirs)
        sums, end = broadcast(0.0), census.spans[cluster, 1]
        for first in range(census.spans[cluster, 0], end, WIDTH):
            members, size = shifted(census.order, first), min(WIDTH, end - first)
            for lane in range(size):
                weights[lane] = flat(census.weights)[members[lane]]
                point = shifted(census.points, members[lane] * d)
                for axis in range(d if d < _WIDE else 0):
                    flat(block)[axis * WIDTH + lane] = point[axis]
            least = broadcast(np.inf)
            for i in range(min(_HEIRS, k - 1)):
                heir = shifted(centers, heirs[i] * d)
                least = minimum(_to_members(census, members, size, flat(block), heir), least)
            sums = sums + where((1 << size) - 1, least * load(weights, 0), 0.0)
        errors[cluster] = total(sums)
