"""From the neighbours of points to the neighbours of the input's rows, copies and all."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, shifted
from densepeak.search.index import Index
from densepeak.search.rows import Rows


class Copies(NamedTuple):
    """The input rows of point p are rows[starts[p] : starts[p + 1]], rising."""

    starts: Ints
    rows: Ints


def row_neighbors(
    index: Index, rows: Rows, k: int, queries: Points | None = None
) -> tuple[Floats, Ints]:
    """Distances to, and numbers of, the k nearest other rows, or the k nearest to each query.

    Ties go to the lexicographically smaller row, and among copies to the earlier one.
    """
    own = queries is None
    ids, reduced = index.k_nearest(min(k, len(index) - own), queries)
    copies = Copies(np.zeros(len(index) + 1, np.int32), rows.first)
    np.cumsum(rows.weights.astype(np.int32), out=copies.starts[1:])
    if len(rows.first) < len(rows.inverse):
        copies = copies._replace(rows=np.empty_like(rows.inverse))
        _list_copies(rows.inverse, copies.starts.copy(), copies.rows)
    shape = len(rows.inverse) if own else len(ids), k
    grain = 1 + 2**14 // max(k, 1)

    def fill_distances(start: int, stop: int, reduced: Floats) -> None:
        for first in range(start, stop, grain):
            last = min(first + grain, stop)
            chunk = index.metric.distance(reduced[first:last])
            _spread(first, last, ids, copies, own, chunk, distances)

    # One result at a time, the second in the room of `reduced`: the peak is 20 bytes an edge.
    distances = np.empty(shape)
    index.workers.run(fill_distances, len(ids), reduced, grain=grain)
    numbers = reduced.view(np.int64) if reduced.shape == shape else None
    del reduced
    if numbers is None:
        numbers = np.empty(shape, np.int64)
    index.workers.run(_spread, len(ids), ids, copies, own, None, numbers, grain=grain)
    return distances, numbers


@kernel
def _list_copies(inverse: Ints, free: Ints, rows: Ints) -> None:
    for row in range(len(inverse)):
        rows[free[inverse[row]]] = row
        free[inverse[row]] += 1


@kernel
def _spread(
    start: int,
    stop: int,
    ids: Ints,
    copies: Copies,
    own: bool,
    distances: Floats | None,
    out: NDArray[Any],
) -> None:
    """Fill `out` for these queries with their `distances` or, given None, with row numbers."""
    starts, rows, width, k = flat(copies.starts), flat(copies.rows), ids.shape[1], out.shape[1]
    no_copies = len(copies.rows) < len(copies.starts)
    for query in range(start, stop):
        first, last = (starts[query], starts[query + 1]) if own else (0, 1)
        for copy in range(first, last):
            target, filled = shifted(out, (rows[copy] if own else query) * k), 0
            for other in range(first, min(last, first + k + (copy < first + k))):
                if other != copy:
                    target[filled] = rows[other] if distances is None else 0
                    filled += 1
            column = 0
            while filled < k:
                point = flat(ids)[query * width + column]
                begin, count = point, 1
                if not no_copies and point >= 0:
                    begin, count = starts[point], min(starts[point + 1] - starts[point], k - filled)
                for i in range(count):
                    if distances is None:
                        target[filled + i] = rows[begin + i] if point >= 0 else -1
                    else:
                        target[filled + i] = flat(distances)[(query - start) * width + column]
                filled, column = filled + count, column + 1
