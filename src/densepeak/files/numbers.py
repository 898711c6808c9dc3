"""Turning a table's columns into numbers, and saying exactly where that fails.

The cells of all the columns are taken as one sequence, in pieces, so that a wide table costs no
more than a tall one.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from densepeak.files.notation import (
    GROUP_SPACES,
    MINUS,
    SYMBOL,
    YES_OR_NO,
    is_number,
    number_pattern,
    other_mark,
)
from densepeak.files.spelling import (
    NO_CELL,
    TEXT,
    Column,
    are_missing,
    bytes_of,
    cells_of,
    filled,
    in_parallel,
    is_stored_as_numbers,
    is_text,
    matches,
    may_hold,
    spelled,
    trimmed,
)
from densepeak.files.table import Table

_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234
_MARK_NAMES = {".": "point", ",": "comma"}
_SPACES = r"[\s\pZ]*"
_OTHER_DIGITS = r".*[^\P{Nd}0-9].*"  # such as Arabic ones
_PIECE_CELLS = 32_768


class _Piece(NamedTuple):
    start: int  # how many cells come before it
    cells: pa.Array


class _Cell(NamedTuple):
    text: str
    row: int
    place: str


def to_numbers(table: Table, names: Sequence[str], symbols: bool = True) -> NDArray[np.float64]:
    """A row of correctly rounded float64 for each of these columns, with NaN for missing cells.

    With `symbols`, a column may also hold one currency, percentages, or yes and no.
    """
    columns, units = [table.columns[name] for name in names], [""] * len(names)
    for i, name in enumerate(names):
        if pa.types.is_decimal(columns[i].type):  # whatever mark the table's text has
            columns[i] = columns[i].cast(TEXT).cast(pa.float64())
        elif not is_stored_as_numbers(columns[i]):
            columns[i] = spelled(columns[i])
            if symbols and name not in table.plain:
                columns[i], units[i] = _without_symbols(columns[i], table.sample(name))
    pieces = [
        _Piece(start, _without_brackets(cells) if symbols and is_text(cells) else cells)
        for start, cells in _pieces(columns)
    ]

    def cell_at(position: int) -> _Cell:
        column, row = divmod(position, len(table.cells))
        (text,) = spelled(table.columns[names[column]].slice(row, 1)).to_pylist()
        return _Cell(text.strip(), row, f"{table.place(row)}, column {names[column]!r}")

    texts = [piece for piece in pieces if is_text(piece.cells)]
    decimal = table.decimal or _find_decimal(texts, table.separator, "$" in units, cell_at)
    numbers = np.empty((len(names), len(table.cells)))

    def convert(piece: _Piece) -> None:
        start, cells = piece
        if is_text(cells):
            cells, faults = _parse(cells, decimal)
            if len(faults):
                raise ValueError(_explain(table, cell_at(start + faults[0]), decimal))
        numbers.ravel()[start : start + len(cells)] = cells.to_numpy(zero_copy_only=False)

    list(in_parallel(convert, pieces))
    numbers[np.array(units, dtype=str) == "%"] /= 100
    return numbers


def _pieces(columns: Iterable[pa.ChunkedArray]) -> Iterator[_Piece]:
    group: list[pa.Array] = []
    start = stop = 0
    for cells in filter(len, cells_of(columns)):
        if group and (stop - start + len(cells) > _PIECE_CELLS or cells.type != group[0].type):
            yield _Piece(start, pa.concat_arrays(group) if group[1:] else group[0])
            group, start = [], stop
        group.append(cells)
        stop += len(cells)
    if group:
        yield _Piece(start, pa.concat_arrays(group) if group[1:] else group[0])


def _without_symbols(column: Column, sample: Sequence[str]) -> tuple[Column, str]:
    """The cells as bare numbers and the one symbol that they had, if they had just one."""
    cells = trimmed(column)
    if sample and all(cell.lower() in YES_OR_NO for cell in sample):
        found = compute.index_in(compute.ascii_lower(cells), pa.array(list(YES_OR_NO)))
        return compute.coalesce(compute.take(list(YES_OR_NO.values()), found), cells), ""
    symbols = set(re.findall(SYMBOL, "\n".join(sample)))
    if len(symbols) != 1:
        return cells, ""
    (symbol,) = symbols
    if symbol == "%" and not matches(filled(cells), ".*%|0").all():
        return cells, ""  # 0.5 beside 50% could mean either
    bare = compute.replace_substring_regex(cells, _SPACES + re.escape(symbol) + _SPACES, "")
    is_nil = compute.and_(compute.equal(bare, "-"), compute.not_equal(cells, "-"))
    return compute.if_else(is_nil, "0", bare), symbol  # accountants write $ - for 0


def _without_brackets(cells: pa.Array) -> pa.Array:
    """Accountants write (5) for -5."""
    if not may_hold(cells, "("):
        return cells
    return compute.replace_substring_regex(cells, r"^\s*\(\s*([\d.,][^()]*)\)\s*$", r"-\1")


def _find_decimal(
    texts: Sequence[_Piece],
    separator: str | None,
    has_dollars: bool,
    cell_at: Callable[[int], _Cell],
) -> str:
    """The table's decimal mark. One like that of 1,234 counts only if other cells settle it."""
    if separator != ";" and not any(may_hold(cells, ",") for _, cells in texts):
        return "."

    def first(pattern: str, mark: str, unclear: bool = False) -> _Cell | None:
        """The first cell with `mark` that fits the pattern."""
        for start, cells in texts:
            if may_hold(cells, mark):
                cells = trimmed(cells)
                fits = matches(cells, pattern)
                if fits.any():
                    fits = fits & np.asarray(compute.match_substring(cells, mark))
                    fits &= matches(cells, _EITHER_WAY) == unclear
                    if fits.any():
                        return cell_at(start + int(fits.argmax()))
        return None

    def grouped(decimal: str) -> _Cell | None:
        return first(number_pattern(decimal), other_mark(decimal))

    point, comma = (first(number_pattern(mark), mark) for mark in ".,")
    if not point and not comma:
        point, comma = map(grouped, ".,")
    if point and comma:
        raise ValueError(
            f"the table mixes decimal points ({point.text} at {point.place}) with decimal commas "
            f"({comma.text} at {comma.place}); use one of them throughout"
        )
    if separator == "," and (point or (has_dollars and not comma)):
        return "."
    decimal = "," if comma else "."
    doubtful = [] if grouped(decimal) else [other_mark(decimal)]
    if not point and not comma:
        doubtful.append(decimal)
    for mark in doubtful:
        if found := first(_EITHER_WAY, mark, unclear=True):
            raise ValueError(
                f"{found.place}: the {_MARK_NAMES[mark]} in {found.text} could mark decimals or "
                "thousands; give --decimal point or --decimal comma"
            )
    return decimal


