"""Writing a table's rows with new columns beside them."""

import codecs
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import compute, csv

from densepeak.files.conversion import typed_columns
from densepeak.files.formats import COMPRESSORS, handler, split_suffix
from densepeak.files.names import distinct_names
from densepeak.files.notation import MISSING, number_pattern
from densepeak.files.spelling import (
    bytes_of,
    in_parallel,
    is_stored_as_numbers,
    matches,
    may_hold,
    spelled,
)
from densepeak.files.table import Table

_TEXT = ("", ".csv", ".tsv", ".tab", ".txt")
_WRITERS = {
    ".parquet": "parquet.write_parquet",
    ".pq": "parquet.write_parquet",
    ".xlsx": "workbook.write_workbook",
}
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384  # one more row holds the header
_FORMULA = r"^([\s\pZ]*[=+\-@]|[\t\r])"
_HARMLESS = "|".join([*map(number_pattern, ".,"), *map(re.escape, sorted(MISSING))])
_EXPONENT = re.compile(rb"e\+1")  # where Arrow may have cut a whole number short
_BATCH_CELLS = 400_000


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
    table: Table, added: Mapping[str, pa.Array], file: IO[bytes], path: Path | None
) -> None:
    """Write in the format that `path` names; without one, as text for standard output."""
    suffix, compression = split_suffix(path) if path else ("", "")
    new = dict(zip(added_names(table, list(added)), added.values(), strict=True))
    own = table.columns
    if suffix in _WRITERS and table.unit == "line":
        own = typed_columns(table)
    elif suffix not in _WRITERS and _has_decimal_commas(table):
        new = {name: compute.replace_substring(spelled(new[name]), ".", ",") for name in new}
    kept = {name: own[name] for name in table.names[: len(table.header)]}
    table = replace(table, cells=pa.table(kept | new), header=[*table.header, *new])
    if suffix in _WRITERS:
        handler(_WRITERS[suffix])(table, file)
    elif compression:
        level = {"compresslevel": 4} if compression == ".gz" else {}  # 9 is slow for little gain
        with import_module(COMPRESSORS[compression]).open(file, "wb", **level) as packed:
            _write_text(table, packed, _separator(table, suffix))
    else:
        if path and table.byte_order_mark:  # by which Excel knows UTF-8
            file.write(codecs.BOM_UTF8)
        _write_text(table, file, _separator(table, suffix))


def _separator(table: Table, suffix: str) -> str:
    """Semicolons stay, as the spreadsheet that wrote them expects them back."""
    if suffix in (".tsv", ".tab") or (suffix != ".csv" and table.separator == "\t"):
        return "\t"
    return ";" if table.separator == ";" else ","


def _has_decimal_commas(table: Table) -> bool:
    if table.decimal or table.separator != ";":
        return table.decimal == ","
    return any(
        matches(cells, r"-?\d+,\d+").any() for cells in table.cells.slice(0, 20).itercolumns()
    )


def _write_text(table: Table, file: IO[bytes], separator: str) -> None:
    # Cells of a text table go back as they came. Text from any other format was inert there,
    # and has to stay so when a spreadsheet opens this file.
    foreign = table.separator is None
    risky = [
        i for i, c in enumerate(table.cells.columns) if foreign and not is_stored_as_numbers(c)
    ]
    bare = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")

    def lines(batch: pa.RecordBatch) -> Any:
        if risky:
            columns = batch.columns
            for i in risky:
                columns[i] = _inert(spelled(columns[i]))
            batch = pa.record_batch(columns, names=table.names)
        with suppress(pa.ArrowInvalid):  # Arrow quotes either no text or all of it
            csv.write_csv(batch, sink := pa.BufferOutputStream(), bare)
            text = sink.getvalue()
            if not (foreign and _EXPONENT.search(text)):
                return text
        cells = (_quoted(spelled(column), separator) for column in batch.columns)
        rows = compute.binary_join_element_wise(*cells, separator)
        return bytes_of(compute.binary_join_element_wise(rows, "", "\n")).data

    names = pa.array(table.header)
    names = _quoted(_inert(names) if foreign else names, separator)
    file.write((separator.join(names.to_pylist()) + "\n").encode())
    batches = table.cells.to_batches(max(2_000, _BATCH_CELLS // len(names)))
    for text in in_parallel(lines, [batch for batch in batches if len(batch)]):
        file.write(text)


def _quoted(cells: pa.Array, separator: str) -> pa.Array:
    special = f'{separator}"\r\n'
    if not may_hold(cells, special):
        return cells
    doubled = compute.replace_substring(cells, '"', '""')
    quoted = compute.binary_join_element_wise('"', doubled, '"', "")
    return compute.if_else(compute.match_substring_regex(cells, f"[{special}]"), quoted, cells)


def _inert(cells: pa.Array) -> pa.Array:
    """An apostrophe before each cell that a spreadsheet would run as a formula."""
    runs = compute.match_substring_regex(cells, _FORMULA)
    if not runs.true_count:
        return cells
    runs = compute.and_not(runs, pa.array(matches(cells, _HARMLESS)))
    return compute.if_else(runs, compute.binary_join_element_wise("'", cells, ""), cells)
