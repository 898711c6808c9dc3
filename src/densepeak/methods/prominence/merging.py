"""Merging the basins into one tree, which gives each peak its score.

While any group has a border that is no candidate for a split, the smallest such group merges across
its highest one, so that borders are judged between groups that are as large as they can be. Then
the candidates merge, the weakest first. Each merge ends the lower of the two groups' top peaks.
"""

import math
from typing import NamedTuple

import numpy as np

from densepeak.methods.prominence.basins import (
    BROAD_SADDLE,
    BROAD_TOP,
    EDGES,
    MASS,
    SADDLE,
    SIZE,
    TOP,
    Borders,
)
from densepeak.methods.prominence.evidence import (
    Coefficients,
    for_table,
    full_cut,
    split_score,
    width,
)
from densepeak.methods.prominence.terrain import Gauge
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, shifted

_EARLY = 2.0**32  # Taken off a size, it puts a group in the queue before every score.
REMOTE = math.log(100)  # A lone point with neighbours 100 times farther than a peak's is remote.


class Merges(NamedTuple):
    """For each basin, the merge that ended its peak. A peak that none ended has -1 and infinity."""

    into: Ints  # a basin with a higher peak, in the group across the border
    score: Floats  # never below that of an earlier merge of candidates
    turn: Ints  # the merge's place in time
    mass: Floats  # of the lighter of the two groups; for a peak never ended, of its own
    size: Floats  # the points in the smaller of the two groups; 0 for a peak never ended
    rise: Floats  # of the ended group's broad top above its highest saddle, when last looked at


class _Groups(NamedTuple):
    """Groups go by the basin of their top peak. Border e has the sides 2e and 2e + 1."""

    table: Floats
    powers: Floats  # the summed cubes and squares of the borders merged, for `width`
    root: Ints  # a union-find forest
    head: Ints  # the ends of each group's linked list of sides
    tail: Ints
    following: Ints  # of each side
    ends: Ints  # of each side, its basin; -1 once its border is merged or added to another
    borders: Floats
    slot: Ints  # -1, or the side that leads to this group from the one in hand


class _Queue(NamedTuple):
    """A binary heap of (key, group). An entry whose key is not its group's latest is stale."""

    keys: Floats
    groups: Ints
    latest: Floats  # of each group


def merge_basins(basins: Floats, borders: Borders, gauge: Gauge, c: Coefficients) -> Merges:
    """Merge all that borders connect. This overwrites `borders`, whose order does not matter."""
    n, ends = len(basins), borders.ends.reshape(-1)
    head, tail, slot, into, turn = (np.full(n, -1, np.int32) for _ in range(5))
    root, following = np.arange(n, dtype=np.int32), np.empty(len(ends), np.int32)
    groups = _Groups(
        basins.copy(), np.zeros((n, 2)), root, head, tail, following, ends, borders.table, slot
    )
    merges = Merges(into, np.full(n, np.inf), turn, np.empty(n), np.zeros(n), np.full(n, np.inf))
    keys = basins[:, SIZE] - _EARLY
    order = np.argsort(keys, kind="stable")
    queue = _Queue(keys[order], order, keys)
    _merge_all(groups, basins[:, TOP].copy(), queue, gauge, for_table(c, gauge), merges)
    merges.mass[into < 0] = groups.table[into < 0, MASS]
    return merges


@kernel
def _merge_all(
    groups: _Groups, tops: Floats, queue: _Queue, gauge: Gauge, c: Coefficients, out: Merges
) -> None:
    _list_sides(groups)
    length, turn, reached = len(tops), 0, 0.0
    while length:
        key, group = queue.keys[0], queue.groups[0]
        side, score = -1, 0.0
        if groups.root[group] == group and key == queue.latest[group]:
            _gather_sides(groups, group)
            side, score, saddle = _weakest_side(groups, group, gauge, c)
            out.rise[group] = groups.table[group, BROAD_TOP] - saddle
        if side < 0:
            length -= 1
            key, group = queue.keys[length], queue.groups[length]
        elif score > 0 and score != key:
            key = queue.latest[group] = score
        else:
            reached = max(reached, score)
            group, ended = _merge(groups, flat(tops), group, side, gauge, out)
            out.score[ended], out.turn[ended] = reached if reached > 0 else score, turn
            key = queue.latest[group] = groups.table[group, SIZE] - _EARLY
            turn += 1
        _replace_first(flat(queue.keys), flat(queue.groups), length, key, group)


@inline
def _replace_first(keys: Pointer, groups: Pointer, length: int, key: float, group: int) -> None:
    at = 0
    while 2 * at + 1 < length:
        child, other = 2 * at + 1, min(2 * at + 2, length - 1)
        if _precedes(keys[other], groups[other], keys[child], groups[child]):
            child = other
        if not _precedes(keys[child], groups[child], key, group):
            break
        keys[at], groups[at] = keys[child], groups[child]
        at = child
    keys[at], groups[at] = key, group


@inline
def _precedes(key: float, group: int, other_key: float, other: int) -> bool:
    return (key < other_key) | ((key == other_key) & (group < other))


@inline
def _list_sides(groups: _Groups) -> None:
    head, tail, following = flat(groups.head), flat(groups.tail), flat(groups.following)
    for side in range(len(groups.ends)):
        basin = flat(groups.ends)[side]
        following[side], head[basin] = head[basin], side
        if tail[basin] < 0:
            tail[basin] = side


