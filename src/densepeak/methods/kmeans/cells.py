"""Halving sets of points, each across the direction in which it spreads.

Halving the worst cell again and again sums up many points in a few weighted means. Unlike a sample
of that size, they have no noise, and a far point keeps a cell to itself.
"""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.source import LocalSource
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, shifted
from densepeak.search.centers.vectors import add_multiple, dot, squared_gap

_PROBES = 32  # About this many points of a cell tell its direction.


class Cells(NamedTuple):
    """The points of cell j are `order[spans[j, 0] : spans[j, 1]]`. Cells with none are spare."""

    points: Floats
    weights: Floats
    order: Ints
    spans: Ints
    means: Floats
    totals: Floats  # of each cell: its weight
    errors: Floats  # its weighted squares around its mean; 0 if it cannot be halved
    worst: Ints  # the point that adds most to them; -1 until that is known


def summarize(source: LocalSource, weights: Floats, count: int) -> tuple[LocalSource, float]:
    """The means of at most this many cells, and the inertia within them.

    Neighbours mostly stay side by side.
    """
    n, d = source.points.shape
    cells = _cells_of(source.points, weights, np.zeros(n, np.int32), count)
    used, worst = 1, np.zeros(1, np.intp)
    while len(worst):
        grain = 1 + 2**17 * used // (n * (d + 8))
        source.workers.run(_halve_cells, len(worst), cells, worst, used, grain=grain)
        used += len(worst)
        # The halves of the worst cell are seldom as bad as these.
        worst = np.flatnonzero(cells.errors > cells.errors.max() / 4)
        if len(worst) > count - used:
            worst = worst[np.argsort(-cells.errors[worst], kind="stable")[: count - used]]
    kept = np.flatnonzero(cells.totals)
    kept = kept[cells.spans[kept, 0].argsort()]
    summary = LocalSource(cells.means[kept], cells.totals[kept], source.workers)
    return summary, float(cells.errors.sum())


def split(points: Floats, weights: Floats, labels: Ints, centers: Floats, chosen: Ints) -> Floats:
    """The centres, with the means of its two halves for each chosen cluster that has two."""
    k = len(centers)
    cells = _cells_of(points, weights, labels, k + len(chosen))
    cells.means[:k], cells.totals[:k] = centers, 1.0
    _halve_cells(0, len(chosen), cells, chosen, k)
    return cells.means.compress(cells.totals > 0, axis=0)


def _cells_of(points: Floats, weights: Floats, labels: Ints, count: int) -> Cells:
    order, spans = group_by(labels, count)
    means, (totals, errors) = np.empty((count, points.shape[1])), np.zeros((2, count))
    return Cells(points, weights, order, spans, means, totals, errors, np.full(count, -1))


@kernel
def group_by(labels: Ints, count: int) -> tuple[Ints, Ints]:
    """The points of label j are `order[spans[j, 0] : spans[j, 1]]`, rising. Returns those two."""
    order, spans = np.empty(len(labels), np.int32), np.zeros((count, 2), np.int64)
    ends, start = shifted(spans, 1), 0
    for label in labels:
        ends[2 * label] += 1
    for label in range(count):
        size = spans[label, 1]
        spans[label, 0] = spans[label, 1] = start
        start += size
    for i, label in enumerate(labels):
        flat(order)[ends[2 * label]] = i
        ends[2 * label] += 1
    return order, spans


@inline
def _describe(cells: Cells, cell: int) -> None:
    d, order, weights = cells.points.shape[1], flat(cells.order), flat(cells.weights)
    start, stop = cells.spans[cell, 0], cells.spans[cell, 1]
    mean, total, error, most, worst = shifted(cells.means, cell * d), 0.0, 0.0, -1.0, 0
    for axis in range(d):
        mean[axis] = 0.0
    origin = shifted(cells.points, order[start] * d)  # so that a large offset is not rounded
    for at in range(start, stop):
        point, weight = shifted(cells.points, order[at] * d), weights[order[at]]
        total += weight
        for axis in range(d):
            mean[axis] += weight * (point[axis] - origin[axis])
    for axis in range(d):
        mean[axis] = origin[axis] + mean[axis] / total
    for at in range(start, stop):
        misfit = weights[order[at]] * squared_gap(shifted(cells.points, order[at] * d), mean, d)
        error += misfit
        worst, most = order[at] if misfit > most else worst, max(misfit, most)
    cells.totals[cell], cells.worst[cell] = total, worst
    cells.errors[cell] = error if stop - start > 1 else 0.0


@inline
def _part(cells: Cells, cell: int, direction: Pointer, offset: Pointer) -> int:
    """Put the points on either side of a cell's mean together. Returns where the second begin."""
    d, order = cells.points.shape[1], flat(cells.order)
    start, stop = cells.spans[cell, 0], cells.spans[cell, 1]
    mean, worst = shifted(cells.means, cell * d), shifted(cells.points, cells.worst[cell] * d)
    for axis in range(d):
        direction[axis] = worst[axis] - mean[axis]
    for at in range(start, stop, (stop - start) // _PROBES + 1):
        point = shifted(cells.points, order[at] * d)
        for axis in range(d):
            offset[axis] = point[axis] - mean[axis]
        add_multiple(direction, offset, 1.0 if dot(offset, direction, d) > 0 else -1.0, d)
    middle, level = start, dot(mean, direction, d)
    for at in range(start, stop):
        point = order[at]
        order[at], order[middle] = order[middle], point
        middle += dot(shifted(cells.points, point * d), direction, d) <= level
    return int(middle)


@kernel
def _halve_cells(first: int, last: int, cells: Cells, chosen: Ints, used: int) -> None:
    """The second half of cell `chosen[i]`, if it has one, becomes cell `used + i`."""
    direction, offset = np.empty(cells.points.shape[1]), np.empty(cells.points.shape[1])
    for i in range(first, last):
        cell, new = chosen[i], used + i
        start, stop = cells.spans[cell, 0], cells.spans[cell, 1]
        if stop - start > 1 and cells.worst[cell] < 0:
            _describe(cells, cell)
        middle = _part(cells, cell, flat(direction), flat(offset)) if stop - start > 1 else start
        cells.errors[cell] = 0.0
        if start < middle < stop:
            cells.spans[cell, 1], cells.spans[new, 0], cells.spans[new, 1] = middle, middle, stop
            for half in (cell, new):
                _describe(cells, half)
