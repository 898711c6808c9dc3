"""Reading and writing Excel workbooks."""

import datetime
import math
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import IO, Any

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.cell import WriteOnlyCell

from densepeak.files.layout import SAMPLE_ROWS, Row, find_layout
from densepeak.files.names import listing, match_name
from densepeak.files.notation import is_amount
from densepeak.files.options import ReadOptions
from densepeak.files.spelling import as_text, python_values
from densepeak.files.table import Table, make_table

_MAX_CHARACTERS = 32_767
_MAX_EXACT_INTEGER = 10**15  # a spreadsheet keeps 15 digits
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_workbook(file: IO[bytes], options: ReadOptions) -> Table:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record them wrongly
        sheet, notes = _choose_sheet(book.worksheets, options.sheet)
        rows = dict(_filled_rows(sheet, options.skip_lines))

        numbers = list(rows)
        columns = [cells for cells in zip_longest(*rows.values()) if cells.count(None) < len(cells)]
        top = zip(numbers[:SAMPLE_ROWS], zip(*columns, strict=True), strict=False)
        layout = find_layout([Row(n, _texts(row)) for n, row in top], options.header, "row")
        first = numbers.index(layout.start)
        body = [list(cells[first:]) for cells in columns]
        if any(cells.count(None) == len(cells) for cells in body):
            _refuse_uncomputed(file, sheet, layout.start)
    typed = list(map(_typed, body))
    mixed = {place: body[place] for place, column in enumerate(typed) if column is None}
    for place, values in mixed.items():  # numbers get the decimal mark of the text beside them
        mark = options.decimal or "."
        typed[place] = as_text(str(v).replace(".", mark) if type(v) is float else v for v in values)
    return make_table(
        typed,
        layout.header.cells if layout.header else None,
        np.array(numbers[first:]),
        decimal=options.decimal,
        mixed=mixed,
        notes=notes + layout.notes,
    )


def _typed(values: list[Any]) -> pa.Array | None:
    """The values as a column, if they have one type."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) < 2 or kinds == {int, float}:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    return None


def _texts(row: Iterable[object]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row]


def _filled_rows(sheet: Any, skip: Sequence[int] = ()) -> Iterable[tuple[int, Sequence[object]]]:
    unwanted = set(skip)
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number not in unwanted and any(cell is not None and str(cell).strip() for cell in row):
            yield number, row


def _choose_sheet(sheets: Sequence[Any], name: str | None) -> tuple[Any, tuple[str, ...]]:
    """The named sheet, or the only visible one with several rows of numbers."""
    titles = [sheet.title for sheet in sheets]
    if name is not None:
        if not (title := match_name(name, titles)):
            raise ValueError(f"there is no sheet {name!r}; the sheets are {listing(titles)}")
        return sheets[titles.index(title)], ()
    if len(sheets) == 1:
        return sheets[0], ()

    def rows_of_numbers(sheet: Any) -> int:
        rows = islice(_filled_rows(sheet), SAMPLE_ROWS)
        return sum(any(map(is_amount, _texts(row))) for _, row in rows)

    counts = {sheet: rows_of_numbers(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    if len(tables := [sheet.title for sheet, count in counts.items() if count > 2]) > 1:
        raise ValueError(
            f"several sheets hold numbers ({listing(tables)}); choose one with --sheet"
        )
    chosen = max(counts, key=counts.__getitem__, default=sheets[0])
    return chosen, (f"read sheet {chosen.title!r} of {listing(titles)}; --sheet chooses another",)


def _refuse_uncomputed(file: IO[bytes], sheet: Any, row: int) -> None:
    """A program that writes formulas leaves computing them to a spreadsheet."""
    formulas = openpyxl.load_workbook(file, read_only=True)[sheet.title]
    formulas.reset_dimensions()
    for formula, saved in zip(formulas[row], sheet[row], strict=True):
        if formula.data_type == "f" and saved.value is None and saved.data_type == "n":
            raise ValueError(
                f"cell {formula.coordinate} is a formula with no saved value; open the workbook "
                "in a spreadsheet and save it again"
            )


def write_workbook(table: Table, file: IO[bytes]) -> None:
    header, stored = table.header, enumerate(table.cells.columns)
    columns = [table.mixed.get(place) or python_values(column) for place, column in stored]
    for name, values in zip(header, columns, strict=True):
        if any(isinstance(value, str) and len(value) > _MAX_CHARACTERS for value in values):
            raise ValueError(
                f"column {name!r} has a cell of more than {_MAX_CHARACTERS:,} characters, "
                "which a workbook cannot hold; write CSV or Parquet"
            )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("clusters")
    sheet.freeze_panes = "A2"
    sheet.append([_cell(sheet, name) for name in header])
    for row in zip(*columns, strict=True):
        sheet.append([_cell(sheet, value) for value in row])
    book.save(file)


def _cell(sheet: Any, value: Any) -> Any:
    """The value itself if a workbook holds it faithfully, and otherwise a cell of plain text."""
    if value is None or (isinstance(value, str) and not value):
        return None
    if isinstance(value, float) and not math.isinf(value):
        return None if math.isnan(value) else value
    if isinstance(value, int) and abs(value) < _MAX_EXACT_INTEGER:
        return value
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    if is_time and getattr(value, "tzinfo", None) is None:
        return value
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # never a formula or an error code
    return cell
