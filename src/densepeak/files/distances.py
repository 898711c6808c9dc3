"""Lists of `i j distance` lines, the input of the original density-peaks program."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from densepeak.files.kinds import why_not_numbers
from densepeak.files.memory import require_memory
from densepeak.files.numbers import to_numbers
from densepeak.files.spelling import matches, spelled
from densepeak.files.table import Table, make_table

_MIN_POINTS = 4  # fewer lines than their six pairs fit the pattern by chance
_NEARLY_ALL = 0.9
_WHOLE = r"\s*[-+]?\d+(\.0*|(\.\d*)?[eE]\+?\d+)?\s*"


class Distances(NamedTuple):
    points: Table  # one row for each point, in the order of their numbers
    matrix: Any  # dense, or a sparse graph if the list has only some pairs


def as_distances(table: Table, declared: bool = False) -> Distances | None:
    """The distances that a table lists, or None if it is an ordinary table.

    Unless it is `declared` to hold distances, it must list nearly every pair of its points.
    """
    if len(table.names) != 3:
        return None
    tops = (spelled(column[:20]) for column in table.cells.columns[:2])
    if not all(matches(top, _WHOLE).all() for top in tops):
        return None
    if any(why_not_numbers(table, name) for name in table.names):
        return None
    try:
        numbers = to_numbers(table, table.names)
    except ValueError:
        if declared:
            raise
        return None
    ends, distance = numbers[:2].ravel(), numbers[2]
    if not (np.isfinite(ends) & (ends == np.rint(ends))).all():
        return None
    if not declared and _NEARLY_ALL * np.ptp(ends).clip(max=len(ends)) ** 2 > len(ends):
        return None  # far too few lines for these points
    places, points = pd.factorize(ends, sort=True)
    count = len(points)
    low, high = np.minimum(*places.reshape(2, -1)), np.maximum(*places.reshape(2, -1))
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
    note = f"read as distances between {count:,} points; --metric euclidean reads it as a table"
    return Distances(
        make_table([points.astype(np.int64)], ["point"], notes=(*table.notes, note)),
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
