"""Writing a table's rows with new columns beside them."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO

import pandas as pd

from densepeak.files.cells import WHITESPACE
from densepeak.files.conversion import as_spelled, typed_cells
from densepeak.files.formats import COMPRESSORS, handler, split_suffix
from densepeak.files.notation import MISSING, is_number
from densepeak.files.numbers import is_stored_as_numbers, spelled
from densepeak.files.table import Table, distinct_names

_TEXT = ("", ".csv", ".tsv", ".tab", ".txt")
_WRITERS = {
    ".parquet": "parquet.write_parquet",
    ".pq": "parquet.write_parquet",
    ".xlsx": "workbook.write_workbook",
}
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384  # one more row holds the header
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_ANY_FORMULA = re.compile(r"\n[\s=+\-@]")  # a quick look at many cells, one on each line
_CHUNK_CELLS = 200_000


def check_format(path: Path, rows: int = 0, columns: int = 0) -> None:
    """Raise if the extension names no format that is written, or one too small for the table."""
    suffix, compression = split_suffix(path)
    if suffix not in _TEXT and (compression or suffix not in _WRITERS):
        raise ValueError(
            f"cannot write {suffix}{compression} files; use .csv, .tsv (either also as .gz), "
            ".parquet or .xlsx"
        )
    if suffix in _WRITERS:
        handler(_WRITERS[suffix])
    if suffix == ".xlsx" and (rows > _SHEET_ROWS or columns > _SHEET_COLUMNS):
        raise ValueError(
            f"a workbook holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and the result "
            f"has {rows:,} and {columns:,}; write CSV or Parquet"
        )


def added_names(table: Table, names: Sequence[str]) -> list[str]:
    """The names that new columns get beside the table's own."""
    return distinct_names(names, taken=table.names)


def write_table(
    table: Table, added: Mapping[str, pd.Series], file: IO[bytes], path: Path | None
) -> None:
    """Write in the format that `path` names; without one, as text for standard output."""
    suffix, compression = split_suffix(path) if path else ("", "")
    names = added_names(table, list(added))
    header = [*table.header, *names]
    extra = pd.DataFrame(dict(zip(names, added.values(), strict=True))).set_axis(table.cells.index)
    if table.vectors:
        table = replace(table, cells=table.cells.iloc[:, : len(table.header)])
    if suffix in _WRITERS:
        cells = typed_cells(table) if table.unit == "line" else table.cells
        if table.unit != "line" and suffix != ".xlsx":
            cells = cells.infer_objects()
        handler(_WRITERS[suffix])(pd.concat([cells, extra], axis=1), header, file)
    elif compression:
        with import_module(COMPRESSORS[compression]).open(file, "wb") as packed:
            _write_text(table, extra, header, packed, _separator(table, suffix))
    else:
        if path and table.byte_order_mark:  # by which Excel knows UTF-8
            file.write(codecs.BOM_UTF8)
        _write_text(table, extra, header, file, _separator(table, suffix))


def _separator(table: Table, suffix: str) -> str:
    """Semicolons stay, as the spreadsheet that wrote them expects them back."""
    if suffix in (".tsv", ".tab") or (suffix != ".csv" and table.separator == "\t"):
        return "\t"
    return ";" if table.separator == ";" else ","


def _write_text(
    table: Table, extra: pd.DataFrame, header: list[str], file: IO[bytes], separator: str
) -> None:
    # Cells of a text table go back as they came. Text from any other format was inert there,
    # and has to stay so when a spreadsheet opens this file.
    foreign = table.separator is None
    names = _quoted(_inert(header) if foreign else header, separator)
    file.write((separator.join(names) + "\n").encode())
    commas = _has_decimal_commas(table)
    if separator != table.separator:
        table = _with_separator(table, separator)
    step = max(100, _CHUNK_CELLS // len(header))
    for start in range(0, len(extra), step):
        part = slice(start, start + step)
        columns = [table.lines[part]] if table.lines else []
        for _, column in () if table.lines else table.cells.iloc[part].items():
            cells = spelled(column)
            is_risky = foreign and not is_stored_as_numbers(column)
            columns.append(_quoted(_inert(cells) if is_risky else cells, separator))
        for _, column in extra.iloc[part].items():
            cells = spelled(column)
            columns.append(
                _quoted([c.replace(".", ",") for c in cells], separator) if commas else cells
            )
        rows = map(separator.join, zip(*columns, strict=True))
        file.write(("\n".join(rows) + "\n").encode())


def _with_separator(table: Table, separator: str) -> Table:
    """The table with this separator in its lines, or without lines if cells need quoting."""
    text = "\n".join(table.lines or ())
    if not table.lines or not table.separator or '"' in text or separator in text:
        return as_spelled(table)
    if table.separator != WHITESPACE:
        return replace(table, lines=text.replace(table.separator, separator).split("\n"))
    if not text.isascii():  # str.split would also cut at a no-break space
        return as_spelled(table)
    return replace(table, lines=[separator.join(line.split()) for line in table.lines])


def _has_decimal_commas(table: Table) -> bool:
    if table.decimal or table.separator != ";":
        return table.decimal == ","
    top = table.lines[:20] if table.lines else map(";".join, table.cells.head(20).to_numpy())
    return any(re.search(r'(?:^|;)"?-?\d+,\d+"?(?:;|$)', line) for line in top)


def _quoted(cells: list[str], separator: str) -> list[str]:
    special = (separator, '"', "\n", "\r")
    joined = "".join(cells)
    if not any(character in joined for character in special):
        return cells
    needs_quotes = re.compile(f"[{re.escape(''.join(special))}]").search
    return ['"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in cells]


def _inert(cells: list[str]) -> list[str]:
    """An apostrophe before each cell that a spreadsheet would run as a formula."""
    if not _ANY_FORMULA.search("\n" + "\n".join(cells)):
        return cells
    return [
        f"'{cell}" if _FORMULA.match(cell) and cell not in MISSING and not is_number(cell) else cell
        for cell in cells
    ]
