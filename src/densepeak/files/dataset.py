"""The numbers that a method sees, and the table they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pyarrow import compute

from densepeak.files.columns import Choice, Columns, NothingToClusterError, read_columns
from densepeak.files.distances import as_distances
from densepeak.files.names import listing
from densepeak.files.notation import MISSING
from densepeak.files.spelling import spelled, trimmed
from densepeak.files.table import Table
from densepeak.files.totals import bare_total, subtotals, worded_remarks

# "None" and "-" name a class more often than they hide one.
_NO_CLASS = sorted(cell for cell in MISSING if cell.lower() not in ("none", "-"))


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
        cells = trimmed(spelled(self.table.columns[self.columns.truth])).take(self.rows)
        classes = cells.unique()
        classes = classes.filter(compute.invert(compute.is_in(classes, pa.array(_NO_CLASS))))
        if not len(classes):
            raise ValueError(f"column {self.columns.truth!r} is empty, so it cannot be --truth")
        return np.asarray(compute.index_in(cells, classes).fill_null(-1), np.intp)

    def spread(self, values: NDArray[Any]) -> pa.Array:
        """One value for each of `rows` as a column of the whole table, empty in the other rows."""
        column = pa.array(values, from_pandas=True)
        if len(self.rows) == len(self.table.cells):
            return column
        sources = np.full(len(self.table.cells), -1)
        sources[self.rows] = np.arange(len(self.rows))
        return column.take(pa.array(sources, mask=sources < 0))


def make_dataset(table: Table, choice: Choice, metric: str | None) -> Dataset:
    """Choose the columns and keep the rows that have a finite number in each of them."""
    if metric in (None, "precomputed") and choice == Choice():
        distances = as_distances(table, declared=metric is not None and len(table.cells) > 3)
        if distances:
            points, matrix = distances
            rows = np.arange(len(points.cells))
            none = Columns([], {}, None, None)
            return Dataset(points, none, matrix, rows, None, "precomputed", points.notes)

    data = observations(table, choice, metric)
    return data if metric == "precomputed" else _without_gaps(data)


def observations(table: Table, choice: Choice, metric: str | None) -> Dataset:
    """Choose the columns and leave out totals and footnotes. Rows with gaps stay."""
    is_matrix = metric == "precomputed"
    remarks = [] if is_matrix else worded_remarks(table)
    body = table.without(remarks)
    columns, X, weights = read_columns(body, choice, metric or "euclidean")
    if weights is not None and (weights < 0).any():
        place = body.place(int(np.argmax(weights < 0)))
        raise ValueError(f"{place}, column {columns.weight!r}: a weight cannot be negative")
    rows = np.arange(len(table.cells))
    rows = np.delete(rows, remarks) if remarks else rows
    data = Dataset(table, columns, X, rows, weights, metric, table.notes)
    sums = [] if is_matrix else subtotals(body, X) or bare_total(X)
    if remarks := sorted(remarks + rows[sums].tolist()):
        note = f"totals and footnotes have no cluster: {table.where(remarks)}"
        data = replace(_without(data, sums, note), remarks=remarks)
    return data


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
        [name for name, full in zip(names, finite.all(axis=0), strict=True) if not full], 5
    )
    if len(gaps) == len(finite):
        raise NothingToClusterError(
            f"no row has a number in each of {holed}; fill the gaps, or use other columns"
        )
    rows = "1 row has" if len(gaps) == 1 else f"{len(gaps):,} rows have"
    where = data.table.where(data.rows[gaps])
    note = f"{rows} a missing or infinite value in {holed}, and so no cluster: {where}"
    return _without(data, gaps, note)


def _without(data: Dataset, places: ArrayLike, note: str) -> Dataset:
    data = replace(data, notes=(*data.notes, note))
    if not np.size(places):
        return data
    kept = np.delete(np.arange(len(data.rows)), np.asarray(places, dtype=np.intp))
    weights = None if data.weights is None else data.weights[kept]
    return replace(data, X=data.X.T.take(kept, axis=1).T, rows=data.rows[kept], weights=weights)
