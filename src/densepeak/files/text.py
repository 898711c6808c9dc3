"""Reading CSV, TSV and whitespace tables."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import pandas as pd

from densepeak.files.cells import (
    LINE,
    WHITESPACE,
    blank_lines,
    from_line,
    parse_cells,
    parse_regular,
    split_rows,
)
from densepeak.files.layout import SAMPLE_COLUMNS, SAMPLE_ROWS, Layout, Row, find_layout
from densepeak.files.notation import MISSING, is_amount, is_number, is_word
from densepeak.files.roles import role_by_name
from densepeak.files.table import ReadOptions, Table, listing, make_table

_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
# A cell with a quote in tab-separated text, which many programs write with no quoting at all.
_UNQUOTED = re.compile(r'(?<![^\t\r\n])[^"\t\r\n]*+"[^\t\r\n]*')
_LARGE_CHARACTERS = 1_000_000
_SAMPLE_CHARACTERS = 200_000


def decode(content: bytes, encoding: str) -> str:
    fix = "name its encoding with --encoding, such as cp1252 or utf-16, or save it as UTF-8"
    try:
        text = content.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"the file is not {encoding} text (line {line}); {fix}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL character; if the file is text, {fix}")
    return text


def read_text(content: bytes, options: ReadOptions) -> Table:
    text = decode(content, options.encoding)
    marked = text.startswith("\ufeff")
    text = blank_lines(text.removeprefix("\ufeff"), options.skip_lines)
    if "\r" in text and text.count("\r") > text.count("\r\n") and '"' not in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    separator = options.separator
    if separator is not None and not re.fullmatch(r"[\t !#-~]", separator):
        raise ValueError(f"--separator takes one ASCII character, tab or space, not {separator!r}")
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # a line that Excel understands
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or _find_separator(text, options.decimal)
    text, comments = _without_comments(text, separator)
    if separator == "\t" and _stray_quote(text, separator):
        text = _UNQUOTED.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', text)
    if separator == "\t" and "\t\t" in text:
        text = _without_doubled_tabs(text)

    sample = _sample(text, separator)
    layout = find_layout(sample, options.header, "line")
    body = [row for row in sample if row.number >= layout.start]
    if layout.header is None and options.header is not False:
        layout = _header_from_comment(layout, comments, body[0])
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if (separator, width, layout.header) == (",", 2, None) and not (
        options.separator or options.decimal
    ):
        _refuse_one_column_of_decimals(sample, body)
    padded = _is_padded(text, body[0].number, separator)
    layout, header = _fit_header(layout, body, width, separator)
    if header is not None:
        width = max(width, len(header))
        header += [""] * (width - len(header))
    rest = (from_line(text, layout.start), layout.start, width, separator)
    regular = None
    if len(text) > _LARGE_CHARACTERS and (separator == WHITESPACE or not padded):
        verbatim = {i for i, name in enumerate(header or ()) if role_by_name(name)}
        regular = parse_regular(*rest, verbatim, options.decimal)
    if not regular and separator != WHITESPACE and (line := _stray_quote(text, separator)):
        raise ValueError(
            f"the quote opened on line {line} is not closed at the end of a cell; correct it, or "
            f"drop the line with --skip-lines {line}"
        )
    cells, lines = regular or (parse_cells(*rest, skipinitialspace=padded), None)
    if separator == WHITESPACE and not regular:
        _require_full_rows(cells)
    while cells.shape[1] > 1 and not (header and header[-1]) and (cells.iloc[:, -1] == "").all():
        cells, header = cells.iloc[:, :-1], header and header[:-1]  # a separator ends each line

    skipped = [row.number for row in comments if row != layout.header]
    notes = (f"skipped as comments: line {listing(skipped)}",) if skipped else ()
    return make_table(
        cells,
        header,
        unit="line",
        separator=separator,
        decimal=options.decimal,
        byte_order_mark=marked,
        lines=lines,
        notes=layout.notes + notes,
    )


def _refuse_one_column_of_decimals(sample: Sequence[Row], body: Sequence[Row]) -> None:
    if not all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row.cells)) for row in body):
        return
    named = any(row.number + 1 == body[0].number and len(row.cells) == 1 for row in sample)
    if named or any(re.fullmatch(r"0\d+", cell) for row in body for cell in row.cells[1:]):
        raise ValueError(
            f"line {body[0].number} ({','.join(body[0].cells)}) could be two numbers, or one with "
            "a decimal comma; give --decimal point or --decimal comma"
        )


def _stray_quote(text: str, separator: str) -> int | None:
    """The line of the first quote that opens a cell and would swallow rows up to the next one."""
    if '"' not in text:
        return None
    inside = rf"[^{re.escape(separator)}\r\n]"
    parts = [
        r'[^"]++',
        rf'(?<={inside})(?<!{re.escape(separator)} )"',  # within a cell, as in 5" pipe
        rf'"(?:[^"]++|"")*+" *(?!{inside})',
        *([] if separator == "\t" else [r'"[^"\r\n]*+"']),
    ]
    end = next(re.finditer(f"(?:{'|'.join(parts)})*+", text)).end()
    return None if end == len(text) else len(LINE.findall(text, 0, end + 1))


def _require_full_rows(cells: pd.DataFrame) -> None:
    short = cells.index[cells.iloc[:, -1] == ""]
    if len(short):
        raise ValueError(
            f"line {short[0]} has fewer than {cells.shape[1]} cells, and spaces do not show which "
            f"is missing; write NA in its place, or drop the line with --skip-lines {short[0]}"
        )


def _is_padded(text: str, number: int, separator: str) -> bool:
    """Whether a space follows every separator on this line, and so belongs to it."""
    line = next(islice(LINE.finditer(text), number - 1, None))[0]
    return 0 < line.count(separator + " ") == line.count(separator)


def _sample(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    size = 0
    lines = (line[0] for line in LINE.finditer(text))
    for row in islice(split_rows(lines, separator), SAMPLE_ROWS):
        rows.append(row)
        size += sum(map(len, row.cells))
        if size > _SAMPLE_CHARACTERS and len(rows) > 12:
            break
    return rows


def _find_separator(text: str, decimal: str | None) -> str:
    """The separator that best cuts the top of the file into even rows of numbers."""
    top = text[:_SAMPLE_CHARACTERS]
    present = [s for s in _SEPARATORS if s != decimal and (s in top or s == WHITESPACE)]
    merits = {separator: _merit(text, separator) for separator in present}
    best = max(present, key=merits.__getitem__)
    if merits[best].even or (merits[best].digits and best != WHITESPACE):
        return best
    if len(present) > 1:
        return present[0]
    return ";" if decimal == "," else ","  # one column


class _Merit(NamedTuple):
    even: bool  # most rows have numbers and the same count of cells
    trust: int
    digits: int  # characters in the cells that are numbers


def _merit(text: str, separator: str) -> _Merit:
    rows = [row for row in _sample(text, separator) if not row.cells[0].startswith("# ")]
    digits = [sum(map(len, filter(is_number, row.cells[:SAMPLE_COLUMNS]))) for row in rows]
    widths = Counter(len(row.cells) for row, n in zip(rows, digits, strict=True) if n)
    if not widths:
        return _Merit(False, 0, 0)
    width, count = widths.most_common(1)[0]
    first = next(i for i, row in enumerate(rows) if digits[i] and len(row.cells) == width)
    headed = any(len(row.cells) == width for row in rows[:first])
    # Spaces also cut titles and names, so they win only against a separator that has no header
    # and leaves numbers stuck together, as the comma does in `1,5 2,5`.
    if separator == WHITESPACE:
        trust = 2 if headed else 0
    else:
        stuck = any(re.search(r"\d\s+[-+]?\d", "|".join(row.cells)) for row in rows[first:])
        trust = 3 if headed else 0 if stuck else 1
    return _Merit(width > 1 and 2 * count >= len(rows) - first, trust, sum(digits))


def _without_comments(text: str, separator: str) -> tuple[str, list[Row]]:
    """Empty the comment lines. A line such as `#12,0.5,0.7` is data, and `#,x,y` a header."""
    if "#" not in text:
        return text, []
    rows = [row for row in _sample(text, separator) if row.cells[0][:1] != "#"]
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else None
    has_names = separator != WHITESPACE and all(is_word(row.cells[0]) for row in rows)
    comments = []
    number, quotes, done = 1, 0, 0
    for found in re.finditer(r"#[^\r\n]*", text):
        line, before = found[0], text[done : found.start()].rstrip(" ")
        number += before.count("\n") + before.count("\r") - before.count("\r\n")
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
                continue
        quotes += line.count('"')
    return blank_lines(text, [row.number for row in comments]), comments


def _header_from_comment(layout: Layout, comments: Sequence[Row], first: Row) -> Layout:
    """NumPy's savetxt writes the header as a comment just above the data."""
    for row in comments:
        fits = row.number + 1 == first.number and len(row.cells) == len(first.cells)
        if fits and not any(is_amount(cell) or ":" in cell for cell in row.cells):
            return layout._replace(header=row)
    return layout


def _without_doubled_tabs(text: str) -> str:
    """Merge runs of tabs if that evens the rows out; in even rows they mark empty cells."""
    lines = [line.rstrip("\r\n").split("\t") for line in LINE.findall(text) if "\t" in line.strip()]
    filled = {len(cells) - cells.count("") for cells in lines}
    if len(filled) == 1 and len({len(cells) for cells in lines}) > 1:
        return re.sub("\t\t+", "\t", text)
    return text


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
