"""Telling measurements from identifiers and labels."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import dropwhile, takewhile

import numpy as np
from numpy.typing import NDArray

from densepeak.files.dates import EARLIEST, are_dates
from densepeak.files.names import folded
from densepeak.files.notation import is_amount
from densepeak.files.table import Table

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


def words_of(name: str) -> str:
    """The lower-case words of a name such as customerID or class_2, without its numbers."""
    return _words_of(name.rstrip("0123456789]"))  # most names of a wide table then are one


@lru_cache
def _words_of(name: str) -> str:
    spaced = folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return " ".join(re.findall(r"[^\W\d_]+|#", spaced))


def role_by_name(name: str) -> str | None:
    """Why a column of this name is not clustered on, or None if the name gives no reason."""
    return _role_of(words_of(name))


@lru_cache
def _role_of(words: str) -> str | None:
    if _IDENTIFIERS.fullmatch(words):
        return "identifier"
    if words.rpartition(" ")[2] in _LABELS or words in _LABELS_ALONE:
        return "label"
    return "date" if _DATES.intersection(words.split()) else None


def is_identifier(table: Table, name: str) -> bool:
    """Whether a name that could be an identifier's stands above the values of one."""
    words = words_of(name)
    needs_serial = not _IF_WHOLE.fullmatch(words)
    if needs_serial and (name[-1].isdigit() or not _IF_SERIAL.fullmatch(words)):
        return False
    cells = [cell.removesuffix(".0") for cell in table.sample(name) if is_amount(cell)]
    if not cells or not all(map(str.isdecimal, cells)):
        return False
    return not needs_serial or len(set(cells)) == len(cells) or min(map(len, cells)) > 4


def earlier_results(names: Sequence[str]) -> list[str]:
    """The columns at the end that --details wrote: `cluster`, then only names that it gives."""
    tail = list(takewhile(_RESULTS.fullmatch, reversed(names)))[::-1]
    tail = list(dropwhile(lambda name: not name.startswith("cluster"), tail))
    return tail if len(tail) > 1 else []


def roles_by_values(
    used: Sequence[str], numbers: NDArray[np.float64], names: Sequence[str], named: bool
) -> dict[str, str]:
    """The columns among `used` whose `numbers` give them away. `names` has all the columns."""
    count = numbers.shape[1]
    gaps = np.isnan(numbers)
    empty = np.flatnonzero(2 * gaps.sum(axis=1) > count).tolist() if gaps.any() else []
    roles = {used[i]: "mostly empty" for i in empty}
    if count >= _MIN_ROWS:
        first, second = numbers[:, :2].T
        suspects = (first >= EARLIEST) | (second == first + 1) | np.isnan(first)
        for i in {0, *np.flatnonzero(suspects).tolist()}:
            name, values = used[i], numbers[i]
            if name in roles:
                continue
            if are_dates(words_of(name), values):
                roles[name] = "date"
            elif _counts_rows(values, name == names[0]) and not _is_axis(name, names):
                roles[name] = "row numbers"
    rest = [i for i, name in enumerate(used) if name not in roles]
    if not named and len(rest) > 2 and names[-1] == used[-1]:
        ends = (i for i in (rest[-1], rest[0]) if used[i] in (names[-1], names[0]))
        for i in ends:
            if _holds_classes(numbers[i], (numbers[other] for other in rest if other != i)):
                return roles | {used[i]: "looks like class numbers"}
    return roles if rest else {}


def _is_axis(name: str, names: Sequence[str]) -> bool:
    """R calls a column of row names X, so that name needs a Y beside it."""
    return name.lower() in _AXES and (name != "X" or "Y" in names or len(names) == 2)


def _counts_rows(values: NDArray[np.float64], is_first: bool) -> bool:
    """Whether each value is one more than the last. The first column may also be shuffled."""
    if not values[0].is_integer():
        return False
    if not np.isfinite(values[-1]):  # the row of a total has no number
        values = values[:-1]
    if is_first and values.min() in (0, 1) and values.max() == values.min() + len(values) - 1:
        values = np.sort(values)
    is_serial = values[0] in (0, 1, 1000, 1001) or values[0] > 2100  # not ages, and not years
    return bool(is_serial and (values == values[0] + np.arange(len(values))).all())


def _holds_classes(values: NDArray[np.float64], others: Iterable[NDArray[np.float64]]) -> bool:
    """Whether a column has a few consecutive whole numbers, unlike every other column."""

    def levels(values: NDArray[np.float64]) -> NDArray[np.float64] | None:
        values = values[np.isfinite(values)]
        return np.unique(values) if (values == np.rint(values)).all() else None

    classes = levels(values)
    if classes is None or not 2 <= len(classes) <= len(values) // 5:
        return False
    if abs(classes[0]) > 1 or classes[-1] - classes[0] > len(classes):
        return False
    return all(found is None or len(found) > 2 * len(classes) for found in map(levels, others))
