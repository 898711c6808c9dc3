"""Reading and writing Parquet, with every column keeping its Arrow type."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, dataset
from pyarrow import parquet as pq

from densepeak.files.memory import require_memory
from densepeak.files.table import ReadOptions, Table, distinct_names, make_table, numbered


def read_parquet(source: bytes | Path, options: ReadOptions) -> Table:
    """Read a file's content, or a folder of files that share their columns."""
    if isinstance(source, Path):
        parts = dataset.dataset(source, format="parquet", partitioning="hive")
        _require_room(parts.count_rows(), len(parts.schema))
        stored = parts.to_table()
    else:
        file = pq.ParquetFile(pa.BufferReader(source))
        _require_room(file.metadata.num_rows, file.metadata.num_columns)
        stored = file.read()
    written = stored.schema.pandas_metadata or {}
    index = written.get("index_columns", [])
    for place, counter in enumerate(index):
        if isinstance(counter, dict) and counter["name"] not in (None, *stored.column_names):
            # pandas stores a named index of evenly spaced numbers as its three bounds alone.
            numbers = np.arange(counter["start"], counter["stop"], counter["step"])
            if len(numbers) == len(stored):
                index[place] = str(counter["name"])
                stored = stored.append_column(index[place], [numbers])
    cells = numbered(stored.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True))
    table = make_table(cells, stored.column_names, decimal=options.decimal)
    kinds = {
        column.get("field_name"): column["pandas_type"] for column in written.get("columns", ())
    }
    labels = {}
    for name, field in zip(table.names, stored.schema, strict=True):
        if field.name in index:
            labels[name] = "index"
        elif kinds.get(field.name) == "categorical":
            labels[name] = "categories"
        elif frequency := _period_frequency(field):
            ordinals = stored[field.name].cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
            table.cells[name] = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency)
            labels[name] = "date"
    return replace(table, labels=labels)


def _period_frequency(field: pa.Field) -> str | None:
    """A pandas period is stored as a bare count; its type is known only once pandas wrote one."""
    details = field.metadata or {}
    if details.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(details[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def read_with_vectors(source: bytes | Path, options: ReadOptions) -> Table:
    """Read Parquet, and give each place in a column of embeddings a column: emb[0], emb[1], ..."""
    table = read_parquet(source, options)
    parts = {}
    for name, dtype in table.cells.dtypes.items():
        item = getattr(getattr(dtype, "pyarrow_dtype", None), "value_type", None)
        is_floats = item is not None and pa.types.is_floating(item) and name not in table.labels
        if is_floats and (matrix := _as_matrix(pa.array(table.cells[name]))) is not None:
            names = distinct_names((f"{name}[{i}]" for i in range(matrix.shape[1])), table.names)
            parts[name] = pd.DataFrame(matrix, table.cells.index, names, copy=False)
    if not parts:
        return table
    return replace(
        table,
        cells=pd.concat([table.cells, *parts.values()], axis=1),
        labels={**table.labels, **dict.fromkeys(parts, "read as its parts")},
        vectors={name: list(frame) for name, frame in parts.items()},
    )


def _as_matrix(lists: pa.Array) -> NDArray[np.float64] | None:
    """One row for each list, and NaN for each null; None unless the lists have one length."""
    lengths = compute.list_value_length(lists).drop_null().unique().to_pylist()
    if len(lengths) != 1 or not lengths[0]:
        return None
    values = np.asarray(compute.list_flatten(lists)).reshape(-1, lengths[0])
    matrix = np.full((len(lists), lengths[0]), np.nan, order="F")
    matrix[np.asarray(lists.is_valid())] = values
    return matrix


def _require_room(rows: int, columns: int) -> None:
    require_memory(8 * rows * columns, f"a table of {rows:,} rows and {columns:,} columns")


def write_parquet(frame: pd.DataFrame, header: Sequence[str], file: IO[bytes]) -> None:
    names = distinct_names(name or spare for name, spare in zip(header, frame, strict=True))
    pq.write_table(pa.table([_array(column) for _, column in frame.items()], names=names), file)


def _array(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, pa.string() if column.dtype == "str" else None)
    except (pa.ArrowException, OverflowError):  # a sheet's column may mix numbers, dates and text
        return pa.array(column.map(str, na_action="ignore"))