@inline
def _merge(
    groups: _Groups, tops: Pointer, group: int, side: int, gauge: Gauge, out: Merges
) -> tuple[int, int]:
    """Merge across a side. Returns the group that lasts and the one that ends."""
    ends = flat(groups.ends)
    upper, lower, into = _find(flat(groups.root), ends[side ^ 1]), group, ends[side ^ 1]
    if _precedes(-tops[lower], lower, -tops[upper], upper):
        upper, lower, into = lower, upper, ends[side]
    while not _precedes(-tops[into], into, -tops[lower], lower):
        into = flat(out.into)[into]
    high, low = _row(groups.table, upper), _row(groups.table, lower)
    flat(out.into)[lower] = into
    flat(out.mass)[lower] = min(high[MASS], low[MASS])
    flat(out.size)[lower] = min(high[SIZE], low[SIZE])
    if low[SIZE] == 1 and tops[upper] - tops[lower] > REMOTE * gauge.dimension:
        _adopt(groups, upper, lower)
    else:
        _unite(groups, upper, lower, side, gauge.k)
    return upper, lower


@inline
def _find(root: Pointer, basin: int) -> int:
    while root[basin] != basin:
        root[basin] = root[root[basin]]
        basin = root[basin]
    return int(basin)


@inline
def _row(table: Floats, row: int) -> Pointer:
    return shifted(table, row * table.shape[1])


@inline
def _combine(row: Pointer, other: Pointer, first_maximum: int, last: int) -> None:
    for column in range(first_maximum):
        row[column] += other[column]
    for column in range(first_maximum, last + 1):
        row[column] = max(row[column], other[column])


@inline
def _gather_sides(groups: _Groups, group: int) -> None:
    """Leave one side in a group's list for each neighbouring group, with the whole border.

    The side keeps the two basins between which the saddle lies.
    """
    ends, following, slot = flat(groups.ends), flat(groups.following), flat(groups.slot)
    side, kept = flat(groups.head)[group], -1
    while side >= 0:
        after = following[side]
        if ends[side] >= 0:
            across = _find(flat(groups.root), ends[side ^ 1])
            first = slot[across]
            if first < 0:
                if kept < 0:
                    flat(groups.tail)[group] = side
                slot[across], following[side], kept = side, kept, side
            else:
                whole, part = _row(groups.borders, first >> 1), _row(groups.borders, side >> 1)
                if part[BROAD_SADDLE] > whole[BROAD_SADDLE] or (
                    part[BROAD_SADDLE] == whole[BROAD_SADDLE]
                    and (ends[side], ends[side ^ 1]) < (ends[first], ends[first ^ 1])
                ):
                    ends[first], ends[first ^ 1] = ends[side], ends[side ^ 1]
                _combine(whole, part, SADDLE, BROAD_SADDLE)
                ends[side] = ends[side ^ 1] = -1
        side = after
    flat(groups.head)[group] = kept


@inline
def _weakest_side(
    groups: _Groups, group: int, gauge: Gauge, c: Coefficients
) -> tuple[int, float, float]:
    """The side to merge across, its score, and the highest saddle of all sides.

    This follows `_gather_sides`, whose slots it clears.
    """
    own, powers = _row(groups.table, group), groups.powers
    own_width = width(powers[group, 0], powers[group, 1])
    side, best, best_score, best_rank = flat(groups.head)[group], -1, 0.0, (np.inf, 0)
    saddle = -np.inf
    while side >= 0:
        across = _find(flat(groups.root), flat(groups.ends)[side ^ 1])
        flat(groups.slot)[across] = -1
        other, border = _row(groups.table, across), _row(groups.borders, side >> 1)
        widths = own_width, width(powers[across, 0], powers[across, 1])
        score = split_score(own, other, border, widths, gauge, c)
        cost = score if score > 0 else c.lean * score - border[BROAD_SADDLE] - 2.0**20
        saddle = max(saddle, border[BROAD_SADDLE])
        if _precedes(cost, across, best_rank[0], best_rank[1]):
            best, best_score, best_rank = side, score, (cost, across)
        side = flat(groups.following)[side]
    return best, best_score, saddle


@inline
def _adopt(groups: _Groups, upper: int, lower: int) -> None:
    """Take in a remote point without its height and edges, which would swamp every mean."""
    groups.table[upper, MASS] += groups.table[lower, MASS]
    groups.root[lower] = upper
    side = groups.head[lower]
    while side >= 0:
        groups.ends[side] = groups.ends[side ^ 1] = -1
        side = groups.following[side]


@inline
def _unite(groups: _Groups, upper: int, lower: int, side: int, k: int) -> None:
    cut = full_cut(groups.borders[side >> 1, EDGES], k)
    groups.powers[upper, 0] += groups.powers[lower, 0] + cut * cut * cut
    groups.powers[upper, 1] += groups.powers[lower, 1] + cut * cut
    _combine(_row(groups.table, upper), _row(groups.table, lower), TOP, BROAD_TOP)
    groups.ends[side] = groups.ends[side ^ 1] = -1
    groups.root[lower] = upper
    groups.following[groups.tail[upper]] = groups.head[lower]
    groups.tail[upper] = groups.tail[lower]
