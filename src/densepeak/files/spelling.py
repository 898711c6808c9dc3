"""Arrow columns as text, and quick questions about that text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, types

from densepeak.files.notation import EXACT, MISSING

Column: TypeAlias = pa.Array | pa.ChunkedArray
Item = TypeVar("Item")
Result = TypeVar("Result")

TEXT = pa.string()
NO_CELL = pa.scalar(None, TEXT)
_MISSING = pa.array(sorted(MISSING))
_NUMBERS = {pa.from_numpy_dtype(code).id for code in np.typecodes["AllInteger"] + "efd"}
_SPELLED_BY_ARROW = (
    types.is_boolean,
    types.is_date,
    types.is_decimal,
    types.is_dictionary,
    types.is_large_string,
    types.is_string,
    types.is_time,
    types.is_timestamp,
)


def is_text(column: Column) -> bool:
    return bool(column.type.id == TEXT.id)


def is_stored_as_numbers(column: Column) -> bool:
    return column.type.id in _NUMBERS


def spelled(column: Column) -> Column:
    """The column's cells as text; those that hold nothing are empty."""
    if not is_text(column):
        column = _as_text(column)
    return column.fill_null("") if column.null_count else column


def _as_text(column: Column) -> Column:
    kind = column.type
    if types.is_float64(kind):
        return _floats_as_text(column)
    if types.is_timestamp(kind) or types.is_time(kind):
        seconds = pa.time32("s") if types.is_time(kind) else pa.timestamp("s", kind.tz)
        with suppress(pa.ArrowInvalid):  # no fraction of a second unless there is one
            column = column.cast(seconds)
    if is_stored_as_numbers(column) or any(is_kind(kind) for is_kind in _SPELLED_BY_ARROW):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(TEXT)
    cells = as_text(python_values(column))
    return cells if isinstance(column, pa.Array) else pa.chunked_array(cells)


def _floats_as_text(column: Column) -> Column:
    """Whole numbers in full. Arrow would spell the account 12345678901 as 1.2345678901e+10."""
    values = column.to_numpy(zero_copy_only=False)
    whole = (values == np.rint(values)) & (np.abs(values) < EXACT) & (values != 0)
    if not whole.any():
        return column.cast(TEXT)
    digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(TEXT)
    return compute.if_else(whole, digits, column.cast(TEXT))


def as_text(values: Iterable[object]) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], TEXT)


def python_values(column: Column) -> list[Any]:
    values: list[Any] = column.to_pylist()
    if isinstance(column.type, pa.ExtensionType):  # such as a period, which only pandas can read
        pairs = zip(values, column.to_pandas(), strict=True)
        return [None if stored is None else value for stored, value in pairs]
    return values


def trimmed(cells: Column) -> Column:
    return compute.utf8_trim_whitespace(cells)


def are_missing(cells: Column) -> Column:
    return compute.is_in(cells, _MISSING)


def filled(cells: Column) -> Column:
    """The trimmed cells that are not missing."""
    cells = trimmed(cells)
    return cells.filter(compute.invert(are_missing(cells)))


def matches(cells: Column, pattern: str) -> NDArray[np.bool_]:
    """Whether each cell is all of one match of a regular expression."""
    return np.asarray(compute.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False))


def bytes_of(cells: pa.Array) -> NDArray[np.uint8]:
    """The cells' text, end to end."""
    _, offsets, content = cells.buffers()
    places = np.frombuffer(offsets, np.int32 if is_text(cells) else np.int64)
    start, stop = places[[cells.offset, cells.offset + len(cells)]]
    return np.frombuffer(content or b"", np.uint8)[start:stop]


def may_hold(cells: pa.Array, characters: str) -> bool:
    """False if no cell has one of these characters. For ASCII, True is certain too."""
    content = bytes_of(cells)
    return any((content == character.encode()[-1]).any() for character in characters)


def cells_of(columns: Iterable[pa.ChunkedArray]) -> list[pa.Array]:
    """The arrays that make up these columns, one column after another."""
    return [column.chunk(i) for column in columns for i in range(column.num_chunks)]


def only_rows(cells: pa.Table, kept: NDArray[np.bool_]) -> pa.Table:
    """As `cells.filter`, but stretches that lose no row are not copied."""
    if kept.all():
        return cells
    batches = cells.to_batches()
    masks = np.split(kept, np.cumsum([len(batch) for batch in batches])[:-1])
    pairs = zip(batches, masks, strict=True)
    parts = [batch if mask.all() else batch.take(np.flatnonzero(mask)) for batch, mask in pairs]
    return pa.Table.from_batches(parts, cells.schema)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`, on as many threads as Arrow has, and a bounded way ahead of the reader."""
    threads = min(pa.cpu_count(), len(items))
    if threads < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(items), 16 * threads):
            yield from pool.map(work, items[start : start + 16 * threads])
