"""Copies among rows of which only the distances are known.

Two rows are copies if they are equally far from every other row, and at distance 0 from each other
or at what rounding makes of 0: a formula with products can leave 1e-8 between equal rows.
"""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.metric import ROUNDING


def first_copies(X: Points, workers: Workers) -> Ints:
    """For each row of a square matrix, the first of its copies. A sparse graph shows none."""
    n = X.shape[0]
    first = np.arange(n)
    if isinstance(X, np.ndarray):
        workers.run(_find_earlier, n, X, first, grain=1 + 2**17 // n)
    while (first != first[first]).any():
        first = first[first]
    return first


@inline
def _are_copies(one: Pointer, other: Pointer, i: int, j: int, n: int) -> bool:
    far = 0  # rows beside which the gap between the two is rounding
    for k in range(n):
        if k != i and k != j:
            if one[k] != other[k]:
                return False
            far += one[j] <= ROUNDING * one[k]
    return bool(one[j] <= 0 or 2 * far > n)


@kernel
def _find_earlier(start: int, stop: int, X: Floats, first: Ints) -> None:
    n = len(X)
    for i in range(max(start, 1), stop):
        row, nearest, least = shifted(X, i * n), 0, np.inf
        for j in range(i):
            if row[j] < least:
                nearest, least = j, row[j]
        if _are_copies(row, shifted(X, nearest * n), i, nearest, n):
            flat(first)[i] = nearest
