"""Reading and writing Parquet, with every column keeping its Arrow type."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
from pyarrow import dataset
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
    cells = stored.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return make_table(numbered(cells), stored.column_names, decimal=options.decimal)


def _require_room(rows: int, columns: int) -> None:
    require_memory(8 * rows * columns, f"a table of {rows:,} rows and {columns:,} columns")


def write_parquet(frame: pd.DataFrame, header: Sequence[str], file: IO[bytes]) -> None:
    names = distinct_names(name or spare for name, spare in zip(header, frame, strict=True))
    pq.write_table(pa.table([_array(frame[name]) for name in frame], names=names), file)


def _array(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError):  # a sheet's column may mix numbers, dates and text
        return pa.array(column.map(str, na_action="ignore"))
