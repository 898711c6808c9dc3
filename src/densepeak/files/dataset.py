"""The numbers that a method sees, and the table they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from densepeak.files.columns import Choice, Columns, NothingToClusterError, read_columns
from densepeak.files.distances import as_distances
from densepeak.files.notation import MISSING
from densepeak.files.numbers import spelled
from densepeak.files.table import Table, listing
from densepeak.files.totals import bare_total, subtotals, worded_remarks

_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class Dataset:
    table: Table
    columns: Columns
    X: Any  # unscaled, with one row for each of `rows`; square if `metric` is "precomputed"
    rows: NDArray[np.intp]  # the table's rows that have every number, counted from 0
    weights: NDArray[np.float64] | None
    metric: str | None
    notes: tuple[str, ...]
    remarks: Sequence[int] = ()  # the table's totals and footnotes, counted from 0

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

    is_matrix = metric == "precomputed"
    remarks = [] if is_matrix else worded_remarks(table.cells)
    body = table.without(remarks)
    columns, numbers = read_columns(body, choice, metric or "euclidean")
    X = _side_by_side([numbers[name] for name in columns.used])
    weights = numbers[columns.weight] if columns.weight else None
    if weights is not None and (weights < 0).any():
        place = body.place(int(np.argmax(weights < 0)))
        raise ValueError(f"{place}, column {columns.weight!r}: a weight cannot be negative")
    rows = np.delete(np.arange(len(table.cells)), remarks)
    data = Dataset(table, columns, X, rows, weights, metric, table.notes)
    if is_matrix:
        return data
    sums = subtotals(body.cells, X) or bare_total(X)
    if remarks := sorted(remarks + rows[sums].tolist()):
        where = f"{table.unit} {listing(table.cells.index[remarks], 5)}"
        note = f"totals and footnotes have no cluster: {where}"
        data = replace(_without(data, sums, note), remarks=remarks)
    return _without_gaps(data)


def _side_by_side(columns: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """As `np.column_stack`, but a few rows at a time, which keeps a wide table in the cache."""
    X = np.empty((len(columns[0]), len(columns)))
    step = max(512, _BLOCK_CELLS // len(columns))
    for start in range(0, len(X), step):
        X[start : start + step] = np.transpose([column[start : start + step] for column in columns])
    return X


def _without_gaps(data: Dataset) -> Dataset:
    finite = np.isfinite(data.X)
    names = data.columns.used
    if data.weights is not None:
        finite = np.column_stack([finite, np.isfinite(data.weights)])
        names = [*names, str(data.columns.weight)]
    if finite.all():
        return data
    gaps = np.flatnonzero(~finite.all(axis=1))
    holed = listing(
        (name for name, full in zip(names, finite.all(axis=0), strict=True) if not full), 5
    )
    if len(gaps) == len(finite):
        raise NothingToClusterError(
            f"no row has a number in each of {holed}; fill the gaps, or use other columns"
        )
    rows = "1 row has" if len(gaps) == 1 else f"{len(gaps):,} rows have"
    where = f"{data.table.unit} {listing(data.table.cells.index[data.rows[gaps]], 5)}"
    note = f"{rows} a missing or infinite value in {holed}, and so no cluster: {where}"
    return _without(data, gaps, note)


def _without(data: Dataset, places: ArrayLike, note: str) -> Dataset:
    kept = np.delete(np.arange(len(data.rows)), np.asarray(places, dtype=np.intp))
    weights = None if data.weights is None else data.weights[kept]
    return replace(
        data, X=data.X[kept], rows=data.rows[kept], weights=weights, notes=(*data.notes, note)
    )
