"""A histogram of reduced distances whose counts are exact, however large."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import add_product, flat, float_bits

_BIN_BITS = 11


class Histogram(NamedTuple):
    """Pairs with low <= reduced distance < high, in bins; bin 0 has those below `low`."""

    low: float
    high: float
    shift: int  # a bin spans 2**shift consecutive floats
    counts: Ints  # (bins, 2): the halves of 128-bit integers
    smallest: Floats  # the extreme distances in each bin but the first
    largest: Floats

    @staticmethod
    def empty(edges: tuple[float, float]) -> "Histogram":
        """A histogram between two edges, with no pair in it."""
        first, last = np.array(edges).view(np.int64).tolist()
        shift = max((last - first).bit_length() - _BIN_BITS, 0)
        bins = ((last - first) >> shift) + 2
        counts = np.zeros((bins, 2), np.int64)
        return Histogram(*edges, shift, counts, np.full(bins, np.inf), np.zeros(bins))

    @staticmethod
    def merge(parts: Sequence["Histogram"]) -> "Histogram":
        """The sum of histograms with the same edges. It reuses the first."""
        merged = parts[0]
        halves = merged.counts.view(np.uint64)
        for part in parts[1:]:
            added = part.counts.view(np.uint64)
            halves += added
            halves[:, 1] += halves[:, 0] < added[:, 0]
            np.minimum(merged.smallest, part.smallest, out=merged.smallest)
            np.maximum(merged.largest, part.largest, out=merged.largest)
        return merged

    def running_counts(self) -> list[int]:
        """The pairs in each bin and all before it."""
        low, high = self.counts.view(np.uint64).T
        counts = low.astype(object)
        return list(np.cumsum(counts + (high.astype(object) << 64) if high.any() else counts))


@inline
def count_below(histogram: Histogram, query_weight: float, weight: float) -> None:
    """Count pairs that are nearer than the low edge."""
    add_product(histogram.counts, 0, int(query_weight), int(weight))


@inline
def count_between(histogram: Histogram, reduced: float, query_weight: float, weight: float) -> None:
    """Count a pair that lies between the edges."""
    slot = 1 + ((float_bits(reduced) - float_bits(histogram.low)) >> histogram.shift)
    add_product(histogram.counts, slot, int(query_weight), int(weight))
    smallest, largest = flat(histogram.smallest), flat(histogram.largest)
    smallest[slot], largest[slot] = min(smallest[slot], reduced), max(largest[slot], reduced)
