"""What a caller may say about how to read a file."""

from collections.abc import Sequence
from typing import NamedTuple


class ReadOptions(NamedTuple):
    """None leaves it to the file's content."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: Sequence[int] = ()
    sheet: str | None = None
