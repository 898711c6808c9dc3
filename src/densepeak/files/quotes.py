"""Telling the quoted cells of a text table from the text around them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from densepeak.files.lines import LINE


class Dialect(NamedTuple):
    separator: str
    padded: bool = False  # whether spaces after a separator belong to it
    quote: str = '"'
    escape: str = ""


def hide_quoted(text: str, dialect: Dialect) -> tuple[str, list[str]]:
    """The text with a NUL, which no table holds, for each quoted cell; and those cells."""
    if dialect.quote not in text:
        return text, []
    parts = re.split(f"({_quoted_cell(dialect)})", text)
    return "\0".join(parts[::2]), parts[1::2]


def restore_quoted(text: str, quoted: Sequence[str]) -> str:
    parts = [""] * (2 * len(quoted) + 1)
    parts[::2], parts[1::2] = text.split("\0"), quoted
    return "".join(parts)


def _quoted_cell(dialect: Dialect) -> str:
    separator, quote, escape = map(re.escape, (dialect.separator, dialect.quote, dialect.escape))
    before = separator + (r"\s" if dialect.padded else r"\r\n")
    plain, special = f"[^{quote}{escape}]*+", quote * 2 + f"|{escape}." * bool(escape)
    return rf"{quote}(?<![^{before}]{quote}){plain}(?:(?:{special}){plain})*+{quote}"


def stray_quote(text: str, begin: int, dialect: Dialect) -> int | None:
    """The line of the first quote that opens a cell and would swallow rows up to the next one."""
    separator, quote = re.escape(dialect.separator), dialect.quote
    inside = rf"[^{separator}\r\n]"
    kinds = [
        rf"{_quoted_cell(dialect._replace(padded=True))}(?= *(?!{inside}))",
        rf"(?<={inside})(?<!{separator} ){quote}",  # within a cell, as in 5" pipe
        *([] if dialect.separator == "\t" else [rf"{quote}[^{quote}\r\n]*+{quote}"]),
    ]
    sound = re.compile(f"[^{quote}]*+(?:(?:{'|'.join(kinds)})[^{quote}]*+)*+")
    end = next(sound.finditer(text, begin)).end()
    return None if end == len(text) else len(LINE.findall(text, 0, end + 1))


def refuse_stray_quote(text: str, begin: int, dialect: Dialect) -> None:
    if line := stray_quote(text, begin, dialect):
        raise ValueError(
            f"the quote opened on line {line} is not closed at the end of a cell; correct it, or "
            f"drop the line with --skip-lines {line}"
        )
