"""Cutting the body of a text table into cells, with pandas."""

import io
import re
from collections.abc import Collection
from itertools import islice
from typing import Any

import pandas as pd

from densepeak.files.memory import require_memory
from densepeak.files.notation import MISSING
from densepeak.files.numbers import sample_step, why_not_numbers

WHITESPACE = " "  # as a separator: any run of spaces and tabs
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# Earlier releases round correctly only on request.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACTLY = {} if _IS_EXACT else {"float_precision": "round_trip"}


def blank_lines(text: str, numbers: Collection[int]) -> str:
    """The text with these lines emptied, so that the others keep their numbers."""
    if not numbers:
        return text
    lines, unwanted = LINE.findall(text), set(numbers)
    return "".join("\r\n" if n in unwanted else line for n, line in enumerate(lines, 1))


def from_line(text: str, start: int) -> str:
    return text[sum(len(line[0]) for line in islice(LINE.finditer(text), start - 1)) :]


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
    body: str, start: int, width: int, separator: str
) -> tuple[pd.DataFrame, list[str]] | None:
    """The fast way, for a table with one full row on each line and nothing odd among its numbers.

    Returns the cells, with the columns of numbers already float64, and the lines themselves, which
    keep the spelling. Returns None for any other table, which `parse_cells` reads or explains.
    """
    require_memory(3 * len(body), "reading this table")
    body = (body.replace("\r\n", "\n") if "\r" in body else body).rstrip("\n")
    lines = body.split("\n")
    try:
        sample = parse_cells("\n".join(lines[:: sample_step(len(lines))]), 1, width, separator)
        numeric = [column for column in sample if why_not_numbers(sample[column]) is None]
        cells = _read_csv(
            body,
            width,
            separator,
            dtype=dict.fromkeys(sample, object) | dict.fromkeys(numeric, "float64"),
            na_values=dict.fromkeys(numeric, MISSING),
            keep_default_na=False,
            **_EXACTLY,
        )
    except ValueError:
        return None
    if len(cells) != len(lines) or "\r" in body or not numeric:
        return None
    last = cells[width - 1]
    gaps = last.isna() if width - 1 in numeric else last.isna() | (last == "")
    if gaps.any():  # an empty cell, or the end of a short row
        is_even = '"' not in body and body.count(separator) == (width - 1) * len(lines)
        if gaps.all() or not is_even:
            return None
    unnumbered = cells[numeric].isna().all(axis=1).to_numpy().nonzero()[0]
    if any(not lines[row].strip(f'{separator}" \t') for row in unnumbered):
        return None
    return cells.set_axis(pd.RangeIndex(start, start + len(cells))), lines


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
