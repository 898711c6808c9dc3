"""Finding the rows of a spreadsheet that are no observations: totals and footnotes."""

import re

import numpy as np
from numpy.typing import NDArray
from pyarrow import compute

from densepeak.files.kinds import why_not_numbers
from densepeak.files.notation import is_amount, is_word
from densepeak.files.spelling import Column, is_stored_as_numbers, spelled
from densepeak.files.table import Table

_TOTAL = re.compile(r"(?i)(grand )?totals?:?")
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|(sum|mean|average|median|std\.? ?dev\.?):?")
_EDGE_ROWS = 8  # how far from the end totals and footnotes reach
_TITLE_COLUMNS = 4  # how far from the left a total's word stands
_MIN_TERMS = 10  # fewer rows add up to another by chance
_ROUNDING = 1e-3  # a sheet adds its numbers before it rounds them for the file


def worded_remarks(table: Table) -> list[int]:
    """The rows, counted from 0, that a word marks as totals, and lone texts below the table."""
    titles, count = _title_columns(table), len(table.cells)
    if count < 3 or not titles:
        return []

    def is_total(row: int, pattern: re.Pattern[str]) -> bool:
        """Whether the row's first text is such a word, and is not a category that recurs."""
        for column in titles:
            if (word := _cell(column, row)).strip():
                if not pattern.fullmatch(word.strip()):
                    return False
                return bool(compute.sum(compute.equal(spelled(column), word)).as_py() == 1)
        return False

    def is_lone_text(row: int) -> bool:
        cells = (_cell(column, row).strip() for column in table.columns.values())
        first = next(cells)
        return len(table.names) > 1 and is_word(first) and not is_amount(first) and not any(cells)

    end = count
    for row in range(count - 1, max(1, count - 1 - _EDGE_ROWS), -1):
        if is_total(row, _SUMMARY):
            end = row
        elif not is_lone_text(row):
            break
        elif not why_not_numbers(table.without(range(row, count)), table.names[0]):
            end = row  # among names, it would be a row with gaps
    return [0] * is_total(0, _TOTAL) + list(range(end, count))


def _title_columns(table: Table) -> list[Column]:
    columns = (table.columns[name] for name in table.names[:_TITLE_COLUMNS])
    return [column for column in columns if not is_stored_as_numbers(column)]


def _cell(column: Column, row: int) -> str:
    return str(spelled(column.slice(row, 1))[0].as_py())


def subtotals(table: Table, X: NDArray[np.float64]) -> list[int]:
    """The rows such as "East Total" that add up those since the last one. One ends the table."""
    worded = np.zeros(len(X), dtype=bool)
    for column in _title_columns(table):
        if "total" in _cell(column, len(X) - 1).lower():
            worded |= np.asarray(
                compute.match_substring(spelled(column), "total", ignore_case=True)
            )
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
        sums = terms.sum(axis=0)
        if np.isnan(sums).any():
            sums = np.nansum(terms, axis=0)
        return bool(np.allclose(row, sums, rtol=_ROUNDING, atol=0))
