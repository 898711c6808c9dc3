"""Opening a file of any supported format as a table."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from densepeak.files.cells import parse_cells
from densepeak.files.columns import Choice, column_kinds, read_columns
from densepeak.files.distances import as_distances
from densepeak.files.formats import COMPRESSORS, handler, split_suffix
from densepeak.files.memory import require_memory
from densepeak.files.numbers import is_stored_as_numbers, to_numbers
from densepeak.files.roles import role_by_name
from densepeak.files.table import ReadOptions, Table

_READERS = {
    ".arff": "arff.read_arff",
    ".mat": "arrays.read_matlab",
    ".npy": "arrays.read_numpy",
    ".npz": "arrays.read_numpy",
    ".parquet": "parquet.read_parquet",
    ".pq": "parquet.read_parquet",
    ".xlsm": "workbook.read_workbook",
    ".xlsx": "workbook.read_workbook",
}
_TEXT_READER = "text.read_text"
_UNSUPPORTED = (".xls", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".h5", ".pkl", ".feather")
_CHUNK = 1 << 26


def open_table(source: str | PathLike[str], options: ReadOptions) -> Table:
    """Read a file by its extension. Any unknown one, and "-" for standard input, mean text."""
    path = Path(source)
    suffix, compression = split_suffix(path)
    if suffix in _UNSUPPORTED:
        raise ValueError(f"{suffix} files are not supported; save the table as CSV or .xlsx")
    if path.is_dir():
        suffix = ".parquet"
    reader = _READERS.get(suffix, _TEXT_READER)
    if options.sheet is not None and suffix not in (".mat", ".npz", ".xlsm", ".xlsx"):
        raise ValueError("--sheet applies only to workbooks, .npz and .mat files")
    read: Callable[[Any, ReadOptions], Table] = handler(reader)
    try:
        table = read(path if path.is_dir() else _content(source, compression), options)
    except Exception as error:
        is_explained = type(error) is ValueError or isinstance(error, MemoryError)
        if (
            is_explained
            or getattr(error, "filename", None)
            or (reader, compression) == (_TEXT_READER, "")
        ):
            raise
        # Each library has exceptions of its own for a file that is cut short or is not its kind.
        raise ValueError(f"{path} is not a readable {suffix}{compression} file: {error}") from error
    if table.cells.empty:
        raise ValueError("the file has no data rows")
    return table


def _content(source: str | PathLike[str], compression: str) -> bytes:
    if source == "-":
        return sys.stdin.buffer.read()
    path = Path(source)
    require_memory(2 * path.stat().st_size, f"reading {path}")
    if not compression:
        return path.read_bytes()
    chunks: list[bytes] = []
    with import_module(COMPRESSORS[compression]).open(path) as file:
        while chunk := file.read(_CHUNK):
            require_memory(4 * len(chunks) * _CHUNK, f"reading {path}")
            chunks.append(chunk)
    return b"".join(chunks)


def as_spelled(table: Table) -> Table:
    """The table with every cell as the file spells it."""
    if table.lines is None or table.separator is None:
        return table
    start, width = table.cells.index[0], len(table.names)
    cells = parse_cells("\n".join(table.lines), start, width, table.separator)
    return replace(table, cells=cells.set_axis(table.names, axis=1), lines=None)


def typed_cells(table: Table, strict: bool) -> pd.DataFrame:
    """The cells with the columns of numbers converted; identifiers keep their spelling.

    A column with a stray word is an error if `strict`, and otherwise stays as it is.
    """
    table = as_spelled(table)
    kinds = column_kinds(table)
    names = [
        name
        for name, kind in kinds.items()
        if kind is None and not is_stored_as_numbers(table.cells[name])
    ]
    optional = [name for name in names if not strict or role_by_name(name)]
    try:
        numbers = to_numbers(table, names)
    except ValueError:
        numbers = to_numbers(table, [name for name in names if name not in optional])
        for name in optional:
            try:
                numbers |= to_numbers(table, [name])
            except ValueError:
                continue
    columns = {name: table.cells[name] for name in table.names}
    for name, values in numbers.items():
        is_whole = (values == np.rint(values)).all()
        if not is_whole:
            if not (role_by_name(name) and np.isnan(values).any()):
                columns[name] = values
        elif np.abs(values).max() < 2**53:
            columns[name] = values.astype(np.int64)
        elif not table.cells[name].astype(str).str.isdecimal().any():  # else digits would be lost
            columns[name] = values
    return pd.DataFrame(columns, index=table.cells.index)


def read_table(
    source: str | PathLike[str],
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_lines: Sequence[int] = (),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a table as the command line does.

    Parameters
    ----------
    source : path, or "-" for standard input
        CSV, TSV or a whitespace table (also .gz, .bz2 and .xz), Parquet, xlsx, npy, npz, ARFF,
        MATLAB .mat, or a list of `i j distance` lines.
    encoding : str, default "utf-8"
    separator : str, optional
        One character; " " means any run of spaces and tabs.
    decimal : "." or ",", optional
    header : bool, optional
        Whether the table starts with the names of its columns.
    skip_lines : sequence of int
        Lines of a text file or rows of a sheet to ignore, counted from 1.
    sheet : str, optional
        The sheet of a workbook, or the array of an .npz or .mat file.

    Returns
    -------
    pandas.DataFrame
        Every data row. Columns of numbers are numeric, with NaN for missing cells; the others
        are as the file spells them. `frame.attrs["features"]` lists the columns that the
        command line would cluster on. A list of distances comes back as its square matrix,
        with `frame.attrs["metric"] == "precomputed"`.

    Raises
    ------
    ValueError
        If the file can be read in more than one way, or a column of numbers holds a word.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    table = open_table(source, ReadOptions(encoding, separator, decimal, header, skip_lines, sheet))
    if distances := as_distances(table):
        points = distances.points.cells["point"].tolist()
        frame = pd.DataFrame(distances.matrix, index=points, columns=points)
        frame.attrs = {"features": points, "metric": "precomputed"}
        return frame
    frame = typed_cells(table, strict=True).reset_index(drop=True)
    frame.attrs = {"features": _features(table, frame)}
    return frame


def _features(table: Table, frame: pd.DataFrame) -> list[str]:
    typed = replace(table, cells=frame)
    if all(kind or role_by_name(name) for name, kind in column_kinds(typed).items()):
        return []
    return read_columns(typed, Choice())[0].used
