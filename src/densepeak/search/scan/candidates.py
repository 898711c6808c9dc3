"""The points with the lowest estimates so far, for each query, in no order.

A key is a float64: the leading half of an estimate, and so no more than it, over a point's number.
Keys are appended, and a full row is cut down to its lowest. So a point costs the same for any k.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from densepeak.runtime.arrays import Floats, Ints, aligned_empty
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import flat, float_bits, instruction, shifted
from densepeak.runtime.lanes import WIDTH, load, store_chosen
from densepeak.search.index import Neighbors
from densepeak.search.scan.folds import padded
from densepeak.search.scan.lists import Eligible, is_eligible
from densepeak.search.scan.tiles import Pairs
from densepeak.search.selection import select

_LEADING = -(2**32)
_NO_POINT = 0x7FF00000_FFFFFFFF  # point -1 at infinity


class Candidates(NamedTuple):
    keys: Floats  # (queries, whole vectors)
    sizes: Ints
    kept: int  # by a cut
    bounds: Floats  # no point that was left out has a lower estimate; padded to whole vectors
    eligible: Eligible
    spare: Floats  # a row for every WIDTH queries, which one thread has at a time

    @staticmethod
    def empty(kept: int, eligible: Eligible) -> "Candidates":
        n, length = len(eligible.place), 2 * kept + -2 * kept % WIDTH
        keys, spare = aligned_empty(n, length), aligned_empty(n // WIDTH + 1, length)
        bounds = padded(np.full(n, np.inf), -np.inf)
        return Candidates(keys, np.zeros(n, np.int32), kept, bounds, eligible, spare)

    def in_order(self, queries: slice) -> Neighbors:
        """The points and their estimates, lowest first. These queries take no more points."""
        keys = self.keys[queries].view(np.int64)
        np.copyto(
            keys,
            _NO_POINT,
            where=np.arange(keys.shape[1], dtype=np.int32) >= self.sizes[queries, None],
        )
        keys.sort()
        keys = keys[:, : self.sizes[queries].max()]
        return Neighbors(keys.astype(np.int32), (keys & _LEADING).view(np.float64))


@instruction(types.float64)
def _from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, ir.DoubleType())


@inline
def nominate(candidates: Candidates, pairs: Pairs, count: int) -> None:
    """Offer the first `count` pairs, whose estimates are not negative."""
    length, sizes = candidates.keys.shape[1], flat(candidates.sizes)
    for at in range(count):
        query, point = flat(pairs.queries)[at], flat(pairs.points)[at]
        estimate, keys = (
            min(flat(pairs.reduced)[at], 1e308),
            shifted(candidates.keys, query * length),
        )
        keys[sizes[query]] = _from_bits((float_bits(estimate) & _LEADING) | point)
        within = estimate <= flat(candidates.bounds)[query]
        size = sizes[query] + (within & is_eligible(candidates.eligible, query, point))
        if size == length:
            spare = shifted(candidates.spare, query // WIDTH * length)
            last, size = select(keys, spare, length, candidates.kept - 1)[0], 0
            for first in range(0, length, WIDTH):
                block = load(keys, first)
                size = store_chosen(keys, size, block, block <= last)
            flat(candidates.bounds)[query] = _from_bits(float_bits(last) & _LEADING)
        sizes[query] = size


@kernel
def nominate_pairs(pairs: Pairs, candidates: Candidates) -> None:
    nominate(candidates, pairs, len(pairs.reduced))
