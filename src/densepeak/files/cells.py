"""Cutting the body of a text table into cells, with Arrow."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from densepeak.files.lines import LINE, WHITESPACE, line_start
from densepeak.files.memory import require_memory
from densepeak.files.spelling import TEXT, cells_of, may_hold, only_rows, trimmed

_BLOCK_ROWS = 2_000  # Arrow pays for each column of each block.
_BLOCK_BYTES = 1 << 20, 1 << 30


class Dialect(NamedTuple):
    separator: str
    padded: bool = False  # whether spaces after a separator belong to it
    quote: str = '"'
    escape: str = ""


def parse_cells(text: str, start: int, width: int, dialect: Dialect) -> tuple[pa.Table, Any]:
    """The rows from line `start` on that are not empty, as text, and the line of each."""
    require_memory(3 * len(text), "reading this table")
    if dialect.padded or dialect.separator == WHITESPACE:
        text = _outside_quotes(text, dialect, _without_padding)
    begin = line_start(text, start)
    body = pa.py_buffer(text.encode()).slice(len(text[:begin].encode()))
    has_quotes = text.find(dialect.quote, begin) >= 0
    try:
        cells, long = _read(body, width, dialect, has_quotes), None
        is_regular = True
    except pa.ArrowInvalid:
        cells, long = _read_ragged(body, width, dialect)
        is_regular = False

    lines: Any = range(start, start + len(cells) + 1)
    if has_quotes:
        texts = pa.chunked_array(cells_of(cells.columns), TEXT)
        is_tall = any(may_hold(part, "\r\n") for part in texts.chunks)
        if is_tall or not is_regular:
            _refuse_stray_quote(text, begin, dialect)
        if is_tall:
            breaks = np.asarray(compute.count_substring(texts, "\n")).reshape(width, -1)
            lines = start + np.append(0, np.cumsum(1 + breaks.sum(axis=0)))
    if long:
        raise ValueError(
            f"line {lines[-1]} has {long} cells where the table has {width}; quote any cell that "
            f"holds the separator, or drop the line with --skip-lines {lines[-1]}"
        )
    empty = _empty_rows(cells)
    if not empty.any():
        return cells, lines[:-1]
    lines = np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines
    return only_rows(cells, ~empty), lines[:-1][~empty]


def _read(
    body: pa.Buffer, width: int, dialect: Dialect, has_quotes: bool, on_ragged: Any = None
) -> pa.Table:
    names = [str(column) for column in range(width)]
    least, most = _BLOCK_BYTES
    # Only one thread can number the ragged rows, and only one block is sure to hold any row.
    size = len(body) + 1 if on_ragged else 10 * width * _BLOCK_ROWS
    return csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(
            column_names=names, block_size=min(max(size, least), most), use_threads=not on_ragged
        ),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.escape or False,
            newlines_in_values=has_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
    )


def _read_ragged(body: pa.Buffer, width: int, dialect: Dialect) -> tuple[pa.Table, int | None]:
    """The rows, with short ones filled up. A long one ends them, and its cells are counted."""
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    if not len(body):
        raise ValueError("the file has no data rows")
    cells = _read(body, width, dialect, True, set_aside)
    long = next((row for row in ragged if row.actual_columns > width), None)
    count = long.number - 1 if long else len(cells) + len(ragged)
    is_short = np.zeros(count, bool)
    short = [row for row in ragged if row.number <= count]
    is_short[[row.number - 1 for row in short]] = True
    cells = cells.slice(0, count - len(short))
    if short:
        text = "\n".join(
            row.text + dialect.separator * (width - row.actual_columns) for row in short
        )
        # A quote that is never closed takes in the new separators too, and is reported later.
        filled = _read(pa.py_buffer(text.encode()), width, dialect, True, lambda _: "skip")
        order = np.where(is_short, len(cells) + np.cumsum(is_short), np.cumsum(~is_short)) - 1
        cells = pa.concat_tables([cells, filled])
        if is_short[: count - len(short)].any():
            cells = cells.take(order[order < len(cells)])
    return cells, long.actual_columns if long else None


def _empty_rows(cells: pa.Table) -> Any:
    empty = np.ones(len(cells), bool)
    for column in cells.itercolumns():
        empty &= np.asarray(compute.less(column, "!"))  # nothing, or white space comes first
        if not empty.any():
            break
        empty[empty] = np.asarray(compute.equal(trimmed(column.filter(empty)), ""))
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


def _outside_quotes(text: str, dialect: Dialect, change: Callable[[str, str], str]) -> str:
    """Change the text but for its quoted cells. It holds no NUL, which stands in for those."""
    if dialect.quote not in text:
        return change(text, dialect.separator)
    parts = re.split(f"({_quoted_cell(dialect)})", text)
    parts[::2] = change("\0".join(parts[::2]), dialect.separator).split("\0")
    return "".join(parts)


def _quoted_cell(dialect: Dialect) -> str:
    separator, quote, escape = map(re.escape, (dialect.separator, dialect.quote, dialect.escape))
    plain, special = f"[^{quote}{escape}]*+", quote * 2 + f"|{escape}." * bool(escape)
    return rf"{quote}(?<![^\s{separator}]{quote}){plain}(?:(?:{special}){plain})*+{quote}"


def stray_quote(text: str, begin: int, dialect: Dialect) -> int | None:
    """The line of the first quote that opens a cell and would swallow rows up to the next one."""
    separator, quote = re.escape(dialect.separator), dialect.quote
    inside = rf"[^{separator}\r\n]"
    kinds = [
        rf"{_quoted_cell(dialect)}(?= *(?!{inside}))",
        rf"(?<={inside})(?<!{separator} ){quote}",  # within a cell, as in 5" pipe
        *([] if dialect.separator == "\t" else [rf"{quote}[^{quote}\r\n]*+{quote}"]),
    ]
    sound = re.compile(f"[^{quote}]*+(?:(?:{'|'.join(kinds)})[^{quote}]*+)*+")
    end = next(sound.finditer(text, begin)).end()
    return None if end == len(text) else len(LINE.findall(text, 0, end + 1))


def _refuse_stray_quote(text: str, begin: int, dialect: Dialect) -> None:
    if line := stray_quote(text, begin, dialect):
        raise ValueError(
            f"the quote opened on line {line} is not closed at the end of a cell; correct it, or "
            f"drop the line with --skip-lines {line}"
        )
