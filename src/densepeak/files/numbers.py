"""Turning a table's columns into numbers, and saying exactly where that fails."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from densepeak.files.notation import (
    GROUP_SPACES,
    MINUS,
    MISSING,
    SHEET_ERRORS,
    SYMBOL,
    YES_OR_NO,
    is_amount,
    is_number,
    number_pattern,
    other_mark,
)
from densepeak.files.table import Table

_SAMPLE_CELLS = 300
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234
_MARK_NAMES = {".": "point", ",": "comma"}
_SYMBOL = re.compile(SYMBOL)
_CODE_DIGITS = 16  # a float64 does not hold every whole number this long
BINARY, NOT_NUMBERS = "yes or no", "not numbers"


def is_stored_as_numbers(column: pd.Series) -> bool:
    dtype = column.dtype
    return dtype.kind in "iuf" or bool(pd.api.types.is_any_real_numeric_dtype(dtype))


def spelled(column: pd.Series) -> list[str]:
    """The column's cells as text; those that hold nothing are empty."""
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string":
        return column.tolist()  # type: ignore[no-any-return]
    if column.dtype == np.int64 and len(column) > _SAMPLE_CELLS:  # labels have few values
        codes, distinct = pd.factorize(column.to_numpy())
        return np.array(list(map(str, distinct.tolist())), dtype=object)[codes].tolist()  # type: ignore[no-any-return]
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
    if not is_stored_as_numbers(column):
        return why_not_spelled(sample_of(column))
    if pd.isna(column.array).all():
        return "empty"
    is_long = column.dtype.kind in "iu" and column.min() >= 10 ** (_CODE_DIGITS - 1)
    return "long codes" if is_long else None


def sample_of(column: pd.Series) -> list[str]:
    """Some filled cells from all over the column, as trimmed text."""
    step = sample_step(len(column))
    found = filled(spelled(column.iloc[::step] if step > 1 else column))
    return filled(spelled(column))[:_SAMPLE_CELLS] if step > 1 and len(found) < 20 else found


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell not in MISSING]


def why_not_spelled(cells: Sequence[str]) -> str | None:
    """`why_not_numbers` for cells that are filled and trimmed."""
    if not cells:
        return "empty"
    if not _are_amounts([cell for cell in cells if cell not in SHEET_ERRORS]):
        return BINARY if all(cell.lower() in YES_OR_NO for cell in cells) else NOT_NUMBERS
    if any(not cell.isdecimal() and is_amount(cell) for cell in cells):
        return None
    if any(len(cell) > 1 and cell[0] == "0" for cell in cells):
        return "codes with leading zeros"
    return "long codes" if min(map(len, cells)) >= _CODE_DIGITS else None


def _are_amounts(cells: list[str]) -> bool:
    needed = max(1, (len(cells) + 1) // 2)
    if cells and "_" not in "".join(cells):
        with suppress(ValueError):  # the usual case, at a tenth of the cost
            return bool(list(map(float, cells[:needed])))
    return len(list(islice(filter(is_amount, cells), needed))) == needed


def to_numbers(
    table: Table, names: Sequence[str], symbols: bool = True
) -> dict[str, NDArray[np.float64]]:
    """These columns as correctly rounded float64, with NaN for missing cells.

    With `symbols`, a column may also hold one currency, percentages, or yes and no.
    """
    numbers = {}
    texts = {}
    for name in names:
        column = table.columns[name]
        if is_stored_as_numbers(column) or pd.api.types.is_bool_dtype(column.dtype):
            numbers[name] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            texts[name] = spelled(column)
    joined = {name: "\n".join(cells) for name, cells in texts.items()}
    units = {}
    for name, cells in texts.items():
        if symbols and (plain := _without_symbols(cells, joined[name])):
            texts[name], units[name] = plain
            joined[name] = "\n".join(texts[name])
    decimal = table.decimal or _find_decimal(table, texts, joined, "$" in units.values())
    for name, cells in texts.items():
        quick = _parse_plain(cells, joined[name], decimal)
        values = _parse_each(table, name, cells, decimal) if quick is None else quick
        numbers[name] = values / 100 if units.get(name) == "%" else values
    return {name: numbers[name] for name in names}


def _without_symbols(cells: list[str], joined: str) -> tuple[list[str], str] | None:
    """The cells as bare numbers, and the one symbol that they had; None if there is no such."""
    if not joined.encode().translate(None, b"0123456789.,+-eE \n"):
        return None
    cells = list(map(str.strip, cells))
    if all(cell in MISSING or cell.lower() in YES_OR_NO for cell in cells):
        return [YES_OR_NO.get(cell.lower(), cell) for cell in cells], ""
    symbols = set(_SYMBOL.findall(joined))
    if len(symbols) > 1 or not (symbols or "(" in joined):
        return None
    symbol = symbols.pop() if symbols else ""
    if symbol == "%" and not all(cell.endswith("%") or cell == "0" for cell in filled(cells)):
        return None  # 0.5 beside 50% could mean either

    def bare(cell: str) -> str:
        """Accountants write (5) for -5, and $ - for 0."""
        rest = "".join(map(str.strip, cell.split(symbol))) if symbol else cell
        if rest.startswith("(") and rest.endswith(")"):
            rest = "-" + rest[1:-1].strip()
        return rest if is_number(rest) else "0" if rest == "-" != cell else cell

    return list(map(bare, cells)), symbol


def _find_decimal(
    table: Table, texts: Mapping[str, list[str]], joined: Mapping[str, str], has_dollars: bool
) -> str:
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
    if table.separator == "," and (point or (has_dollars and not comma)):
        return "."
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
            line = table.cells.index[row]
            raise ValueError(
                f"{table.place(row)}, column {name!r}: {cell[:60]!r} is not a plain number{mark}; "
                "correct or empty the cell, or leave the column out with --exclude"
                + (f" or the line with --skip-lines {line}" if table.unit == "line" else "")
            )
    return numbers
