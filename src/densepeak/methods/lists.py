"""Lists of each point's nearest neighbours, which several families of methods build on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import flat, prefetch, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index, Neighbors

TIE = 1 + 1e-9  # Distances within this ratio of each other are tied.
AHEAD = 12  # A list is fetched this many points before its turn.
_BLOCK = 2**15  # Entries that NumPy takes at once, so that its temporaries stay in the cache.


class Lists(NamedTuple):
    """Point i has counts[i] entries from starts[i] on, nearest first. Others may lie between."""

    starts: Ints  # int64
    counts: Ints  # int32
    ids: Ints  # int32
    distances: Floats

    @classmethod
    def of_rows(cls, ids: Ints, distances: Floats) -> "Lists":
        """The rows of two matrices. Where a sparse graph has too few, a row ends in id -1."""
        n, k = ids.shape
        counts, short = np.full(n, k, np.int32), np.flatnonzero(ids[:, -1:] < 0)
        counts[short] = (ids[short] >= 0).sum(axis=1)
        return cls(np.arange(n) * k, counts, ids.ravel(), distances.ravel())


def grain(n: int) -> int:
    """The grain of a pass over n lists. A few thousand are not worth a second thread."""
    return 512 if n > 8192 else 8192


@inline
def span(lists: Lists, point: int) -> tuple[int, int]:
    """Where a point's entries start and stop."""
    first = flat(lists.starts)[point]
    return first, first + flat(lists.counts)[point]


@inline
def fetch(lists: Lists, point: int, wanted: bool) -> None:
    """Start to load a list, if it is wanted. The CPU does not foresee reads with such gaps."""
    first, count = flat(lists.starts)[point] * wanted, flat(lists.counts)[point] * wanted
    prefetch(shifted(lists.ids, first))
    prefetch(shifted(lists.ids, first + (count >> 1)))
    prefetch(shifted(lists.ids, first + count))
    prefetch(shifted(lists.distances, first))


def cap_neighbors(k: int, n_rows: float) -> int:
    """K is at most the number of other rows, and at least 1."""
    return max(1, min(k, int(n_rows) - 1))


def usable_neighbors(k: int, index: Index, n_rows: float) -> int:
    """K, capped also at what a sparse graph lists."""
    usable = index.usable_k()
    return cap_neighbors(min(k, usable) if usable < len(index) - 1 else k, n_rows)


def nearest_others(index: Index, points: Ints, k: int) -> Neighbors:
    """The rows of `index.k_nearest(k)` for some of the points."""
    ids, reduced = index.k_nearest(k + 1, index.points[points])
    others = ids != points[:, None]
    others[others.all(axis=1), -1] = False
    return Neighbors(ids[others].reshape(len(points), k), reduced[others].reshape(len(points), k))


def in_blocks(action: Callable[[slice], None], shape: tuple[int, ...], workers: Workers) -> None:
    """Call `action` on runs of rows that together cover a matrix of this shape."""
    size = 1 + _BLOCK // max(shape[1], 1)

    def each_block(start: int, stop: int) -> None:
        for first in range(start, stop, size):
            action(slice(first, first + size))

    workers.run(each_block, shape[0], grain=4 * size)
