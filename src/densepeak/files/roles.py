"""Telling measurements from identifiers and labels."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from densepeak.files.notation import is_amount
from densepeak.files.numbers import sample_of
from densepeak.files.table import listing

_IDENTIFIERS = re.compile(
    r"(.* )?(ids?|uuid|guid|idx|zip|zipcode|postcode|sku|fips|isbn|phone|(zip|post|postal) code"
    r"|(row|geoname|customer|client|user|item|product|order|patient|subject|sample|object)id)"
    r"|#|unnamed|index level|row number"
)
# These also name measurements: a price index, ID for inner diameter, NO the gas, a Mach number.
_IF_WHOLE = re.compile(r"index|key|id .*|(.* )?code")
_IF_SERIAL = re.compile(r"(.* )?(no|nr|num|number|key|serial|#)|account|customer|invoice")
_LABELS = {"class", "classes", "label", "labels", "cluster", "category", "truth", "species"}
_LABELS_ALONE = {"target", "group", "type", "outcome", "y true", "gt"}
_DATES = {"date", "datetime", "timestamp"}
_RESULTS = re.compile(  # the columns that a command adds
    r"(cluster|density|delta|prominence|probability|halo|retained|parent|center|core|distance)"
    r"(_\d+)?"
)
_AXES = ("x", "y", "z")
_MIN_ROWS = 10  # fewer rows say nothing about what a column is


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """This name among `names`, or the only one that differs just in letter case or accent form."""
    if wanted in names:
        return wanted
    alike = [name for name in names if _folded(name) == _folded(wanted)]
    return alike[0] if len(alike) == 1 else None


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column with this name, or at this 1-based position."""
    if name := match_name(wanted, names):
        return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"there is no column {wanted!r}; the columns are {listing(names)}")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def words_of(name: str) -> list[str]:
    """The lower-case words of a name such as customerID or class_2, without its numbers."""
    return re.findall(r"[^\W\d_]+|#", _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def role_by_name(name: str) -> str | None:
    """Why a column of this name is not clustered on, or None if the name gives no reason."""
    words = words_of(name)
    if not words:
        return None
    if _IDENTIFIERS.fullmatch(" ".join(words)):
        return "identifier"
    if words[-1] in _LABELS or " ".join(words) in _LABELS_ALONE:
        return "label"
    if _DATES.intersection(words):
        return "date"
    return None


def is_identifier(name: str, column: pd.Series) -> bool:
    """Whether a name that could be an identifier's stands above the values of one."""
    words = " ".join(words_of(name))
    needs_serial = not _IF_WHOLE.fullmatch(words)
    if needs_serial and (name[-1].isdigit() or not _IF_SERIAL.fullmatch(words)):
        return False
    cells = [cell.removesuffix(".0") for cell in sample_of(column) if is_amount(cell)]
    if not cells or not all(map(str.isdecimal, cells)):
        return False
    return not needs_serial or len(set(cells)) == len(cells) or min(map(len, cells)) > 4


def earlier_results(names: Sequence[str]) -> list[str]:
    """The columns at the end that --details wrote: `cluster`, then only names that it gives."""
    tail = list(takewhile(_RESULTS.fullmatch, reversed(names)))[::-1]
    tail = list(dropwhile(lambda name: not name.startswith("cluster"), tail))
    return tail if len(tail) > 1 else []


def roles_by_values(
    numbers: Mapping[str, NDArray[np.float64]], names: Sequence[str], named: bool
) -> dict[str, str]:
    """The columns among `numbers` whose values give them away. `names` has all the columns."""
    roles = {}
    for name, values in numbers.items():
        if 2 * np.isnan(values).sum() > len(values):
            roles[name] = "mostly empty"
        elif len(values) < _MIN_ROWS or not values[0].is_integer():
            continue
        elif _are_dates(values):
            roles[name] = "date"
        elif _counts_rows(values, name == names[0]) and not _is_axis(name, names):
            roles[name] = "row numbers"
    rest = {name: values for name, values in numbers.items() if name not in roles}
    if not named and len(rest) > 2 and names[-1] in numbers:
        ends = (name for name in (names[-1], names[0]) if name in rest)
        if label := next((name for name in ends if _holds_classes(name, rest)), None):
            roles[label] = "looks like class numbers"
    return roles if rest else {}


def _is_axis(name: str, names: Sequence[str]) -> bool:
    """R calls a column of row names X, so that name needs a Y beside it."""
    return name.lower() in _AXES and (name != "X" or "Y" in names or len(names) == 2)


def _counts_rows(values: NDArray[np.float64], is_first: bool) -> bool:
    """Whether each value is one more than the last. The first column may also be shuffled."""
    if not np.isfinite(values[-1]):  # the row of a total has no number
        values = values[:-1]
    if is_first and values.min() in (0, 1) and values.max() == values.min() + len(values) - 1:
        values = np.sort(values)
    is_serial = values[0] in (0, 1, 1000, 1001) or values[0] > 2100  # not ages, and not years
    return bool(is_serial and (values == values[0] + np.arange(len(values))).all())


def _are_dates(values: NDArray[np.float64]) -> bool:
    """Whether all the values read as 20240131 does."""
    if not 19e6 < values[0] < 21e6:
        return False
    year, rest = np.divmod(values[np.isfinite(values)], 10_000)
    month, day = np.divmod(rest, 100)
    parts = ((year, range(1900, 2100)), (month, range(1, 13)), (day, range(1, 32)))
    return all(np.isin(part, allowed).all() for part, allowed in parts)


def _holds_classes(name: str, numbers: Mapping[str, NDArray[np.float64]]) -> bool:
    """Whether a column has a few consecutive whole numbers, unlike every other column."""

    def levels(values: NDArray[np.float64]) -> NDArray[np.float64] | None:
        values = values[np.isfinite(values)]
        return np.unique(values) if (values == np.rint(values)).all() else None

    classes = levels(numbers[name])
    if classes is None or not 2 <= len(classes) <= len(numbers[name]) // 5:
        return False
    if abs(classes[0]) > 1 or classes[-1] - classes[0] > len(classes):
        return False
    others = (levels(values) for other, values in numbers.items() if other != name)
    return all(found is None or len(found) > 2 * len(classes) for found in others)
