"""A table as its file holds it, and the options that say how to read one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class ReadOptions(NamedTuple):
    """What a caller may say about a file. None leaves it to the file's content."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: Sequence[int] = ()
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    """Every data row of a file, with its cells as they were.

    The columns of `cells` have distinct, trimmed names; `header` has them as the file spells
    them. Its index holds the numbers that a person finds a row by, counted in `unit`.
    A large, regular text table has its numbers converted, and `lines` keeps their spelling.
    The parts of `vectors` come last in `cells`; they are not in `header`, and are never written.
    """

    cells: pd.DataFrame
    header: list[str]
    unit: str = "row"
    named: bool = True  # False if the file has no header, so that the names are made up
    separator: str | None = None  # set only for delimited text
    decimal: str | None = None  # set only if the caller chose one
    byte_order_mark: bool = False
    lines: list[str] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # declared non-measures, with reasons
    vectors: Mapping[str, list[str]] = field(default_factory=dict)  # list columns, and their parts
    notes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return self.cells.columns.tolist()  # type: ignore[no-any-return]

    @cached_property
    def columns(self) -> dict[str, pd.Series]:
        """The columns of `cells`, which takes long to hand out thousands of them."""
        return dict(self.cells.items())

    def place(self, row: int) -> str:
        """Where the row at a 0-based position is in the file, such as "line 12"."""
        return f"{self.unit} {self.cells.index[row]}"

    def without(self, rows: Sequence[int]) -> Table:
        """The table without the rows at these 0-based positions."""
        if not rows:
            return self
        gone = set(rows)
        lines = self.lines and [line for row, line in enumerate(self.lines) if row not in gone]
        return replace(self, cells=self.cells.drop(self.cells.index[list(rows)]), lines=lines)


def make_table(cells: pd.DataFrame, header: Sequence[object] | None, **details: Any) -> Table:
    """Name the columns of `cells` after `header`, or column1, column2, ... without one."""
    made_up = [f"column{number}" for number in range(1, cells.shape[1] + 1)]
    spelled = made_up if header is None else [str(name) for name in header]
    names = distinct_names(
        name.strip() or spare for name, spare in zip(spelled, made_up, strict=True)
    )
    return Table(cells.set_axis(names, axis=1), spelled, named=header is not None, **details)


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its rows numbered from 1."""
    return frame.set_axis(range(1, len(frame) + 1))


def distinct_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with _2, _3, ... after any that is taken or repeats an earlier one."""
    used = set(taken)
    result = []
    for name in names:
        candidate, count = name, 1
        while candidate in used:
            count += 1
            candidate = f"{name}_{count}"
        used.add(candidate)
        result.append(candidate)
    return result


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Items for a one-line message: the first few, and how many more there are."""
    texts = [text if text.isprintable() else repr(text) for text in map(str, items)]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more
