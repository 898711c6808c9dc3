"""Low dimension: each node of the points' tree keeps only the centres that can be nearest in it.

This is the filtering algorithm of Kanungo et al. (2002), for 32 sibling nodes at a time. A node
whose centres have not moved, or that still lies within one cluster, is not opened.
"""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, prefetch, scratch, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, broadcast, load, minimum, store, where
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.blocks import relabel
from densepeak.search.centers.direct import as_blocks, moved_centers
from densepeak.search.centers.sums import Frame, open_ledger
from densepeak.search.kdtree.geometry import address, to_box, to_point
from densepeak.search.kdtree.tree import Tree, build_tree


class Holdings(NamedTuple):
    """The state of the assignment. A twig is a parent of leaves."""

    labels: Ints  # of each position; -1 at first
    weights: Floats  # of each position
    sole: Ints  # of each leaf, then of each twig: its one candidate at the last visit, or -1
    seen: Ints  # likewise: bit `center % 64` is set for each candidate at the last visit


class PrunedAssigner(Assigner):
    def __init__(self, points: Floats, weights: Floats, frame: Frame, workers: Workers) -> None:
        super().__init__(points, frame, workers)
        self._n, self._tree = len(points), build_tree(points, workers)
        self._n_twigs = -(-len(self._tree.blocks) // WIDTH)
        nodes = len(self._tree.blocks) + self._n_twigs
        labels, sole = np.full(len(self._tree.ids), -1, np.int32), np.full(nodes, -1, np.int32)
        ordered = self._tree.by_position(weights, 0)
        self._holdings = Holdings(labels, ordered, sole, np.zeros(nodes, np.int64))

    def labels(self) -> Ints:
        labels = np.empty(self._n, np.int32)
        labels[self._tree.ids[: self._n]] = self._holdings.labels[: self._n]
        return labels

    def _follow(self, centers: Floats) -> None:
        moved, moved_bits = moved_centers(centers, self.centers)
        args = self._tree, self._holdings, as_blocks(centers), moved, moved_bits
        self._sweep(_visit_twigs, self._n_twigs, *args, grain=64 if self._n_twigs <= 64 else 8)


@inline
def _prune(
    tree: Tree, group: int, centers: Pointer, among: Pointer, masks: Pointer, rivals: Pointer
) -> None:
    """For each candidate, the mask of the group's nodes in which it may be the nearest.

    A list of candidates starts with its length. A node's rival is the candidate whose greatest
    distance is least. Another one is out if it is farther than the rival even at the corner that
    favours it most, by more than rounding can explain.
    """
    d, chosen = tree.low.shape[1], scratch(WIDTH, np.float64)
    lows, highs = shifted(tree.low, group * d * WIDTH), shifted(tree.high, group * d * WIDTH)
    reach, rival = broadcast(np.inf), broadcast(float(among[1]))
    for i in range(1, among[0] + 1):
        center = address(centers, d, among[i])
        greatest = to_box(lows, highs, center, center, d, None)[1]
        rival, reach = where(greatest < reach, float(among[i]), rival), minimum(greatest, reach)
    store(chosen, 0, rival)
    for lane in range(WIDTH):
        center = address(centers, d, int(chosen[lane]))
        for axis in range(d):
            rivals[axis * WIDTH + lane] = center[axis * WIDTH]

    rounding = (d + 4) * 2.0**-50
    margin = reach * rounding + 2.0**-1000
    for i in range(1, among[0] + 1):
        center, own, other = address(centers, d, among[i]), broadcast(0.0), margin
        for at in range(0, d * WIDTH, WIDTH):
            corner = where(load(rivals, at) < center[at], load(highs, at), load(lows, at))
            gap, rival_gap = corner - center[at], corner - load(rivals, at)
            own, other = own + gap * gap, other + rival_gap * rival_gap
        masks[i] = ~(own * (1 - rounding) > other)


@inline
def _narrow(among: Pointer, masks: Pointer, lane: int, kept: Pointer) -> None:
    """List the candidates of one node of a pruned group."""
    n_kept = 0
    for i in range(1, among[0] + 1):
        kept[n_kept + 1] = among[i]
        n_kept += (masks[i] >> lane) & 1
    kept[0] = n_kept


@inline
def _nearest_among(block: Pointer, d: int, centers: Pointer, among: Pointer) -> Lanes:
    """The nearest candidate of each point. The list of candidates starts with its length."""
    least, labels = broadcast(np.inf), broadcast(float(among[1]))
    if among[0] > 1:
        for i in range(1, among[0] + 1):
            squares = to_point(block, address(centers, d, among[i]), d, None)
            labels, least = where(squares < least, float(among[i]), labels), minimum(squares, least)
    return labels


@inline
def _is_settled(held: Holdings, node: int, among: Pointer, moved: Pointer, moved_bits: int) -> bool:
    """Whether no label in a node can have changed. Notes the node's candidates for next time."""
    sole, seen = shifted(held.sole, node), shifted(held.seen, node)
    bits, stirred = 0, (seen[0] & moved_bits) != 0
    for i in range(1, among[0] + 1):
        bits |= 1 << (among[i] & 63)
        stirred |= moved[among[i]] != 0
    owner = among[1] if among[0] == 1 else -1
    settled = not stirred or 0 <= owner == sole[0]
    if stirred:
        sole[0], seen[0] = owner, bits
    return bool(settled)


@kernel
def _visit_twigs(
    start: int,
    stop: int,
    tally: Floats,
    frame: Frame,
    tree: Tree,
    held: Holdings,
    centers: Floats,
    moved: Ints,
    moved_bits: int,
) -> None:
    (n_leaves, d, _), k = tree.blocks.shape, len(moved)
    ledger, spare = open_ledger(tally, frame), np.empty((d, WIDTH))
    # For each level of groups, from those of leaves upwards: its first group, and the pruned one.
    firsts, pruned = scratch(8, np.int64), scratch(8, np.int64)
    top, firsts[0], groups = 0, 0, -(-n_leaves // WIDTH)
    while groups > 1:
        firsts[top + 1], pruned[top + 1] = firsts[top] + groups, -1
        top, groups = top + 1, -(-groups // WIDTH)
    lists = np.empty((top + 2, 2, k + 2), np.int64)  # the candidates of each level, and their masks
    size, at_leaf = 2 * (k + 2), shifted(lists, (top + 1) * 2 * (k + 2))
    lists[top, 0, 0] = k
    for center in range(k):
        lists[top, 0, center + 1] = center

    for twig in range(start, stop):
        for level in range(top, 0, -1):
            among, group = shifted(lists, level * size), twig >> (5 * level)
            masks = shifted(among, k + 2)
            if pruned[level] != group:
                pruned[level] = group
                _prune(tree, firsts[level] + group, flat(centers), among, masks, flat(spare))
            child = twig >> (5 * level - 5)
            if level == 1 or pruned[level - 1] != child:
                _narrow(among, masks, child & (WIDTH - 1), shifted(among, -size))
        among, masks = flat(lists), shifted(lists, k + 2)
        if _is_settled(held, n_leaves + twig, among, flat(moved), moved_bits):
            continue
        _prune(tree, twig, flat(centers), among, masks, flat(spare))
        for leaf in range(twig * WIDTH, min((twig + 1) * WIDTH, n_leaves)):
            _narrow(among, masks, leaf & (WIDTH - 1), at_leaf)
            if not _is_settled(held, leaf, at_leaf, flat(moved), moved_bits):
                block = shifted(tree.blocks, leaf * d * WIDTH)
                if at_leaf[0] > 2:
                    # The next leaf is likely to be opened too, and can arrive meanwhile.
                    for line in range(d * WIDTH, 2 * d * WIDTH, 8):
                        prefetch(shifted(block, line))
                new, at = _nearest_among(block, d, flat(centers), at_leaf), leaf * WIDTH
                relabel(ledger, block, shifted(held.weights, at), shifted(held.labels, at), new)