def _parse(cells: pa.Array, decimal: str) -> tuple[pa.Array, Sequence[int]]:
    """The numbers, or else the positions of the cells that hold none."""
    if may_hold(cells, " "):
        cells = trimmed(cells)
    if not may_hold(cells, other_mark(decimal)):
        with suppress(pa.ArrowInvalid):
            return _cast(_without_gaps(cells), decimal), ()
    cells = trimmed(cells)
    if bytes_of(cells).max(initial=0) > 127 and matches(cells, _OTHER_DIGITS).any():
        cells = pa.array([re.sub(r"\d", lambda d: str(int(d[0])), c) for c in cells.to_pylist()])
    if faults := np.flatnonzero(
        ~(matches(cells, number_pattern(decimal)) | np.asarray(are_missing(cells)))
    ).tolist():
        return cells, faults
    cells = _without_gaps(cells)
    dropped = dict.fromkeys(other_mark(decimal) + GROUP_SPACES + "+", "")
    for old, new in {**dropped, MINUS: "-"}.items():
        if may_hold(cells, old):
            cells = compute.replace_substring(cells, old, new)
    return _cast(cells, decimal), ()


def _without_gaps(cells: pa.Array) -> pa.Array:
    gaps = are_missing(cells)
    return compute.if_else(gaps, NO_CELL, cells) if gaps.true_count else cells


def _cast(cells: pa.Array, decimal: str) -> pa.Array:
    if decimal == ",":
        valid, offsets, content = cells.buffers()
        buffers = [valid, offsets, pa.py_buffer(bytes(content or b"").replace(b",", b"."))]
        cells = pa.Array.from_buffers(TEXT, len(cells), buffers, offset=cells.offset)
    return cells.cast(pa.float64())


def _explain(table: Table, cell: _Cell, decimal: str) -> str:
    mark = f" with a decimal {_MARK_NAMES[decimal]}" if is_number(cell.text) else ""
    line = f" or the line with --skip-lines {table.places[cell.row]}" * (table.unit == "line")
    return (
        f"{cell.place}: {cell.text[:60]!r} is not a plain number{mark}; "
        f"correct or empty the cell, or leave the column out with --exclude{line}"
    )
