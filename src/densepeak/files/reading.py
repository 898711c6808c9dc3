"""Opening a file of any supported format as a table."""

import io
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from densepeak.files.columns import Choice, NothingToClusterError
from densepeak.files.conversion import as_frame
from densepeak.files.dataset import observations
from densepeak.files.distances import as_distances
from densepeak.files.formats import COMPRESSORS, handler, split_suffix
from densepeak.files.memory import require_memory
from densepeak.files.options import ReadOptions
from densepeak.files.table import Table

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
    if min(options.skip_lines, default=1) < 1:
        raise ValueError("--skip-lines counts lines from 1")
    if options.skip_lines and not reader.startswith(("text", "arff", "workbook")):
        raise ValueError("--skip-lines applies only to text files and workbooks")
    read: Callable[[Any, ReadOptions], Table] = handler(reader)
    try:
        with nullcontext(path) if path.is_dir() else _open(source, compression) as file:
            return read(file, options)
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


def _open(source: str | PathLike[str], compression: str) -> IO[bytes]:
    if source == "-":
        return io.BytesIO(sys.stdin.buffer.read())
    path = Path(source)
    require_memory(2 * path.stat().st_size, f"reading {path}")
    if not compression:
        return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())
    content = io.BytesIO()
    with import_module(COMPRESSORS[compression]).open(path) as file:
        while content.write(file.read(_CHUNK)):
            require_memory(3 * content.tell(), f"reading {path}")
    content.seek(0)
    return content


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
        Every data row; totals and footnotes are left out, with a warning. Columns of numbers are
        numeric, with NaN for missing cells; the others are as the file spells them.
        `frame.attrs["features"]` lists the columns that the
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
        points = distances.points.cells["point"].to_pylist()
        frame = pd.DataFrame(distances.matrix, index=points, columns=points)
        frame.attrs = {"features": points, "metric": "precomputed"}
        return frame
    try:
        data = observations(table, Choice(), "euclidean")
        features, X, remarks = data.columns.used, data.X, data.remarks
    except NothingToClusterError:
        features, X, remarks = [], np.empty((len(table.cells), 0)), ()
    if remarks:
        warnings.warn(f"left out totals and footnotes: {table.where(remarks)}", stacklevel=2)
    frame = as_frame(table.without(remarks), features, X)
    frame.attrs = {"features": features}
    return frame
