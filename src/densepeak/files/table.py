"""A table as its file holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from densepeak.files.names import distinct_names, listing
from densepeak.files.notation import MISSING, PLAIN
from densepeak.files.spelling import (
    Column,
    cells_of,
    filled,
    is_text,
    matches,
    only_rows,
    spelled,
)

_SAMPLE_ROWS = 20, 300  # the fewest and the most
_SAMPLE_CELLS = 30_000


@dataclass(frozen=True)
class Table:
    """Every data row of a file, with its cells as they were.

    The columns of `cells` have distinct, trimmed names; `header` has them as the file spells
    them. `places` holds the numbers that a person finds each row by, counted in `unit`.
    The parts of `vectors` come last in `cells`; they are not in `header`, and are never written.
    """

    cells: pa.Table
    header: list[str]
    places: NDArray[np.intp]
    unit: str = "row"
    named: bool = True  # False if the file has no header, so that the names are made up
    separator: str | None = None  # set only for delimited text
    decimal: str | None = None  # set only if the caller chose one
    byte_order_mark: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)  # declared non-measures, with reasons
    vectors: Mapping[str, list[str]] = field(default_factory=dict)  # list columns, and their parts
    # The values of those columns of a sheet that mix types, and so are text in `cells`, by place.
    mixed: Mapping[int, list[Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return list(self.cells.schema.names)

    @cached_property
    def columns(self) -> dict[str, Column]:
        return dict(zip(self.names, self.cells.columns, strict=True))

    def place(self, row: int) -> str:
        """Where the row at a 0-based position is in the file, such as "line 12"."""
        return f"{self.unit} {self.places[row]}"

    def where(self, rows: ArrayLike) -> str:
        """The same for several rows."""
        return f"{self.unit} {listing(self.places[np.asarray(rows)], 5)}"

    def without(self, rows: ArrayLike) -> Self:
        """The table without the rows at these 0-based positions."""
        if not np.size(rows):
            return self
        kept = np.ones(len(self.cells), bool)
        kept[np.asarray(rows)] = False
        return replace(self, cells=only_rows(self.cells, kept), places=self.places[kept])

    def sample(self, name: str) -> list[str]:
        """Some filled cells from all over a column, as trimmed text."""
        fewest, most = _SAMPLE_ROWS
        found = filled(spelled(self._spread[name]))
        if len(found) < fewest // 2 and len(self._spread) < len(self.cells):
            found = filled(spelled(self.columns[name]))[:most]
        return list(found.to_pylist())

    @cached_property
    def plain(self) -> set[str]:
        """The columns of text whose samples hold bare measurements, found all at once."""
        columns = zip(self.names, self._spread.columns, strict=True)
        texts = {name: column for name, column in columns if is_text(column)}
        if not texts:
            return set()
        cells = pa.concat_arrays(cells_of(texts.values()))
        numbers = matches(cells, PLAIN).reshape(len(texts), -1)
        others = ~numbers.ravel()
        others[others] = [
            cell not in MISSING for cell in cells.filter(pa.array(others)).to_pylist()
        ]
        are_plain = numbers.any(axis=1) & ~others.reshape(numbers.shape).any(axis=1)
        return set(compress(texts, np.ravel(are_plain)))

    @cached_property
    def _spread(self) -> pa.Table:
        chosen = np.zeros(len(self.cells), bool)
        count = np.clip(_SAMPLE_CELLS // len(self.names), *_SAMPLE_ROWS)
        chosen[:: max(1, len(chosen) // count)] = True
        return only_rows(self.cells, chosen)


def make_table(
    columns: Sequence[Column], header: Sequence[object] | None, places: Any = None, **details: Any
) -> Table:
    """Name the columns after `header`, or column1, column2, ... without one."""
    made_up = [f"column{number}" for number in range(1, len(columns) + 1)]
    given = made_up if header is None else [str(name) for name in header]
    names = distinct_names(
        name.strip() or spare for name, spare in zip(given, made_up, strict=True)
    )
    cells = pa.table(list(columns), names=names)
    if not len(cells):
        raise ValueError("the file has no data rows")
    places = np.arange(1, len(cells) + 1) if places is None else places
    return Table(cells, given, places, named=header is not None, **details)
