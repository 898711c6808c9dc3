"""A first selection of neighbours for 32 queries at once.

Near a leaf, most points are candidates for most of its queries. Each such point is logged with
its distances, and gets a 32-bit key for each query: the leading bits of the distance over its slot
in the log. Minima and maxima alone then keep every query's smallest keys in order. Keys only
shortlist: the logged distances decide.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from densepeak.runtime.arrays import Floats, Ints, aligned_empty
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import I32, I64, Pointer, flat, instruction, shifted
from densepeak.runtime.lanes import LANES, WIDTH, Lanes, splat, store, vector_address
from densepeak.search.shortlist import insert

_BATCH = 4  # Keys pass through the ranks this many at a time.
_LAST = 2**31 - 1  # above every key
_KEYS, _BITS = ir.VectorType(I32, WIDTH), ir.VectorType(I64, WIDTH)


class Contest(NamedTuple):
    """One thread's room. The number of slots is a power of two."""

    reduced: Floats  # (slots, WIDTH) from each logged point to each query
    ids: Ints  # (slots,) the logged points
    entering: Ints  # (WIDTH + _BATCH, WIDTH) keys that are not yet ranked
    ranks: Ints  # (k + 1, WIDTH) the smallest keys of each query, rising


def new_contest(k: int) -> Contest:
    slots = 1 << (6 * k + 96).bit_length()
    keys = (aligned_empty(rows, WIDTH // 2).view(np.int32) for rows in (WIDTH + _BATCH, k + 1))
    return Contest(aligned_empty(slots, WIDTH), np.empty(slots, np.int32), *keys)


@instruction(types.void)
def _store_keys(builder: Any, keys: Any, reduced: Any, slot_mask: Any, slot: Any) -> None:
    leading = builder.lshr(builder.bitcast(reduced, _BITS), splat(builder, I64(32)))
    kept, slot = (splat(builder, builder.trunc(bits, I32)) for bits in (slot_mask, slot))
    kept = builder.xor(kept, splat(builder, I32(_LAST)))
    value = builder.or_(builder.and_(builder.trunc(leading, _KEYS), kept), slot)
    builder.store(value, vector_address(builder, keys, I64(0)), align=4)


@instruction(LANES)
def _beyond_keys(builder: Any, keys: Any, slot_mask: Any) -> Any:
    """The greatest distances that have these keys; NaN for none."""
    value = builder.load(vector_address(builder, keys, I64(0)), align=4)
    leading = builder.shl(builder.zext(value, _BITS), splat(builder, I64(32)))
    rest = builder.or_(builder.shl(slot_mask, I64(32)), I64(2**32 - 1))
    return builder.bitcast(
        builder.or_(leading, splat(builder, rest)), ir.VectorType(ir.DoubleType(), WIDTH)
    )


@instruction(types.float64)
def _least_with_key(builder: Any, key: Any) -> Any:
    return builder.bitcast(builder.shl(key, I64(32)), ir.DoubleType())


@instruction(types.void)
def _rank_batch(builder: Any, ranks: Any, n_ranks: Any, entering: Any) -> None:
    """Pass a batch of keys down the ranks. Each rank keeps the smaller and hands on the larger."""
    rows = (vector_address(builder, entering, I64(i * WIDTH)) for i in range(_BATCH))
    batch = [cgutils.alloca_once_value(builder, builder.load(row, align=4)) for row in rows]
    with cgutils.for_range(builder, n_ranks) as loop:
        rank = vector_address(builder, ranks, builder.mul(loop.index, I64(WIDTH)))
        held = builder.load(rank, align=4)
        for passing in batch:
            key = builder.load(passing)
            lower = builder.icmp_signed("<", key, held)
            builder.store(builder.select(lower, held, key), passing)
            held = builder.select(lower, key, held)
        builder.store(held, rank, align=4)


@inline
def open_contest(contest: Contest) -> None:
    for i in range(contest.ranks.size):
        flat(contest.ranks)[i] = _LAST


@inline
def log_point(contest: Contest, slot: int, waiting: int, point: int, reduced: Lanes) -> None:
    """Log a point in a slot. `waiting` points have been logged since the last `rank_points`."""
    flat(contest.ids)[slot] = point
    store(contest.reduced, slot * WIDTH, reduced)
    _store_keys(shifted(contest.entering, waiting * WIDTH), reduced, len(contest.ids) - 1, slot)


@inline
def rank_points(contest: Contest, waiting: int) -> Lanes:
    """Rank the waiting points. Returns a bound on each k-th distance; NaN while there is none."""
    for i in range(_BATCH * WIDTH):
        flat(contest.entering)[waiting * WIDTH + i] = _LAST
    for first in range(0, waiting, _BATCH):
        _rank_batch(contest.ranks, len(contest.ranks), shifted(contest.entering, first * WIDTH))
    kth = shifted(contest.ranks, (len(contest.ranks) - 2) * WIDTH)
    return _beyond_keys(kth, len(contest.ids) - 1)


@inline
def close_contest(
    contest: Contest, logged: int, lane: int, nearest: Pointer, numbers: Pointer, length: int
) -> None:
    """Fill the first k places of a query's shortlist from the log, which has at least k points."""
    k, slot_mask = len(contest.ranks) - 1, len(contest.ids) - 1
    keys, reduced, ids = (
        shifted(contest.ranks, lane),
        shifted(contest.reduced, lane),
        flat(contest.ids),
    )
    for i in range(k):
        slot = keys[i * WIDTH] & slot_mask
        distance, number, at = reduced[slot * WIDTH], ids[slot], i
        while distance <= nearest[at - 1]:
            if distance == nearest[at - 1] and number > numbers[at - 1]:
                break
            nearest[at], numbers[at] = nearest[at - 1], numbers[at - 1]
            at -= 1
        nearest[at], numbers[at] = distance, number
    last = keys[(k - 1) * WIDTH]
    if keys[k * WIDTH] <= last | slot_mask:
        # The keys cannot tell the k-th from the next. Later slots with that key were left out.
        floor = _least_with_key(last & ~slot_mask)
        for slot in range(keys[k * WIDTH] & slot_mask, logged):
            if floor <= reduced[slot * WIDTH] <= nearest[k - 1]:
                insert(nearest, numbers, length, reduced[slot * WIDTH], ids[slot])
