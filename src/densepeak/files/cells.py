"""Cutting the body of a text table into cells, with pandas."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from densepeak.files.layout import Row
from densepeak.files.memory import require_memory
from densepeak.files.notation import MISSING
from densepeak.files.numbers import NOT_NUMBERS, filled, sample_step, why_not_spelled

WHITESPACE = " "  # as a separator: any run of spaces and tabs
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SAMPLE_CELLS = 50_000
# Earlier releases round correctly only on request.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY = {} if _IS_EXACT else {"float_precision": "round_trip"}


def blank_lines(text: str, numbers: Collection[int]) -> str:
    """The text with these lines emptied, so that the others keep their numbers."""
    if not numbers:
        return text
    unwanted = set(numbers)
    lines = [line[0] for line in islice(LINE.finditer(text), min(max(unwanted), len(text)))]
    top = ("\r\n" if n in unwanted else line for n, line in enumerate(lines, 1))
    return "".join(top) + text[sum(map(len, lines)) :]


def from_line(text: str, start: int) -> str:
    return text[sum(len(line[0]) for line in islice(LINE.finditer(text), start - 1)) :]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty, for a look at a few of them."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    csv.field_size_limit(2**31 - 1)  # the default refuses a cell that holds a long document
    number = 1
    for cells in reader:
        if any(trimmed := list(map(str.strip, cells))):
            yield Row(number, trimmed)
        number = reader.line_num + 1


def parse_cells(body: str, start: int, width: int, separator: str, **dialect: Any) -> pd.DataFrame:
    """The non-empty rows as text, indexed by line. The body begins at line `start`."""
    line_ends = body.count("\n")
    require_memory(3 * len(body) + 16 * width * line_ends, "reading this table")
    try:
        cells = _read_csv(body, width, separator, dtype=object, na_filter=False, **dialect)
    except pd.errors.ParserError as error:
        raise ValueError(_explain(str(error), start)) from None
    cells.index = _line_numbers(cells, start, line_ends)
    return _without_empty_rows(cells)


def parse_regular(
    body: str,
    start: int,
    width: int,
    separator: str,
    verbatim: Collection[int],
    decimal: str | None,
) -> tuple[pd.DataFrame, list[str]] | None:
    """The fast way, for a table with one full row on each line and nothing odd among its numbers.

    Returns the cells, with the columns of numbers already float64 unless they are `verbatim`, and
    the lines themselves, which keep the spelling. Returns None for any other table, which
    `parse_cells` reads or explains.
    """
    require_memory(3 * len(body), "reading this table")
    body = body.replace("\r\n", "\n") if "\r" in body else body
    body = body.rstrip("\n")
    lines = body.split("\n")
    if "\r" in body:
        return None
    step = max(sample_step(len(lines)), min(len(lines) // 20, len(lines) * width // _SAMPLE_CELLS))
    sample = [row.cells for row in split_rows(lines[::step], separator) if len(row.cells) == width]
    columns = [filled(cells) for cells in zip(*sample, strict=True)]
    kinds = [why_not_spelled(cells) for cells in columns]
    numeric = [i for i, kind in enumerate(kinds) if not kind and i not in verbatim]
    decimal = decimal or _evident_decimal([columns[i] for i in numeric], separator)
    if not numeric or not decimal or decimal == separator:
        return None
    # pandas reads text several times faster if it finds the type itself, in one piece.
    types = {i: str for i, kind in enumerate(kinds) if kind != NOT_NUMBERS}
    try:
        cells = _read_csv(
            body,
            width,
            separator,
            decimal=decimal,
            dtype=types | dict.fromkeys(numeric, np.dtype(np.float64)),
            low_memory=len(types) == width,
            na_values=dict.fromkeys(numeric, MISSING),
            keep_default_na=False,
            **_EXACTLY,
        )
    except ValueError:
        return None
    if len(cells) != len(lines):
        return None
    last = cells[width - 1]
    gaps = last.isna() if width - 1 in numeric else last.isna() | (last == "")
    if gaps.any():  # an empty cell, or the end of a short row
        is_even = '"' not in body and body.count(separator) == (width - 1) * len(lines)
        if gaps.all() or not is_even or separator == WHITESPACE:
            return None
    unnumbered = np.flatnonzero(cells[numeric[0]].isna())
    if any(not lines[row].strip(f'{separator}" \t') for row in unnumbered):
        return None
    return cells.set_axis(pd.RangeIndex(start, start + len(cells))), lines


def _evident_decimal(columns: list[list[str]], separator: str) -> str | None:
    """The decimal mark, unless these cells leave it open. A cell with the other mark then fails."""
    text = "\n".join(map("\n".join, columns))
    if separator != ";" and "," not in text:
        return "."
    found = re.search(r"(?m)(?:^-?0|\d(?![.,]\d{3}$))([.,])\d+$", text)
    return found[1] if found else None


def _read_csv(body: str, width: int, separator: str, **settings: Any) -> pd.DataFrame:
    # A first row of the right width makes pandas refuse every longer one.
    ruler = separator.join("0" * width) + "\n"
    return pd.read_csv(
        io.BytesIO((ruler + body).encode()),
        sep=r"\s+" if separator == WHITESPACE else separator,
        header=None,
        skip_blank_lines=False,
        **settings,
    ).iloc[1:]


def _explain(message: str, start: int) -> str:
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        width, line, seen = map(int, found.groups())
        line += start - 2
        return (
            f"line {line} has {seen} cells where the table has {width}; quote any cell that "
            f"holds the separator, or drop the line with --skip-lines {line}"
        )
    if found := re.search(r"EOF inside string starting at row (\d+)", message):
        return f"the quote opened on line {int(found[1]) + start - 1} is never closed"
    return f"the file is not a readable table: {message}"


def _line_numbers(cells: pd.DataFrame, start: int, line_ends: int) -> pd.Index:
    numbers = pd.RangeIndex(start, start + len(cells))
    if line_ends <= len(cells):
        return numbers
    breaks = sum(cells[column].str.count("\n") for column in cells)  # inside quoted cells
    return numbers + pd.Series(breaks).cumsum().shift(fill_value=0).to_numpy()


def _without_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    empty = cells
    for column in cells:
        values = empty[column].tolist()
        if all(map(str.strip, values)):
            return cells
        empty = empty[[not value.strip() for value in values]]
    return cells.drop(empty.index)
