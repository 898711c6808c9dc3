"""Finding the header and the first data row among the top rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from densepeak.files.names import listing
from densepeak.files.notation import MISSING, is_amount, is_number, is_word

SAMPLE_ROWS = 200
SAMPLE_COLUMNS = 500


class Row(NamedTuple):
    """A row that is not empty: its number in the file, and its cells as trimmed text."""

    number: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is filled."""
        places = range(len(self.cells), 0, -1)
        return next((place for place in places if self.cells[place - 1]), 0)

    def at(self, columns: Sequence[int]) -> list[str]:
        return [self.cells[column] if column < len(self.cells) else "" for column in columns]


class Layout(NamedTuple):
    header: Row | None
    start: int  # the number of the first data row
    notes: tuple[str, ...]


def find_layout(rows: Sequence[Row], header: bool | None, unit: str) -> Layout:
    """Tell titles, header and data apart by where the columns of numbers begin.

    `header` is the caller's word on whether there is one. A top row that could be either
    names or data is an error without it.
    """
    if not rows:
        raise ValueError("the file is empty")
    numeric = _numeric_columns(rows)
    if not numeric:
        first = 0 if header is False else 1
        return Layout(rows[0] if first else None, _start(rows, first), ())

    body = next(
        (
            i
            for i, row in enumerate(rows)
            if 2 * sum(map(is_amount, row.at(numeric))) > len(numeric)
        ),
        len(rows) - 1,
    )
    width = Counter(len(row.cells) for row in rows[body:]).most_common(1)[0][0]
    names = None if header is False else _names_above(rows[:body], numeric, width, unit)
    if names is None and header is None:
        numbered = (i for i in range(body) if not _is_title(rows[i], numeric, width))
        body = next((i for i in numbered if any(map(is_number, rows[i].at(numeric)))), body)
        header = _holds_names(rows[body], rows[body + 1 :], numeric, unit)
    if names is None and header:
        names = rows[body]
    if names is not None:
        first = rows.index(names)
    else:
        first = next(
            i for i, row in enumerate(rows) if i == body or not _is_title(row, numeric, width)
        )
    titles = [row.number for row in rows[:first]]
    notes = (f"skipped above the table: {unit} {listing(titles)}",) if titles else ()
    return Layout(names, _start(rows, first + (names is not None)), notes)


def _start(rows: Sequence[Row], place: int) -> int:
    """The number of the row at `place`; a header above it may take several lines."""
    if place == len(rows):
        raise ValueError("the file has no data rows")
    return rows[place].number


def _numeric_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that hold mostly numbers in the rows that hold any."""
    rows = [row for row in rows if any(map(is_amount, row.cells))]
    is_wide = any(len(row.cells) > SAMPLE_COLUMNS // 4 for row in rows)
    rows = rows[len(rows) // 4 :][-5 if is_wide else -20 :]
    numbers: Counter[int] = Counter()
    words: Counter[int] = Counter()
    for row in rows:
        for column, cell in enumerate(row.cells[:SAMPLE_COLUMNS]):
            if cell not in MISSING:
                (numbers if is_amount(cell) else words)[column] += 1
    return sorted(column for column, count in numbers.items() if count >= words[column])


def _is_title(row: Row, numeric: Sequence[int], width: int) -> bool:
    cells = row.at(numeric)
    lone = row.width == 1 < width and is_word(row.cells[0])
    return (
        lone or row.width > width or (any(map(is_word, cells)) and not any(map(is_number, cells)))
    )


def _names_above(rows: Sequence[Row], numeric: Sequence[int], width: int, unit: str) -> Row | None:
    """The header among the rows above the first full row of numbers."""

    def count(row: Row) -> int:
        return len({cell for cell in row.cells if cell})

    candidates = [
        row
        for row in rows
        if any(map(is_word, row.at(numeric)))
        and 2 * row.width >= width
        and row.width >= min(2, width)
    ]
    # A row that also has numbers may be data with stray words, which must not be lost.
    candidates = [row for row in candidates if not any(map(is_number, row.at(numeric)))]
    if not candidates:
        return None
    names = candidates[-1]
    if len(candidates) > 1:
        above = candidates[-2]
        if (
            above.number + 1 == names.number
            and count(above) >= count(names)
            and above.width <= width
        ):
            raise ValueError(
                f"{unit}s {above.number} ({listing(above.cells, 4)}) and {names.number} "
                f"({listing(names.cells, 4)}) could both be the header; drop the one that is "
                f"not, for example with --skip-lines {names.number}"
            )
    return names


def _holds_names(row: Row, below: Sequence[Row], numeric: Sequence[int], unit: str) -> bool:
    """Whether a top row that looks like numbers is a header, as 0,1,2 and 2019,2020 often are."""
    cells, rest = row.at(numeric), [other.at(numeric) for other in below[:20]]
    words = sum(map(is_word, cells))
    if rest and words == len(cells) > 1 and not any(map(is_word, rest[0])):
        return True  # such as 5 mg, 10 mg
    is_unclear = words > 0 and not all(map(is_amount, cells))

    values = _values(cells)
    if rest and values and len(values) == sum(map(is_number, cells)):
        lower = [value for other in rest for value in _values(other)]
        counts = values == list(range(len(values)))
        has_corner = is_unclear or (numeric[0] == 0 and not cells[0])
        is_titled = numeric[0] > 0 and is_word(row.cells[0])
        stands_out = (
            len(rest) >= 5
            and all(cell.isdecimal() for cell in cells if is_number(cell))
            and not any(cell.isdecimal() for other in rest for cell in other)
        )
        if _are_years(values) and not any(1900 <= value <= 2100 for value in lower):
            if is_titled or len(values) > 1:
                return True
        elif counts and (has_corner or (stands_out and len(values) > 1)):
            return True
        elif counts and stands_out:  # pandas names a lone column 0
            is_unclear = lower != sorted(lower)
        if is_titled and len(rest) >= 5 and len(values) > 1:
            is_unclear |= stands_out or min(values) > 2 * max(lower, default=0) > 0
        if len(values) > 2 and _rises(cells):
            is_alone = not all(map(_rises, rest[:3]))
            is_unclear |= stands_out or (
                is_alone and (counts or len(values) >= 8 or _are_years(values))
            )
    if is_unclear:
        raise ValueError(
            f"{unit} {row.number} ({listing(row.cells, 6)}) could be a header or data; "
            "say which with --header or --no-header"
        )
    return False


def _values(cells: Sequence[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"\d+([.,]\d+)?", cell)]


def _rises(cells: Sequence[str]) -> bool:
    """Whether the cells' numbers rise from left to right, as years or wavelengths do."""
    values = _values(cells)
    return len(values) == sum(map(is_number, cells)) and all(a < b for a, b in pairwise(values))


def _are_years(values: Sequence[float]) -> bool:
    are_distinct = len(set(values)) == len(values)
    return are_distinct and all(1900 <= value <= 2100 and value.is_integer() for value in values)
