"""Cutting the body of a text table into cells, with Arrow."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, csv

from densepeak.files.lines import WHITESPACE, line_start
from densepeak.files.memory import require_memory
from densepeak.files.quotes import Dialect, hide_quoted, refuse_stray_quote, restore_quoted
from densepeak.files.spelling import TEXT, bytes_of, cells_of, may_hold, only_rows, trimmed

_BLOCK_ROWS = 2_000  # Arrow pays for each column of each block.
_BLOCK_BYTES = 1 << 20, 1 << 30


def parse_cells(
    text: str, start: int, width: int, dialect: Dialect
) -> tuple[pa.Table, NDArray[np.intp]]:
    """The rows from line `start` on that are not empty, as text, and the line of each."""
    require_memory(3 * len(text), "reading this table")
    if dialect.padded:
        bare, quoted = hide_quoted(text, dialect)
        text = restore_quoted(_without_padding(bare, dialect.separator), quoted)
    begin = line_start(text, start)
    has_quotes = text.find(dialect.quote, begin) >= 0
    body = pa.py_buffer(text.encode()).slice(len(text[:begin].encode()))
    try:
        cells = _read(body, width, dialect, has_quotes, 10 * width * _BLOCK_ROWS)
    except pa.ArrowInvalid:  # a row is short, long, or larger than a block
        refuse_stray_quote(text, begin, dialect)
        body = pa.py_buffer(_evened(text[begin:], start, width, dialect).encode())
        cells = _read(body, width, dialect, has_quotes, len(body))

    lines = np.arange(start, start + len(cells))
    if text.count(dialect.quote, text.rfind("\n") + 1) % 2:  # Arrow closes it, cut short or not
        refuse_stray_quote(text, begin, dialect)
    if has_quotes and any(may_hold(part, "\r\n") for part in cells_of(cells.columns)):
        refuse_stray_quote(text, begin, dialect)
        heights = 1 + sum(np.asarray(compute.count_substring(c, "\n")) for c in cells.columns)
        lines = start + np.cumsum(heights) - heights
    empty = _empty_rows(cells)
    return (only_rows(cells, ~empty), lines[~empty]) if empty.any() else (cells, lines)


def _read(body: pa.Buffer, width: int, dialect: Dialect, has_quotes: bool, block: int) -> pa.Table:
    names = [str(column) for column in range(width)]
    block = int(np.clip(block, *_BLOCK_BYTES))
    # Arrow drops the LF of a CRLF that two blocks share, even within a quoted cell.
    while has_quotes and (np.frombuffer(body, np.uint8)[block - 1 :: block] == ord("\r")).any():
        block += block // 32 + 1
    return csv.read_csv(
        pa.BufferReader(body),
        # With a pool of one thread, Arrow 16 hangs on a row that is larger than a block.
        csv.ReadOptions(column_names=names, block_size=block, use_threads=pa.cpu_count() > 1),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            newlines_in_values=has_quotes,
            ignore_empty_lines=False,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )


def _evened(body: str, start: int, width: int, dialect: Dialect) -> str:
    """The rows with the short ones filled up. A long one is an error."""
    bare, quoted = hide_quoted(body, dialect._replace(padded=False))
    bare = bare.replace("\r\n", "\n").replace("\r", "\n") if "\r" in bare else bare
    rows = compute.split_pattern(pa.array([bare], pa.large_string()), "\n").flatten()
    widths = 1 + np.asarray(compute.count_substring(rows, dialect.separator))
    for row in np.flatnonzero(widths > width)[:1].tolist():
        above = "".join(rows[:row].to_pylist()).count("\0")
        line = start + row + "".join(quoted[:above]).count("\n")
        raise ValueError(
            f"line {line} has {widths[row]} cells where the table has {width}; quote any cell "
            f"that holds the separator, or drop the line with --skip-lines {line}"
        )
    separator, end, nothing = pa.array([dialect.separator, "\n", ""], rows.type)
    filling = compute.binary_repeat(separator, width - widths)
    rows = compute.binary_join_element_wise(rows, filling, end, nothing)
    return restore_quoted(str(bytes_of(rows).data, "utf-8"), quoted)


def _empty_rows(cells: pa.Table) -> NDArray[np.bool_]:
    empty = np.ones(len(cells), bool)
    for column in cells.itercolumns():
        # A quick look: no cell that starts with a visible ASCII character is blank.
        empty &= np.asarray(compute.or_(compute.less(column, "!"), compute.greater(column, "~")))
        if not empty.any():
            break
        empty[empty] = np.asarray(compute.equal(trimmed(column.filter(pa.array(empty))), ""))
    return empty


def _without_padding(text: str, separator: str) -> str:
    if separator == WHITESPACE:
        text = text.replace("\t", " ")
    for mark in separator, "\n", "\r":
        while mark in text and len(text) > len(text := text.replace(mark + " ", mark)):
            pass
    if separator == WHITESPACE:
        text = text.replace(" \n", "\n").rstrip(" ")
        text = text.replace(" \r", "\r") if "\r" in text else text
    return text.lstrip(" ")
