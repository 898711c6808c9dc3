"""Seeds from the crowded cells of a grid (Luo, Yuan, Chen and Wang)."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.axes import leading_axes, project
from densepeak.methods.kmeans.candidates import crowded_cells, merge, pool
from densepeak.methods.kmeans.source import LocalSource
from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import (
    shifted,
)
from densepeak.runtime.workers import Workers
from densepeak.search.centers.sums import scale_weights, weight_scale
from densepeak.search.centers.vectors import squared_gap
from densepeak.search.extremes import column_range
from densepeak.search.sorting import sort_rows

_FINEST = 4096  # A grid with too few candidates is refined up to this many cells an axis.


class Style(NamedTuple):
    """How much seeding may cost, and how it treats light candidates."""

    comparisons: int  # the most coordinates of cells to compare
    patience: int  # merging lowers M by M // patience, and at least by one
    weighted: bool  # whether a candidate's squared distance is multiplied by its weight


PAPER = Style(2**28, 512, weighted=False)
# Breathing repairs whatever seeding gets wrong, so it starts from a cheaper and safer form.
QUICK = Style(2**19, 4, weighted=True)


def grid_seeds(source: LocalSource, k: int, style: Style, most_rows: int = 0) -> Floats:
    """k seeds for at least k points, on a grid with about a cell for each row.

    Weights count as rows up to `most_rows`, and each point as one row at least.
    """
    points, workers = source.points, source.workers
    if len(points) == k:
        return points.copy()
    n_rows = max(len(points), min(int(np.minimum(source.weights, most_rows).sum()), most_rows))
    weights = scale_weights(source.weights, weight_scale(source.weights.max()))
    places = _grid_space(points, weights, style, workers)
    box = column_range(places)
    m = _cells_per_axis(n_rows, max(int((box[0] < box[1]).sum()), 1))
    group, count = crowded_cells(places, weights, box, m, workers)
    while count < k and m < _FINEST:
        m *= 2
        group, count = crowded_cells(places, weights, box, m, workers)
    if count < k:
        return _farthest_first(points, weights, k, style.weighted)

    means, totals = pool(places, weights, group, count)
    means, totals, cells, merged = merge(means, totals, box, m, k, style.patience)
    if places is not points:
        means = pool(points, weights, np.append(merged, np.int32(-1)).take(group), len(means))[0]
    order = sort_rows(cells)[0]
    means, totals = means[order], totals[order]
    return _farthest_first(means, totals, k, style.weighted)


def _cells_per_axis(n_rows: int, n_axes: int) -> int:
    """ceil(n_rows ** (1 / n_axes)) in exact arithmetic, and at least 2."""
    m = max(int(n_rows ** (1 / n_axes)) - 1, 2)
    while m**n_axes < n_rows:
        m += 1
    return m


def _grid_space(points: Floats, weights: Floats, style: Style, workers: Workers) -> Floats:
    """The points themselves or, if their cells could touch too many, a few principal axes."""
    n = len(points)

    def affordable(axes: int) -> bool:
        grids = -(-axes // 16)  # The more axes, the more often a grid has too few candidates.
        return axes <= 3 or bool(n * min(n, 3 ** min(axes, 20)) * axes * grids <= style.comparisons)

    if affordable(points.shape[1]):
        return points
    varying = np.flatnonzero(np.subtract(*column_range(points)))
    if affordable(len(varying)):
        return points.take(varying, axis=1)
    count = max(axes for axes in range(3, 9) if affordable(axes))
    step = n // 512 + 1
    few, few_weights = points[::step].copy(), weights[::step].copy()
    middle = pool(few, few_weights, np.zeros(len(few), np.int32), 1)[0][0]
    axes = leading_axes(few - middle, few_weights, count)[0]
    places = np.empty((n, count))
    workers.run(project, n, points, middle, axes, places, grain=1 + 2**18 // points.shape[1])
    return places


def _farthest_first(candidates: Floats, weights: Floats, k: int, weighted: bool) -> Floats:
    """The heaviest candidate, then each time the farthest from those chosen."""
    chosen, gaps = [int(weights.argmax())], np.full(len(candidates), np.inf)
    factors = weights if weighted else np.ones(len(candidates))
    while len(chosen) < k:
        chosen.append(_farthest(candidates, factors, chosen[-1], gaps))
    return candidates[chosen]


@kernel
def _farthest(candidates: Floats, factors: Floats, latest: int, gaps: Floats) -> int:
    """Lower the gaps by the latest seed, and return the widest."""
    n, d = candidates.shape
    seed = shifted(candidates, latest * d)
    gaps[latest] = -1.0
    for i in range(n):
        gaps[i] = min(gaps[i], factors[i] * squared_gap(shifted(candidates, i * d), seed, d))
    return int(gaps.argmax())
