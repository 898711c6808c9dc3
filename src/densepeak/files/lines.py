"""The lines of a text file, and a look at the cells of a few of them."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from densepeak.files.layout import SAMPLE_ROWS, Row

WHITESPACE = " "  # as a separator: any run of spaces and tabs
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
SAMPLE_CHARACTERS = 200_000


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


def blank_lines(text: str, numbers: Collection[int]) -> str:
    """The text with these lines emptied, so that the others keep their numbers."""
    if not numbers:
        return text
    unwanted = set(numbers)
    lines = [line[0] for line in islice(LINE.finditer(text), min(max(unwanted), len(text)))]
    top = ("\r\n" if n in unwanted else line for n, line in enumerate(lines, 1))
    return "".join(top) + text[sum(map(len, lines)) :]


def line_start(text: str, number: int) -> int:
    return sum(len(line[0]) for line in islice(LINE.finditer(text), number - 1))


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    csv.field_size_limit(2**31 - 1)  # the default refuses a cell that holds a long document
    number = 1
    for cells in reader:
        if any(trimmed := list(map(str.strip, cells))):
            yield Row(number, trimmed)
        number = reader.line_num + 1


def top_rows(text: str, separator: str) -> list[Row]:
    size = 0

    def lines() -> Iterator[str]:
        nonlocal size
        for line in LINE.finditer(text):
            size = line.end()
            yield line[0]

    rows: list[Row] = []
    for row in islice(split_rows(lines(), separator), SAMPLE_ROWS):
        rows.append(row)
        if size > SAMPLE_CHARACTERS and len(rows) > 12:
            break
    return rows
