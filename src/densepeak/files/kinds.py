"""Whether a column holds numbers, by a sample of its cells."""

from collections.abc import Sequence
from itertools import islice

from pyarrow import compute, types

from densepeak.files.notation import CODE_DIGITS, SHEET_ERRORS, YES_OR_NO, is_amount
from densepeak.files.spelling import is_stored_as_numbers
from densepeak.files.table import Table

BINARY = "yes or no"


def why_not_numbers(table: Table, name: str) -> str | None:
    """Why a column is not one of measurements, or None if at least half its cells say it is."""
    column = table.columns[name]
    if not is_stored_as_numbers(column):
        return None if name in table.plain else _why_not_spelled(table.sample(name))
    if column.null_count == len(column):
        return "empty"
    if types.is_integer(column.type):
        ends = compute.min_max(column).as_py().values()
        if max(map(abs, ends)) >= 10 ** (CODE_DIGITS - 1):
            return _why_not_spelled(table.sample(name))
    return None


def _why_not_spelled(cells: Sequence[str]) -> str | None:
    if not cells:
        return "empty"
    values = [cell for cell in cells if cell not in SHEET_ERRORS]
    needed = max(1, (len(values) + 1) // 2)
    if len(list(islice(filter(is_amount, values), needed))) < needed:
        return BINARY if all(cell.lower() in YES_OR_NO for cell in cells) else "not numbers"
    unsigned = (cell.removeprefix("-") for cell in cells)  # a hash may be negative
    if 2 * sum(len(cell) >= CODE_DIGITS and cell.isdecimal() for cell in unsigned) >= len(cells):
        return "long codes"
    if any(not cell.isdecimal() and is_amount(cell) for cell in cells):
        return None
    has_zeros = any(len(cell) > 1 and cell[0] == "0" for cell in cells)
    return "codes with leading zeros" if has_zeros else None
