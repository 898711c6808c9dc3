"""Giving the columns of a table their natural types."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from densepeak.files.kinds import why_not_numbers
from densepeak.files.notation import EXACT
from densepeak.files.numbers import to_numbers
from densepeak.files.roles import is_identifier, role_by_name
from densepeak.files.spelling import Column, is_stored_as_numbers, matches, spelled
from densepeak.files.table import Table

_CODE = r"\s*(0\d+|\+\d{7,})\s*"  # 007 and +4915112345
_TIMES = {pa.time64("ns"): pd.ArrowDtype(pa.time64("ns"))}  # finer than Python's own


def typed_columns(table: Table, but: Collection[str] = ()) -> dict[str, Column]:
    """The columns, with those that spell numbers converted wherever that loses nothing."""
    columns = {name: column for name, column in table.columns.items() if name not in but}
    names = [
        name
        for name, column in columns.items()
        if not (
            is_stored_as_numbers(column) or name in table.labels or why_not_numbers(table, name)
        )
    ]
    try:
        numbers = to_numbers(table, names, symbols=False)
    except ValueError:
        found = {}
        for name in names:
            with suppress(ValueError):
                (found[name],) = to_numbers(table, [name], symbols=False)
        names, numbers = list(found), np.reshape([*found.values()], (-1, len(table.cells)))

    kinds = zip(names, numbers, _are_whole(numbers), _are_long(numbers), strict=True)
    for name, values, is_whole, is_long in kinds:
        typed = pa.array(values.astype(np.int64) if is_whole else values, from_pandas=True)
        cells = spelled(columns[name])
        # The sample that called this a column of numbers may have missed a few codes.
        has_codes = not (values > np.floor(values)).any() and matches(cells, _CODE).any()
        must_match = is_long or has_codes or role_by_name(name) or is_identifier(table, name)
        if not must_match or pa.chunked_array([spelled(typed)]).equals(cells):
            columns[name] = typed
    return columns


def as_frame(table: Table, features: Sequence[str], X: NDArray[np.float64]) -> pd.DataFrame:
    """The table for pandas, given the numbers of its `features`, which are used in place."""
    stored = [table.columns[name] for name in features]
    are_spelled = np.array([not is_stored_as_numbers(column) for column in stored], bool)
    are_whole = are_spelled & _are_whole(X.T) if are_spelled.any() else are_spelled
    are_floats = np.array([c.type == pa.float64() or c.null_count > 0 for c in stored], bool)
    names, parts = np.array(features, object), []
    for kind, chosen in (
        (np.int64, are_whole),
        (np.float64, (are_spelled | are_floats) & ~are_whole),
    ):
        if chosen.any():
            values: Any = (X if chosen.all() else X.T[chosen].T).astype(kind, copy=False)
            parts.append(pd.DataFrame(values, columns=names[chosen], copy=False))
    if others := typed_columns(table, but=set(names[are_spelled | are_floats])):
        parts.append(pa.table(others).to_pandas(integer_object_nulls=True, types_mapper=_TIMES.get))
    return pd.concat(parts, axis=1)[table.names] if parts[1:] else parts[0]


def _are_whole(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The rows of `numbers` that an int64 holds exactly."""
    top = numbers[:, :16]
    whole: NDArray[np.bool_] = (top == np.rint(top)).all(axis=1)
    rest = numbers if whole.all() else numbers[whole]
    whole[whole] = (rest == np.rint(rest)).all(axis=1) & ~_are_long(rest)
    return whole


def _are_long(numbers: NDArray[np.float64]) -> Any:
    return (np.fmax.reduce(numbers, axis=1) >= EXACT) | (np.fmin.reduce(numbers, axis=1) <= -EXACT)
