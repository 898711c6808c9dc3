"""Finding the rows of a spreadsheet that are no observations: totals and footnotes."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from densepeak.files.notation import is_amount, is_word
from densepeak.files.numbers import is_stored_as_numbers, spelled, why_not_numbers

_TOTAL = re.compile(r"(?i)(grand )?totals?:?")
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|(sum|mean|average|median|std\.? ?dev\.?):?")
_EDGE_ROWS = 8  # how far from the end totals and footnotes reach
_TITLE_COLUMNS = 4  # how far from the left a total's word stands
_MIN_TERMS = 10  # fewer rows add up to another by chance
_ROUNDING = 1e-3  # a sheet adds its numbers before it rounds them for the file


def worded_remarks(cells: pd.DataFrame) -> list[int]:
    """The rows, counted from 0, that a word marks as totals, and lone texts below the table."""
    titles = _title_columns(cells)
    if len(cells) < 3 or not titles:
        return []

    def is_total(row: int, pattern: re.Pattern[str]) -> bool:
        """Whether the row's first text is such a word, and is not a category that recurs."""
        for column in titles:
            (word,) = spelled(column.iloc[[row]])
            if word.strip():
                return bool(pattern.fullmatch(word.strip())) and spelled(column).count(word) == 1
        return False

    def is_lone_text(row: int) -> bool:
        first, *others = map(str.strip, spelled(cells.iloc[row]))
        return bool(others) and not any(others) and is_word(first) and not is_amount(first)

    end = len(cells)
    for row in range(len(cells) - 1, max(1, len(cells) - 1 - _EDGE_ROWS), -1):
        if is_total(row, _SUMMARY):
            end = row
        elif not is_lone_text(row):
            break
        elif not why_not_numbers(cells.iloc[:row, 0]):  # among names it is a row with gaps
            end = row
    return [0] * is_total(0, _TOTAL) + list(range(end, len(cells)))


def _title_columns(cells: pd.DataFrame) -> list[pd.Series]:
    columns = cells.iloc[:, :_TITLE_COLUMNS].items()
    return [column for _, column in columns if not is_stored_as_numbers(column)]


def subtotals(cells: pd.DataFrame, X: NDArray[np.float64]) -> list[int]:
    """The rows such as "East Total" that add up those since the last one. One ends the table."""
    worded = np.zeros(len(cells), dtype=bool)
    for column in _title_columns(cells):
        if "total" in spelled(column.iloc[-1:])[0].lower():
            worded |= ["total" in cell.lower() for cell in spelled(column)]
    found: list[int] = []
    for row in np.flatnonzero(worded).tolist():
        start = found[-1] + 1 if found else 0
        if row > start and _is_sum(X[row], X[start:row]):
            found.append(row)
    return found


def bare_total(X: NDArray[np.float64]) -> list[int]:
    """The first or last row if it is the sum of the others, whatever stands beside it."""
    if len(X) <= _MIN_TERMS:
        return []
    ends = {len(X) - 1: X[:-1], 0: X[1:]}
    return [
        row
        for row, others in ends.items()
        if _is_sum(X[row, :1], others[:, :1])  # settles most tables from one column
        and _is_sum(X[row], others)
        and (np.abs(X[row]) > 2 * np.fmax.reduce(np.abs(others))).any()
    ]


def _is_sum(row: NDArray[np.float64], terms: NDArray[np.float64]) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.allclose(row, np.nansum(terms, axis=0), rtol=_ROUNDING, atol=0))
