"""What each cluster costs, and what it would cost to lose it.

Each cluster is added up by one thread, in the order of its points, so threads change no bit.
"""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.source import LocalSource
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, broadcast, load, minimum, store, total, where
from densepeak.search.centers.direct import as_blocks, moved_centers, to_row
from densepeak.search.centers.sums import Frame
from densepeak.search.centers.vectors import squared_gap
from densepeak.search.shortlist import CHUNK, insert

_HEIRS = 8  # A lost cluster's points go to the nearest of this many centres around it.
_WIDE = 64  # From this many columns on, a row fills the vectors by itself.


class Survey(NamedTuple):
    """One entry for each cluster. Sums are in scaled weights."""

    centers: Floats
    errors: Floats  # its share of the inertia
    utilities: Floats  # how much the inertia would rise without its centre
    heirs: Ints  # (k, _HEIRS) the other centres, nearest first
    inertia: float = 0.0


class Census(NamedTuple):
    """The points of cluster j are `order[starts[j] : starts[j + 1]]`, rising."""

    points: Floats
    weights: Floats  # scaled
    labels: Ints
    misfits: Floats  # of each point: its share of the inertia
    order: Ints
    starts: Ints


class Surveyor:
    """Surveys one set of centres after another, and measures again only the clusters disturbed."""

    def __init__(self, source: LocalSource, frame: Frame) -> None:
        self.source, self.frame = source, frame
        n, d = source.points.shape
        labels, order = np.full((2, n), -1, np.int32)
        weights, starts = frame.scaled(source.weights), np.empty(0, np.int64)
        self._census = Census(source.points, weights, labels, np.empty(n), order, starts)
        self._latest = _blank(np.empty((0, d)))

    def survey(self, centers: Floats, *, utilities: bool = False) -> Survey:
        """Utilities that are not asked for may be NaN."""
        if centers is self._latest.centers and not utilities:
            return self._latest
        k, before, found = len(centers), self._latest, _blank(centers)
        moved = moved_centers(centers, before.centers)[0]
        census = self._census = Census(*self._census[:-1], np.zeros(k + 2, np.int64))
        changed = _regroup(census, self.source.labels(self.frame, centers), moved)
        args = census, as_blocks(centers), moved, changed, before, found, utilities
        self.source.workers.run(_measure, k, *args, grain=1 + 2**19 * k // census.points.size)
        self._latest = Survey(*found[:-1], float(found.errors.sum()))
        return self._latest

    def some_members(self, cluster: int, most: int) -> tuple[Floats, Floats]:
        """Evenly spaced points of a cluster of the latest survey, with their weights."""
        start, stop = self._census.starts[cluster : cluster + 2]
        members = self._census.order[start : stop : (stop - start) // most + 1]
        return self._census.points[members], self._census.weights[members]

    def misfits_at(self, shares: list[float]) -> Floats:
        """The points at which the latest survey's running inertia passes these shares of it."""
        ends = self._census.misfits.cumsum()
        chosen = {ends.searchsorted(share * ends[-1]) for share in shares}
        return self._census.points.take(sorted(chosen), axis=0)


def _blank(centers: Floats) -> Survey:
    k = len(centers)
    return Survey(centers, np.empty(k), np.empty(k), np.empty((k, _HEIRS), np.int32))


@kernel
def _regroup(census: Census, labels: Ints, moved: Ints) -> Ints:
    """Bring the census up to these labels. Returns which clusters differ in centre or points."""
    k, old, starts, changed = len(moved), flat(census.labels), flat(census.starts), moved.copy()
    for i, label in enumerate(labels):
        starts[label + 2] += 1
        if label != old[i]:
            changed[label] = 1
            if 0 <= old[i] < k:
                changed[old[i]] = 1
            old[i] = label
    for label in range(k):
        starts[label + 2] += starts[label + 1]
    for i, label in enumerate(labels):
        flat(census.order)[starts[label + 1]] = i
        starts[label + 1] += 1
    return changed


@inline
def _find_heirs(found: Survey, blocks: Pointer, cluster: int) -> None:
    """A cluster with too few others around it fills the list with itself."""
    (k, d), squares = found.centers.shape, scratch(WIDTH, np.float64)
    gaps, numbers = scratch(16, np.float64), scratch(16, np.int32)
    for i in range(CHUNK + _HEIRS):
        gaps[i], numbers[i] = -1.0 if i < CHUNK else np.inf, cluster
    nearest, heirs = shifted(gaps, CHUNK), shifted(numbers, CHUNK)
    for first in range(0, k, WIDTH):
        store(
            squares, 0, to_row(shifted(blocks, first * d), shifted(found.centers, cluster * d), d)
        )
        nearer = load(squares, 0) < nearest[_HEIRS - 1]
        while nearer:
            lane = lowest_bit(nearer)
            nearer &= nearer - 1
            if first + lane != cluster:
                insert(nearest, heirs, _HEIRS, squares[lane], first + lane)
    for i in range(_HEIRS):
        flat(found.heirs)[cluster * _HEIRS + i] = heirs[i]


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


@inline
def _add_up(census: Census, cluster: int, n_heirs: int, found: Survey, block: Pointer) -> None:
    d, spare = found.centers.shape[1], scratch(WIDTH, np.float64)
    errors, utilities, end = broadcast(0.0), broadcast(0.0), flat(census.starts)[cluster + 1]
    for first in range(flat(census.starts)[cluster], end, WIDTH):
        members, size = shifted(census.order, first), min(WIDTH, end - first)
        for lane in range(size):
            spare[lane] = flat(census.weights)[members[lane]]
            point = shifted(census.points, members[lane] * d)
            for axis in range(d if d < _WIDE else 0):
                block[axis * WIDTH + lane] = point[axis]
        own = _to_members(census, members, size, block, shifted(found.centers, cluster * d))
        second, lanes = broadcast(np.inf), (1 << size) - 1
        for i in range(n_heirs):
            heir = shifted(found.centers, flat(found.heirs)[cluster * _HEIRS + i] * d)
            second = minimum(_to_members(census, members, size, block, heir), second)
        utilities = utilities + where(lanes, (second - own) * load(spare, 0), 0.0)
        store(spare, 0, where(lanes, own * load(spare, 0), 0.0))
        errors = errors + load(spare, 0)
        for lane in range(size):
            flat(census.misfits)[members[lane]] = spare[lane]
    flat(found.errors)[cluster] = total(errors)
    if n_heirs:
        flat(found.utilities)[cluster] = total(utilities)


@kernel
def _measure(
    start: int,
    stop: int,
    census: Census,
    blocks: Floats,
    moved: Ints,
    changed: Ints,
    before: Survey,
    found: Survey,
    utilities: bool,
) -> None:
    block = np.zeros((found.centers.shape[1], WIDTH))
    for cluster in range(start, stop):
        _find_heirs(found, flat(blocks), cluster)
        stale = changed[cluster] != 0
        for i in range(_HEIRS):
            heir = found.heirs[cluster, i]
            stale = stale or moved[heir] != 0 or heir != before.heirs[cluster, i]
        found.errors[cluster] = np.nan if changed[cluster] else before.errors[cluster]
        found.utilities[cluster] = np.nan if stale else before.utilities[cluster]
        if changed[cluster] or (utilities and np.isnan(found.utilities[cluster])):
            n_heirs = min(_HEIRS, len(moved) - 1) if utilities else 0
            _add_up(census, cluster, n_heirs, found, flat(block))
