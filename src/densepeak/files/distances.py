"""Lists of `i j distance` lines, the input of the original density-peaks program."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from densepeak.files.memory import require_memory
from densepeak.files.numbers import to_numbers, why_not_numbers
from densepeak.files.table import Table, make_table, numbered

_MIN_POINTS = 4  # fewer lines than their six pairs fit the pattern by chance
_NEARLY_ALL = 0.9


class Distances(NamedTuple):
    points: Table  # one row for each point, in the order of their numbers
    matrix: Any  # dense, or a sparse graph if the list has only some pairs


def as_distances(table: Table, declared: bool = False) -> Distances | None:
    """The distances that a table lists, or None if it is an ordinary table.

    Unless it is `declared` to hold distances, it must list nearly every pair of its points.
    """
    if len(table.names) != 3 or any(why_not_numbers(table.cells[n]) for n in table.names):
        return None
    top = table.cells.iloc[:20, :2].astype(str)
    if not all(pd.to_numeric(top[name], errors="coerce").mod(1).eq(0).all() for name in top):
        return None
    try:
        first, second, distance = to_numbers(table, table.names).values()
    except ValueError:
        if declared:
            raise
        return None
    ends = np.concatenate([first, second])
    if not (np.isfinite(ends) & (ends == np.rint(ends))).all():
        return None
    points, places = np.unique(ends, return_inverse=True)
    count = len(points)
    low, high = np.sort(places.reshape(2, -1), axis=0)
    apart = low != high
    _, firsts, repeats = np.unique(low * count + high, return_index=True, return_inverse=True)
    listed, needed = int(apart[firsts].sum()), count * (count - 1) // 2
    expected = np.where(apart, distance[firsts][repeats], 0)
    faults = np.flatnonzero(~((distance == expected) & (distance >= 0)))
    if not declared:
        numbered_in_turn = points[0] in (0, 1) and points[-1] - points[0] == count - 1
        tidy = len(faults) <= (1 - _NEARLY_ALL) * count and len(ends) <= 2 * count**2
        if not (
            count >= _MIN_POINTS and numbered_in_turn and tidy and listed >= _NEARLY_ALL * needed
        ):
            return None
    if len(faults):
        raise ValueError(
            f"{table.place(faults[0])}: a distance must be a number that is not negative, the same "
            "both ways, and 0 from a point to itself"
        )
    if listed < needed and not declared:
        raise ValueError(
            f"this looks like a list of distances, but {needed - listed:,} of its {needed:,} pairs "
            "are absent; give --metric precomputed for a neighbour graph, or --metric euclidean "
            "for an ordinary table"
        )
    pairs = firsts[apart[firsts]]
    frame = numbered(pd.DataFrame({"point": points.astype(np.int64)}))
    note = f"read as distances between {count:,} points; --metric euclidean reads it as a table"
    return Distances(
        make_table(frame, ["point"], notes=(*table.notes, note)),
        _matrix(count, low[pairs], high[pairs], distance[pairs], dense=listed == needed),
    )


def _matrix(
    count: int,
    low: NDArray[np.intp],
    high: NDArray[np.intp],
    distance: NDArray[np.float64],
    dense: bool,
) -> Any:
    if dense:
        require_memory(8 * count**2, f"the distances between {count:,} points")
        matrix = np.zeros((count, count))
        matrix[low, high] = matrix[high, low] = distance
        return matrix
    from scipy import sparse

    ends = (np.concatenate([low, high]), np.concatenate([high, low]))
    return sparse.csr_array((np.tile(distance, 2), ends), shape=(count, count))
