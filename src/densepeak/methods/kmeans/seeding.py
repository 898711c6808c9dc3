"""Seeds from the crowded cells of a grid (Luo, Yuan, Chen and Wang)."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.grid import occupied_cells
from densepeak.methods.kmeans.axes import leading_axes, project
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, absolute, broadcast, load, maximum, store, where
from densepeak.runtime.workers import Workers
from densepeak.search.centers.vectors import squared_gap
from densepeak.search.extremes import column_range
from densepeak.search.kdtree.tree import Tree, build_tree
from densepeak.search.kdtree.walk import (
    WALK_GAPS,
    WALK_STATE,
    children_to_queries,
    descend,
    is_leaf,
    new_walk,
    next_node,
)

_FINEST = 4096  # A grid with too few candidates is refined up to this many cells an axis.
_MERGING = 2**23  # Patience is at most this over the number of candidates, plus 4.


class Style(NamedTuple):
    """How much seeding may cost, and how it treats light candidates."""

    comparisons: int  # the most coordinates of cells to compare
    patience: int  # merging lowers M by M // patience, and at least by one
    weighted: bool  # whether a candidate's squared distance is multiplied by its weight


PAPER = Style(2**28, 512, weighted=False)
# Breathing repairs whatever seeding gets wrong, so it starts from a cheaper and safer form.
QUICK = Style(2**22, 4, weighted=True)


def grid_seeds(
    points: Floats, weights: Floats, n_rows: int, k: int, style: Style, workers: Workers
) -> Floats:
    """k seeds for at least k points, on a grid with about a cell for each of `n_rows` rows."""
    if len(points) == k:
        return points.copy()
    places = _grid_space(points, weights, style, workers)
    box = column_range(places)
    m = cells_per_axis(n_rows, max(int((box[0] < box[1]).sum()), 1))
    group, count = _crowded_cells(places, weights, box, m, workers)
    while count < k and m < _FINEST:
        m *= 2
        group, count = _crowded_cells(places, weights, box, m, workers)
    if count < k:
        return _farthest_first(points, weights, k, style.weighted)

    means, totals = _pool(places, weights, group, count)
    merged = np.arange(count, dtype=np.int32)
    while len(means) >= 2 * k and m > 1:
        m -= max(m // min(style.patience, _MERGING // len(means) + 4), 1)
        grid = occupied_cells(_cell_coordinates(means, box, m), totals, workers)
        if len(grid.cells) < k:
            break
        means, totals = _pool(means, totals, grid.cell_of, len(grid.cells))
        merged = grid.cell_of.take(merged)
    if places is not points:
        group = np.append(merged, np.int32(-1)).take(group)
        means = _pool(points, weights, group, len(means))[0]
    return _farthest_first(means, totals, k, style.weighted)


def cells_per_axis(n_rows: int, n_axes: int) -> int:
    """ceil(n_rows ** (1 / n_axes)) in exact arithmetic, and at least 2."""
    m = max(int(n_rows ** (1 / n_axes)) - 1, 2)
    while m**n_axes < n_rows:
        m += 1
    return m


def _grid_space(points: Floats, weights: Floats, style: Style, workers: Workers) -> Floats:
    """The points themselves or, if their cells could touch too many, a few principal axes."""
    n = len(points)

    def affordable(axes: int) -> bool:
        return axes <= 3 or bool(n * min(n, 3 ** min(axes, 20)) * axes <= style.comparisons)

    if affordable(points.shape[1]):
        return points
    varying = np.flatnonzero(np.subtract(*column_range(points)))
    if affordable(len(varying)):
        return points.take(varying, axis=1)
    count = max(axes for axes in range(3, 9) if affordable(axes))
    step = n // 512 + 1
    few, few_weights = points[::step].copy(), weights[::step].copy()
    middle = _pool(few, few_weights, np.zeros(len(few), np.int32), 1)[0][0]
    axes = leading_axes(few - middle, few_weights, count)[0]
    places = np.empty((n, count))
    workers.run(project, n, points, middle, axes, places, grain=1 + 2**18 // points.shape[1])
    return places


@kernel
def _cell_coordinates(places: Floats, box: Floats, m: int) -> Floats:
    """The cell of each place, when each side of a box is cut into m."""
    n, d = places.shape
    cells, low, high = np.empty((n, d)), flat(box), shifted(box, d)
    for i in range(n):
        for axis in range(d):
            span = high[axis] - low[axis]
            share = (flat(places)[i * d + axis] - low[axis]) / span if span else 0.0
            flat(cells)[i * d + axis] = min(max(np.floor(share * m), 0.0), m - 1.0)
    return cells


def _crowded_cells(
    places: Floats, weights: Floats, box: Floats, m: int, workers: Workers
) -> tuple[Ints, int]:
    """The candidate that each place is part of, or -1; and how many there are."""
    grid = occupied_cells(_cell_coordinates(places, box, m), weights, workers)
    tree, crowded = build_tree(grid.cells, workers), np.empty(len(grid.cells), np.bool_)
    ordered = tree.by_position(grid.weights, 0)
    workers.run(_compare_cells, len(tree.blocks), tree, ordered, crowded, grain=16)
    numbers = np.where(crowded, np.cumsum(crowded) - 1, -1).astype(np.int32)
    return numbers.take(grid.cell_of), int(crowded.sum())


@kernel
def _compare_cells(start: int, stop: int, tree: Tree, weights: Floats, crowded: Bools) -> None:
    """Mark the cells that touch no other, or weigh more than the mean of those they touch."""
    state, gaps = scratch(WALK_STATE, np.int64), scratch(WALK_GAPS, np.float64)
    d, excesses = tree.blocks.shape[1], scratch(WIDTH, np.float64)
    for own in range(start, stop):
        walk = new_walk(tree, tree, own, state, gaps)
        excess, touched = broadcast(0.0), 0
        while True:
            node = next_node(walk)
            if node < 0:
                break
            if not is_leaf(walk, node):
                first, least, _ = children_to_queries(walk, node, None)
                descend(walk, first, least <= float(d), least)
                continue
            block, near = shifted(tree.blocks, node * d * WIDTH), -1
            for at in range(0, d * WIDTH, WIDTH):
                near &= (load(block, at) >= walk.low[at] - 1) & (
                    load(block, at) <= walk.high[at] + 1
                )
            while near:
                lane = lowest_bit(near)
                near &= near - 1
                apart = broadcast(0.0)
                for at in range(0, d * WIDTH, WIDTH):
                    apart = maximum(apart, absolute(load(walk.queries, at) - block[at + lane]))
                lead = load(weights, own * WIDTH) - flat(weights)[node * WIDTH + lane]
                excess = excess + where(apart == 1.0, lead, 0.0)
                touched |= apart == 1.0
        store(excesses, 0, where(touched, excess, 1.0))
        for lane in range(min(WIDTH, len(crowded) - own * WIDTH)):
            crowded[tree.ids[own * WIDTH + lane]] = excesses[lane] > 0


@kernel
def _pool(points: Floats, weights: Floats, group: Ints, count: int) -> tuple[Floats, Floats]:
    """The mean and the weight of each group. Points of group -1 are left out."""
    n, d = points.shape
    means, totals = np.zeros((count, d)), np.zeros(count)
    for i in range(n):
        if group[i] >= 0:
            totals[group[i]] += weights[i]
            mean, weight = shifted(means, group[i] * d), weights[i]
            for axis in range(d):
                mean[axis] += weight * flat(points)[i * d + axis]
    for number in range(count):
        for axis in range(d):
            flat(means)[number * d + axis] /= totals[number]
    return means, totals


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
