"""The numbers that a method sees, and the table they came from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from densepeak.files.columns import Choice, Columns, ends_with_total, read_columns
from densepeak.files.distances import as_distances
from densepeak.files.notation import MISSING
from densepeak.files.numbers import spelled
from densepeak.files.table import Table, listing


@dataclass(frozen=True)
class Dataset:
    table: Table
    columns: Columns
    X: Any  # unscaled, with one row for each of `rows`; square if `metric` is "precomputed"
    rows: NDArray[np.intp]  # the table's rows that have every number, counted from 0
    weights: NDArray[np.float64] | None
    metric: str | None
    notes: tuple[str, ...]

    def truth(self) -> NDArray[np.intp] | None:
        """A class number for each of `rows`, or -1 where the class is not known."""
        if self.columns.truth is None:
            return None
        cells = map(str.strip, spelled(self.table.cells[self.columns.truth].iloc[self.rows]))
        codes, classes = pd.factorize(np.array(list(cells), dtype=object))
        # "None" and "-" name a class more often than they hide one.
        unknown = [c in MISSING and c.lower() not in ("none", "-") for c in classes]
        if all(unknown):
            raise ValueError(f"column {self.columns.truth!r} is empty, so it cannot be --truth")
        return np.where(np.array(unknown)[codes], -1, codes)

    def spread(self, values: NDArray[Any]) -> pd.Series:
        """One value for each of `rows` as a column of the whole table, empty in the other rows."""
        column = pd.Series(values)
        if len(self.rows) == len(self.table.cells):
            return column
        if values.dtype.kind == "i":
            column = column.astype("Int64")
        return column.set_axis(self.rows).reindex(range(len(self.table.cells)))


def make_dataset(table: Table, choice: Choice, metric: str | None) -> Dataset:
    """Choose the columns and keep the rows that have a finite number in each of them."""
    if metric in (None, "precomputed") and choice == Choice():
        distances = as_distances(table, declared=metric is not None and len(table.cells) > 3)
        if distances:
            points, matrix = distances
            rows = np.arange(len(points.cells))
            none = Columns([], {}, None, None)
            return Dataset(points, none, matrix, rows, None, "precomputed", points.notes)

    columns, numbers = read_columns(table, choice, metric or "euclidean")
    X = np.column_stack([numbers[name] for name in columns.used])
    weights = numbers[columns.weight] if columns.weight else None
    whole = Dataset(table, columns, X, np.arange(len(X)), weights, metric, table.notes)
    if weights is not None and (weights < 0).any():
        place = table.place(int(np.argmax(weights < 0)))
        raise ValueError(f"{place}, column {columns.weight!r}: a weight cannot be negative")
    if metric == "precomputed":
        return whole
    return _without_gaps(whole)


def _without_gaps(data: Dataset) -> Dataset:
    table, notes = data.table, data.notes
    usable = np.isfinite(data.X).all(axis=1)
    if data.weights is not None:
        usable &= np.isfinite(data.weights)
    if not usable.any():
        raise ValueError(
            f"no row has a number in each of {listing(data.columns.used)}; "
            "leave out the columns with gaps, with --exclude"
        )
    if len(gaps := np.flatnonzero(~usable)):
        rows = "1 row has" if len(gaps) == 1 else f"{len(gaps):,} rows have"
        where = listing(table.cells.index[gaps], 5)
        notes += (f"{rows} a missing or infinite value, and so no cluster: {table.unit} {where}",)
    if len(usable) > 2 and ends_with_total(table):
        usable[-1] = False
        notes += (f"{table.place(-1)} is a total, and so has no cluster",)
    if usable.all():
        return data
    weights = None if data.weights is None else data.weights[usable]
    return replace(
        data, X=data.X[usable], rows=np.flatnonzero(usable), weights=weights, notes=notes
    )
