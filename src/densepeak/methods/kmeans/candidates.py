"""Candidates for seeds: the crowded cells of a grid, merged until few are left."""

import math

import numpy as np

from densepeak.methods.grid import occupied_cells
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import (
    bit_length,
    flat,
    float_bits,
    lowest_bit,
    scratch,
    shift_down,
    shifted,
)
from densepeak.runtime.lanes import WIDTH, absolute, broadcast, load, maximum, store, where
from densepeak.runtime.workers import Workers
from densepeak.search.centers.vectors import dot, squared_gap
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

_MERGING = 2**16  # Patience is at most this over the number of candidates, plus 4.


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


def crowded_cells(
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
def pool(points: Floats, weights: Floats, group: Ints, count: int) -> tuple[Floats, Floats]:
    """The mean and the weight of each group. Points of group -1 are left out."""
    n, d = points.shape
    means, totals = np.zeros((count, d)), np.zeros(count)
    for i in range(n):
        if group[i] >= 0:
            totals[group[i]] += weights[i]
            mean, share = shifted(means, group[i] * d), weights[i] / totals[group[i]]
            for axis in range(d):  # A sum would round away what a large offset leaves.
                mean[axis] += share * (flat(points)[i * d + axis] - mean[axis])
    return means, totals


def merge(
    means: Floats, totals: Floats, box: Floats, m: int, k: int, patience: int
) -> tuple[Floats, Floats, Floats, Ints]:
    """Pool the candidates on ever coarser grids, until there are fewer than 2k.

    Returns their means, weights and last cells, and the one that each old candidate is part of.
    A line has hundreds of such grids, too many to sort each.
    """
    merged, cells = np.arange(len(means), dtype=np.int32), np.zeros((len(means), 1))
    while len(means) >= 2 * k and m > 1:
        m -= max(m // min(patience, _MERGING // len(means) + 4), 1)
        coarser = _cell_coordinates(means, box, m)
        group, count = _number_cells(coarser)
        if count < k:
            break
        cells = coarser[:count]
        if count < len(means):
            means, totals = pool(means, totals, group, count)
            merged = group.take(merged)
    return means, totals, cells, merged


@kernel
def _number_cells(cells: Floats) -> tuple[Ints, int]:
    """The number of each cell, and how many differ. Those are moved to the front, in that order."""
    (n, d), bits, count = cells.shape, bit_length(len(cells)) + 1, 0
    table, group, salt = np.zeros(1 << bits, np.int32), np.empty(n, np.int32), np.empty(d)
    for axis in range(d):
        salt[axis] = 1 / (axis + math.pi)
    for i in range(n):
        cell = shifted(cells, i * d)
        slot = shift_down(float_bits(dot(cell, flat(salt), d)) * 0x2545F4914F6CDD1D, 64 - bits)
        while table[slot] and squared_gap(cell, shifted(cells, (table[slot] - 1) * d), d):
            slot = (slot + 1) & (len(table) - 1)
        if not table[slot]:
            for axis in range(d):
                flat(cells)[count * d + axis] = cell[axis]
            table[slot] = count = count + 1
        flat(group)[i] = table[slot] - 1
    return group, count
