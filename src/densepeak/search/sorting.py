"""Lexicographic order of rows, at about the cost of one sort of integers.

Each key holds a row's number under the leading bits of a coordinate, so NumPy's vectorised sort
does the work. Rows that this leaves tied get a new key from the first bits in which they differ.
"""

import numpy as np

from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import bit_length, flat, float_bits, shift_down, shifted

_FEW = 12  # Up to this many tied rows are sorted by insertion.
_SIGN_OFF = 2**63 - 1


def sort_rows(X: Floats) -> tuple[Ints, Bools]:
    """The stable lexicographic order of the rows, and which of them differ from the one before."""
    n = len(X)
    order, is_new = np.arange(n), np.zeros(n, np.bool_)
    row_bits = n.bit_length()
    runs = np.array([[0, n, 0]] if n else [], np.int64)  # start, stop, first column that may differ
    while len(runs):
        _pack_keys(X, order, runs, row_bits)
        for start, stop, _ in runs.tolist():
            order[start:stop].sort()
        tied = np.empty((n // _FEW + 1, 3), np.int64)
        runs = tied[: _unpack_keys(X, order, runs, row_bits, is_new, tied)]
    return order, is_new


@inline
def _ordinal(value: float) -> int:
    """An integer that is ordered as the floats are. Adding 0.0 turns -0.0 into 0.0."""
    bits: int = float_bits(value + 0.0)
    return bits ^ ((bits >> 63) & _SIGN_OFF)


@inline
def _precedes(X: Floats, a: int, b: int, column: int) -> bool:
    d = X.shape[1]
    one, other = shifted(X, a * d), shifted(X, b * d)
    while column < d - 1 and one[column] == other[column]:
        column += 1
    return bool(column < d and one[column] < other[column])


@kernel
def _pack_keys(X: Floats, order: Ints, runs: Ints, row_bits: int) -> None:
    values, keys, d = flat(X), flat(order), X.shape[1]
    for run in range(len(runs)):
        start, stop, column = runs[run, 0], runs[run, 1], runs[run, 2]
        low = high = 0
        while column < d:
            low = high = _ordinal(values[keys[start] * d + column])
            for i in range(start, stop):
                value = _ordinal(values[keys[i] * d + column])
                low, high = min(low, value), max(high, value)
            if low < high:
                break
            column += 1
        runs[run, 2] = column
        if low < high:
            dropped = max(bit_length(high - low) + row_bits - 63, 0)
            for i in range(start, stop):
                lead = shift_down(_ordinal(values[keys[i] * d + column]) - low, dropped)
                keys[i] |= lead << row_bits


@kernel
def _unpack_keys(
    X: Floats, order: Ints, runs: Ints, row_bits: int, is_new: Bools, tied: Ints
) -> int:
    """Turn sorted keys into row numbers. Lists the long runs of ties, and returns how many."""
    keys, n_tied, row_mask = flat(order), 0, (1 << row_bits) - 1
    for run in range(len(runs)):
        start, end, column = runs[run, 0], runs[run, 1], runs[run, 2]
        while start < end:
            stop, lead = start, keys[start] >> row_bits
            while stop < end and keys[stop] >> row_bits == lead:
                keys[stop] &= row_mask
                stop += 1
            is_new[start] = True
            if stop - start <= _FEW:
                for i in range(start + 1, stop):
                    row, j = keys[i], i
                    while j > start and _precedes(X, row, keys[j - 1], column):
                        keys[j] = keys[j - 1]
                        j -= 1
                    keys[j] = row
                for i in range(start + 1, stop):
                    is_new[i] = _precedes(X, keys[i - 1], keys[i], column)
            elif column < X.shape[1]:
                tied[n_tied, 0], tied[n_tied, 1], tied[n_tied, 2] = start, stop, column
                n_tied += 1
            start = stop
    return n_tied
