"""Reading CSV, TSV and whitespace tables."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import IO

from pyarrow import compute

from densepeak.files.cells import parse_cells
from densepeak.files.layout import Layout, Row, find_layout
from densepeak.files.lines import LINE, WHITESPACE, blank_lines, decode, split_rows, top_rows
from densepeak.files.names import listing
from densepeak.files.notation import MISSING, is_amount, is_number, is_word
from densepeak.files.options import ReadOptions
from densepeak.files.quotes import Dialect, stray_quote
from densepeak.files.separators import find_separator, without_doubled_tabs
from densepeak.files.spelling import Column, bytes_of
from densepeak.files.table import Table, make_table

# A cell with a quote in tab-separated text, which many programs write with no quoting at all.
_UNQUOTED = re.compile(r'(?<![^\t\r\n])[^"\t\r\n]*+"[^\t\r\n]*')
_COMMENT = re.compile(r"#(?<![^\r\n ]#)(?<![^\r\n ] #)[^\r\n]*")  # if only spaces come before
_MIN_COUNT = 5  # a smaller number is that of the rows by chance


def read_text(file: IO[bytes], options: ReadOptions) -> Table:
    text = decode(file.read(), options.encoding)
    marked = text.startswith("\ufeff")
    text, separator, comments = _tidy(text.removeprefix("\ufeff"), options)

    sample = top_rows(text, separator)
    layout = find_layout(sample, options.header, "line")
    body = [row for row in sample if row.number >= layout.start]
    if layout.header is None and options.header is not False:
        layout = _header_from_comment(layout, comments, body[0])
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if (separator, width, layout.header) == (",", 2, None) and not (
        options.separator or options.decimal
    ):
        _refuse_one_column_of_decimals(sample, body)
    layout, header = _fit_header(layout, body, width, separator)
    if header is not None:
        width = max(width, len(header))
        header += [""] * (width - len(header))

    dialect = Dialect(separator, padded=_is_padded(text, body[0].number, separator))
    cells, lines = parse_cells(text, layout.start, width, dialect)
    columns = cells.columns
    while columns[1:] and not (header and header[-1]) and _is_empty(columns[-1]):
        columns, header = columns[:-1], header and header[:-1]  # a separator ends each line

    skipped = [row.number for row in comments if row != layout.header]
    notes = (f"skipped as comments: line {listing(skipped)}",) if skipped else ()
    table = make_table(
        columns,
        header,
        lines,
        unit="line",
        separator=separator,
        decimal=options.decimal,
        byte_order_mark=marked,
        notes=layout.notes + notes,
    )
    if options.header is None and header is None:
        table = _without_count(table, body[0], body[1:])
    if separator == WHITESPACE:
        _require_full_rows(table)
    return table


def _tidy(text: str, options: ReadOptions) -> tuple[str, str, list[Row]]:
    """The text with only rows left on its lines, its separator, and its comments."""
    text = blank_lines(text, options.skip_lines)
    separator = options.separator
    if separator is not None and not re.fullmatch(r"[\t !#-~]", separator):
        raise ValueError(f"--separator takes one ASCII character, tab or space, not {separator!r}")
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # a line that Excel understands
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or find_separator(text, options.decimal)
    text, comments = _without_comments(text, separator)
    if separator == "\t":
        if '"' in text and stray_quote(text, 0, Dialect(separator)):
            text = _UNQUOTED.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', text)
        if "\t\t" in text:
            text = without_doubled_tabs(text)
    return text, separator, comments


def _refuse_one_column_of_decimals(sample: Sequence[Row], body: Sequence[Row]) -> None:
    if not all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row.cells)) for row in body):
        return
    named = any(row.number + 1 == body[0].number and len(row.cells) == 1 for row in sample)
    if named or any(re.fullmatch(r"0\d+", cell) for row in body for cell in row.cells[1:]):
        raise ValueError(
            f"line {body[0].number} ({','.join(body[0].cells)}) could be two numbers, or one with "
            "a decimal comma; give --decimal point or --decimal comma"
        )


def _without_count(table: Table, top: Row, below: Sequence[Row]) -> Table:
    """Drop a first line such as `30 2`, which gives the rows and the columns of what follows."""
    rows, width = len(table.cells) - 1, len(table.names)
    counts = [
        int(cell) if re.fullmatch(r"\d{1,12}", cell) else -1 for cell in top.cells[: top.width]
    ]
    sizes = [[rows], [rows, width], [width, rows], [rows, width - 1]]  # the last, with labels
    if rows < _MIN_COUNT or -1 in counts or len(counts) > 3 or counts[:2] not in sizes:
        return table
    cells = (cell.lstrip("+-") for row in below for cell in row.cells)
    if len(counts) == width and any(map(str.isdecimal, cells)):
        raise ValueError(
            f"line {top.number} ({listing(top.cells)}) could be data, or count the {rows:,} rows "
            f"below it; give --no-header if it is data, or drop it with --skip-lines {top.number}"
        )
    note = f"skipped line {top.number}, which counts the rows"
    return replace(table.without([0]), notes=(*table.notes, note))


def _is_empty(column: Column) -> bool:
    return not any(len(bytes_of(part)) for part in column.chunks if len(part))


def _require_full_rows(table: Table) -> None:
    row = compute.index(table.cells.column(len(table.names) - 1), "").as_py()
    if row >= 0:
        line = table.places[row]
        raise ValueError(
            f"line {line} has fewer than {len(table.names)} cells, and spaces do not show which "
            f"is missing; write NA in its place, or drop the line with --skip-lines {line}"
        )


def _is_padded(text: str, number: int, separator: str) -> bool:
    """Whether a space follows every separator on this line, and so belongs to it."""
    if separator == WHITESPACE:
        return True
    line = next(islice(LINE.finditer(text), number - 1, None))[0]
    return 0 < line.count(separator + " ") == line.count(separator)


def _without_comments(text: str, separator: str) -> tuple[str, list[Row]]:
    """Empty the comment lines. A line such as `#12,0.5,0.7` is data, and `#,x,y` a header."""
    if "#" not in text:
        return text, []
    rows = [row for row in top_rows(text, separator) if row.cells[0][:1] != "#"]
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else None
    has_names = separator != WHITESPACE and all(is_word(row.cells[0]) for row in rows)
    comments, kept = [], []
    number, quotes, done, resume = 1, 0, 0, 0
    for found in _COMMENT.finditer(text):
        line, before = found[0], text[done : found.start()].rstrip(" ")
        number += before.count("\n") or before.count("\r")
        quotes += before.count('"')
        done = found.end()
        if quotes % 2 == 0 and before[-1:] in "\r\n":
            cells = next(split_rows([line], separator), Row(1, [line])).cells
            fits = width in (None, len(cells)) and (len(cells) > 1 or width == 1)
            is_row = line[1:2] not in " #" or line.startswith("# of ")
            is_row |= has_names and number > 1 and any(map(is_number, cells[1:]))
            if not (fits and is_row) or (width == 1 and not re.match(r"#\S+[!?A]\s*$", line)):
                bare = next(split_rows([line.lstrip("# ")], separator), Row(1, []))
                comments.append(Row(number, bare.cells))
                kept.append(text[resume : found.start()].rstrip(" "))
                resume = found.end()
                continue
        quotes += line.count('"')
    return "".join([*kept, text[resume:]]), comments


def _header_from_comment(layout: Layout, comments: Sequence[Row], first: Row) -> Layout:
    """NumPy's savetxt writes the header as a comment just above the data."""
    for row in comments:
        fits = row.number + 1 == first.number and len(row.cells) == len(first.cells)
        if fits and not any(is_amount(cell) or ":" in cell for cell in row.cells):
            return layout._replace(header=row)
    return layout


def _fit_header(
    layout: Layout, body: Sequence[Row], width: int, separator: str
) -> tuple[Layout, list[str] | None]:
    """The names of the columns, where their count differs from that of the cells below."""
    if layout.header is None:
        return layout, None
    number, names = layout.header
    filled = min(width, max(row.width for row in body))
    if separator == WHITESPACE and len(names) > width:
        note = f"skipped line {number}, whose {len(names)} words do not name {width} columns"
        return layout._replace(notes=(*layout.notes, note)), None
    if len(names) >= filled:
        return layout, list(names)
    firsts = [row.cells[0] for row in body]
    counted = firsts == [str(n) for n in range(1, len(body) + 1)]
    if separator != "," and len(body) > 5:  # a decimal comma cannot be the cause
        counted = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
    worded = not any(is_number(cell) or cell in MISSING for cell in firsts)
    if len(names) + 1 == filled and (counted or worded):
        return layout, ["", *names]  # R leaves out the name of its row names
    raise ValueError(
        f"line {number} names {len(names)} columns, but the rows below have {filled} cells; "
        f"give --separator and --decimal, or drop the line with --skip-lines {number}"
    )
