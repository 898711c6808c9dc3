"""Reading NumPy's .npy and .npz files and MATLAB's .mat files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from densepeak.files.memory import require_memory
from densepeak.files.names import listing
from densepeak.files.options import ReadOptions
from densepeak.files.table import Table, make_table

_USUAL_NAMES = ("x", "data", "features", "fea", "points")
_BLOCK_CELLS = 50_000


def read_numpy(file: IO[bytes], options: ReadOptions) -> Table:
    if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
        raise ValueError("the file is not in NumPy's format")
    file.seek(0)
    try:
        stored = np.load(file, allow_pickle=False)
        arrays = stored if isinstance(stored, np.ndarray) else dict(stored)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise ValueError(
            "the file holds pickled Python objects, which could run code; save plain numbers"
        ) from None
    if isinstance(arrays, np.ndarray):
        return _from_array(arrays)
    return _from_arrays(arrays, options.sheet)


def read_matlab(file: IO[bytes], options: ReadOptions) -> Table:
    from scipy import io as matlab
    from scipy import sparse

    try:
        variables = matlab.loadmat(file)
    except NotImplementedError:
        raise ValueError("MATLAB 7.3 files are not supported; save it with -v7") from None
    except ValueError as error:
        raise ValueError(f"this is not a readable MATLAB file: {error}") from None
    arrays = {}
    for name, value in variables.items():
        if sparse.issparse(value):
            require_memory(8 * value.shape[0] * value.shape[1], f"the sparse matrix {name!r}")
            arrays[name] = value.toarray()
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
            arrays[name] = value
    return _from_arrays(arrays, options.sheet)


def _from_array(array: NDArray[Any]) -> Table:
    if array.ndim not in (1, 2):
        raise ValueError(f"the array has shape {array.shape}; a table has rows and columns")
    if array.dtype.names and any(array.dtype[name].shape for name in array.dtype.names):
        raise ValueError("a field of the records holds several values; save a plain matrix")
    if names := array.dtype.names:
        return make_table([columns_of(array[name])[0] for name in names], names)
    return make_table(columns_of(array), None)


def columns_of(array: NDArray[Any]) -> list[pa.Array]:
    """The columns of a matrix, or a vector as one, with null for NaN."""
    if not array.size:
        raise ValueError("the file has no data rows")
    is_plain = array.dtype.kind in "biuf" and array.dtype.itemsize <= 8
    rows = array.reshape(len(array), -1)
    if not is_plain:
        return [pa.array(column.astype(str)) for column in rows.T]
    flat = np.empty(rows.shape[::-1], array.dtype.newbyteorder("="))
    step = max(256, _BLOCK_CELLS // rows.shape[1])
    for start in range(0, len(rows), step):  # a few rows at a time stay in the cache
        flat[:, start : start + step] = rows[start : start + step].T
    cells = pa.array(
        flat.ravel(), from_pandas=flat.dtype.kind == "f" and bool(np.isnan(flat).any())
    )
    return [cells.slice(start, len(rows)) for start in range(0, len(cells), len(rows))]


def _from_arrays(arrays: Mapping[str, NDArray[Any]], name: str | None) -> Table:
    """One matrix with the vectors of its length beside it, or vectors alone as columns."""
    vectors = {
        key: array.ravel()
        for key, array in arrays.items()
        if array.ndim in (1, 2) and array.size == max(array.shape) > 1 and not array.dtype.names
    }
    matrices = [key for key, array in arrays.items() if key not in vectors and array.size > 1]
    if name is None and not matrices and len({len(vector) for vector in vectors.values()}) == 1:
        if "X" not in vectors or "Y" in vectors:
            return make_table([columns_of(vector)[0] for vector in vectors.values()], list(vectors))
        name = "X"
    if name is None:
        usual = [key for key in matrices if key.lower() in _USUAL_NAMES] or matrices
        name = usual[0] if len(usual) == 1 else None
    if name is None or name not in arrays:
        shapes = listing([f"{key} {array.shape}" for key, array in arrays.items()])
        raise ValueError(f"choose an array with --sheet; the file has {shapes or 'none'}")

    table = _from_array(vectors.get(name, arrays[name]))
    beside = {
        key: columns_of(vector)[0]
        for key, vector in vectors.items()
        if key != name and key not in table.names and len(vector) == len(table.cells)
    }
    return replace(
        table,
        cells=pa.table(table.columns | beside),
        header=[*table.header, *beside],
        labels=dict.fromkeys(beside, f"stored apart from {name}"),
        notes=(f"read array {name!r} of {listing(arrays)}",) if len(arrays) > 1 else (),
    )
