"""A text table's cells in their two forms: as the file spells them, and with types."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from densepeak.files.cells import parse_cells
from densepeak.files.numbers import is_stored_as_numbers, spelled, to_numbers, why_not_numbers
from densepeak.files.roles import is_identifier, role_by_name
from densepeak.files.table import Table

_EXACT = 2**53  # whole numbers from here on lose digits in a float64


def as_spelled(table: Table) -> Table:
    """The table with every cell as the file spells it."""
    if table.lines is None or table.separator is None:
        return table
    cells = parse_cells("\n".join(table.lines), 1, len(table.names), table.separator)
    cells = cells.set_axis(table.names, axis=1).set_axis(table.cells.index)
    return replace(table, cells=cells, lines=None)


def typed_cells(table: Table, features: Collection[str] = ()) -> pd.DataFrame:
    """The cells with `features` converted, and every other column of numbers that loses nothing."""
    columns = dict(table.columns)
    plain = [
        name
        for name, column in columns.items()
        if (table.lines and is_stored_as_numbers(column))
        or not (is_stored_as_numbers(column) or name in table.labels or why_not_numbers(column))
    ]
    wanted = set(features)
    numbers = to_numbers(table, [n for n in features if not is_stored_as_numbers(columns[n])])
    plain = [name for name in plain if name not in numbers]
    try:
        numbers |= to_numbers(table, plain, symbols=False)
    except ValueError:
        for name in plain:
            with suppress(ValueError):
                numbers |= to_numbers(table, [name], symbols=False)

    spellings = None
    for name, values in numbers.items():
        is_whole = (values == np.rint(values)).all()
        is_long = np.fmax.reduce(np.abs(values)) >= _EXACT
        typed = values.astype(np.int64) if is_whole and not is_long else values
        if name not in wanted and (
            is_long or role_by_name(name) or is_identifier(name, columns[name])
        ):
            if is_stored_as_numbers(columns[name]):
                spellings = spellings or as_spelled(table)
                columns[name] = spellings.cells[name]
            if spelled(pd.Series(typed)) != spelled(columns[name]):
                continue
        columns[name] = typed
    return pd.DataFrame(columns, index=table.cells.index)
