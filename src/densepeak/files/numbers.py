"""Turning a table's columns into numbers, and saying exactly where that fails."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from densepeak.files.notation import (
    GROUP_SPACES,
    MINUS,
    MISSING,
    is_amount,
    is_number,
    number_pattern,
    other_mark,
)
from densepeak.files.table import Table

_SAMPLE_CELLS = 300
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234
_MARK_NAMES = {".": "point", ",": "comma"}


def is_stored_as_numbers(column: pd.Series) -> bool:
    return bool(pd.api.types.is_any_real_numeric_dtype(column.dtype))


def spelled(column: pd.Series) -> list[str]:
    """The column's cells as text; those that hold nothing are empty."""
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string":
        return list(column.to_numpy())
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:  # 1.1, not 1.100000023841858
        values = column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan)
    else:
        values = column.tolist()
    cells = list(map(str, values))
    for row in np.flatnonzero(column.isna()):
        cells[row] = ""
    return cells


def sample_step(rows: int) -> int:
    """Every this many rows, one is looked at to tell what a column holds."""
    return max(1, rows // _SAMPLE_CELLS)


def why_not_numbers(column: pd.Series) -> str | None:
    """Why a column is not one of measurements, or None if at least half its cells say it is."""
    if is_stored_as_numbers(column):
        return None if column.notna().any() else "empty"
    step = sample_step(len(column))
    filled = _filled(column.iloc[::step])
    if step > 1 and len(filled) < 20:
        filled = _filled(column)[:_SAMPLE_CELLS]
    if not filled:
        return "empty"
    needed = (len(filled) + 1) // 2
    if len(list(islice(filter(is_amount, filled), needed))) < needed:
        return "not numbers"
    if all(map(str.isdecimal, filled)) and any(len(c) > 1 and c[0] == "0" for c in filled):
        return "codes with leading zeros"
    return None


def _filled(column: pd.Series) -> list[str]:
    return [cell for cell in map(str.strip, spelled(column)) if cell not in MISSING]


def to_numbers(table: Table, names: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    """These columns as correctly rounded float64, with NaN for missing cells."""
    numbers = {}
    texts = {}
    for name in names:
        column = table.cells[name]
        if is_stored_as_numbers(column) or pd.api.types.is_bool_dtype(column.dtype):
            numbers[name] = column.astype("float64").to_numpy()
        else:
            texts[name] = spelled(column)
    joined = {name: "\n".join(cells) for name, cells in texts.items()}
    decimal = table.decimal or _find_decimal(table, texts, joined)
    for name, cells in texts.items():
        quick = _parse_plain(cells, joined[name], decimal)
        numbers[name] = _parse_each(table, name, cells, decimal) if quick is None else quick
    return {name: numbers[name] for name in names}


def _find_decimal(table: Table, texts: Mapping[str, list[str]], joined: Mapping[str, str]) -> str:
    """The table's decimal mark. One like that of 1,234 counts only if other cells settle it."""
    if table.separator != ";" and not any("," in text for text in joined.values()):
        return "."

    def first(pattern: str, mark: str, unclear: bool = False) -> tuple[str, str] | None:
        """The first cell with `mark` that fits the pattern: its text and its place."""
        for name, text in joined.items():
            if mark in text:
                for found in re.finditer(rf"(?m)^ *(?=.*{re.escape(mark)})({pattern}) *$", text):
                    if bool(_EITHER_WAY.fullmatch(found[1])) == unclear:
                        row = min(text.count("\n", 0, found.start()), len(texts[name]) - 1)
                        return found[1], f"{table.place(row)}, column {name!r}"
        return None

    shown = {mark: first(number_pattern(mark), mark) for mark in ".,"}
    grouped = {mark: first(number_pattern(mark), other_mark(mark)) for mark in ".,"}
    point, comma = (shown[mark] or grouped[mark] for mark in ".,")
    if point and comma:
        raise ValueError(
            f"the table mixes decimal points ({point[0]} at {point[1]}) with decimal commas "
            f"({comma[0]} at {comma[1]}); use one of them throughout"
        )
    decimal = "," if comma else "."
    doubtful = [] if grouped[decimal] else [other_mark(decimal)]
    if not point and not comma:
        doubtful.append(decimal)
    for mark in doubtful:
        if found := first(_EITHER_WAY.pattern, mark, unclear=True):
            raise ValueError(
                f"{found[1]}: the {_MARK_NAMES[mark]} in {found[0]} could mark decimals or "
                "thousands; give --decimal point or --decimal comma"
            )
    return decimal


def _parse_plain(cells: list[str], joined: str, decimal: str) -> NDArray[np.float64] | None:
    """All cells at once, if each is a bare number or missing."""
    if "_" in joined or other_mark(decimal) in joined:  # Python would read 1_000
        return None
    if decimal == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        try:
            return np.array(["nan" if c in MISSING else c for c in cells], dtype=np.float64)
        except ValueError:
            return None


def _parse_each(table: Table, name: str, cells: list[str], decimal: str) -> NDArray[np.float64]:
    pattern = re.compile(number_pattern(decimal))
    dropped = dict.fromkeys(other_mark(decimal) + GROUP_SPACES, "")
    plain = str.maketrans({**dropped, decimal: ".", MINUS: "-"})
    numbers = np.full(len(cells), np.nan)
    for row, cell in enumerate(map(str.strip, cells)):
        if pattern.fullmatch(cell):
            numbers[row] = float(cell.translate(plain))
        elif cell not in MISSING:
            mark = f" with a decimal {_MARK_NAMES[decimal]}" if is_number(cell) else ""
            raise ValueError(
                f"{table.place(row)}, column {name!r}: {cell[:60]!r} is not a plain number{mark}; "
                "correct or empty the cell, or leave the column out with --exclude"
            )
    return numbers
