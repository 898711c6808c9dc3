"""Reading and writing Parquet, with every column keeping its Arrow type."""

import json
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import parquet as pq

from densepeak.files.arrays import columns_of
from densepeak.files.memory import require_memory
from densepeak.files.names import distinct_names
from densepeak.files.options import ReadOptions
from densepeak.files.spelling import Column
from densepeak.files.table import Table, make_table


def _read_table(source: IO[bytes] | Path, options: ReadOptions) -> Table:
    """Read a file, or a folder of files that share their columns."""
    if isinstance(source, Path):
        from pyarrow import dataset

        parts = dataset.dataset(source, format="parquet", partitioning="hive")
        _require_room(parts.count_rows(), len(parts.schema))
        stored = parts.to_table()
    else:
        path = getattr(source, "name", None)
        file = pq.ParquetFile(pa.OSFile(path) if path else pa.BufferReader(source.read()))
        _require_room(file.metadata.num_rows, file.metadata.num_columns)
        stored = file.read()
    return from_arrow(stored, options.decimal)


def from_arrow(stored: pa.Table, decimal: str | None = None) -> Table:
    """The table, with what pandas marked as an index, categories or periods set apart."""
    header, columns = stored.schema.names, stored.columns
    written = stored.schema.pandas_metadata or {}
    reasons = {
        column.get("field_name"): "categories"
        for column in written.get("columns", ())
        if column["pandas_type"] == "categorical"
    }
    for place, field in enumerate(stored.schema):
        if frequency := _period_frequency(field):
            ordinals = columns[place].cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
            columns[place] = pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency))
            reasons[field.name] = "date"
    for index in written.get("index_columns", ()):
        if not isinstance(index, dict):
            reasons[index] = "index"
        elif index["name"] not in (None, *header):
            # pandas stores a named index of evenly spaced numbers as its three bounds alone.
            numbers = np.arange(index["start"], index["stop"], index["step"])
            if len(numbers) == len(stored):
                header, columns = [*header, str(index["name"])], [*columns, numbers]
                reasons[header[-1]] = "index"
    table = make_table(columns, header, decimal=decimal)
    pairs = zip(table.names, header, strict=True)
    return replace(table, labels={name: reasons[own] for name, own in pairs if own in reasons})


def _period_frequency(field: pa.Field) -> str | None:
    """A pandas period is stored as a bare count; its type is known only once pandas wrote one."""
    details = field.metadata or {}
    if details.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(details[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def read_parquet(source: IO[bytes] | Path, options: ReadOptions) -> Table:
    """Read Parquet, and give each place in a column of embeddings a column: emb[0], emb[1], ..."""
    table = _read_table(source, options)
    parts = {}
    for name, column in table.columns.items():
        item = getattr(column.type, "value_type", None)
        is_floats = item is not None and pa.types.is_floating(item) and name not in table.labels
        if is_floats and pa.types.is_nested(column.type) and (places := _places(column)):
            names = distinct_names((f"{name}[{i}]" for i in range(len(places))), table.names)
            parts[name] = dict(zip(names, places, strict=True))
    if not parts:
        return table
    added = {name: part for named in parts.values() for name, part in named.items()}
    return replace(
        table,
        cells=pa.table(table.columns | added),
        labels={**table.labels, **dict.fromkeys(parts, "read as its parts")},
        vectors={name: list(named) for name, named in parts.items()},
    )


def _places(lists: Column) -> list[pa.Array]:
    """A column for each place in the lists, if they have one length."""
    lengths = compute.list_value_length(lists).drop_null().unique().to_pylist()
    if len(lengths) != 1 or not lengths[0]:
        return []
    matrix = np.asarray(compute.list_flatten(lists), np.float64).reshape(-1, lengths[0])
    if lists.null_count:
        values, matrix = matrix, np.full((len(lists), lengths[0]), np.nan)
        matrix[np.asarray(lists.is_valid())] = values
    return columns_of(matrix)


def _require_room(rows: int, columns: int) -> None:
    require_memory(8 * rows * columns, f"a table of {rows:,} rows and {columns:,} columns")


def write_parquet(table: Table, file: IO[bytes]) -> None:
    pairs = zip(table.header, table.names, strict=True)
    cells = table.cells.rename_columns(distinct_names(own or spare for own, spare in pairs))
    # Looking for repeats among floats takes most of the time, and seldom finds any.
    repeating = [field.name for field in cells.schema if not pa.types.is_floating(field.type)]
    pq.write_table(cells, file, use_dictionary=repeating)
