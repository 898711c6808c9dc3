"""Telling measurements from identifiers and labels."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from densepeak.files.table import listing

_IDENTIFIERS = {
    "id",
    "ids",
    "uuid",
    "guid",
    "idx",
    "rowid",
    "geonameid",
    "zip",
    "zipcode",
    "postcode",
}
_IDENTIFIERS_ALONE = {"index", "key", "no", "nr", "#", "unnamed", "index level", "row number"}
_LABELS = {"class", "classes", "label", "labels", "cluster", "category", "truth", "species"}
_LABELS_ALONE = {"target", "group", "type", "outcome", "y true", "gt"}
_DATES = {"date", "datetime", "timestamp"}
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
    if words[-1] in _IDENTIFIERS or words[0] == "id" or " ".join(words) in _IDENTIFIERS_ALONE:
        return "identifier"
    if words[-1] in _LABELS or " ".join(words) in _LABELS_ALONE:
        return "label"
    if _DATES.intersection(words):
        return "date"
    return None


def roles_by_values(
    numbers: Mapping[str, NDArray[np.float64]], names: Sequence[str], named: bool
) -> dict[str, str]:
    """The columns among `numbers` whose values give them away. `names` has all the columns."""
    roles = {}
    for name, values in numbers.items():
        if 2 * np.isnan(values).sum() > len(values):
            roles[name] = "mostly empty"
        elif name.lower() not in _AXES and _counts_rows(values):
            roles[name] = "row numbers"
    rest = {name: values for name, values in numbers.items() if name not in roles}
    if not named and len(rest) > 2 and names[-1] in numbers:
        ends = (name for name in (names[-1], names[0]) if name in rest)
        if label := next((name for name in ends if _holds_classes(name, rest)), None):
            roles[label] = "looks like class numbers"
    return roles if rest else {}


def _counts_rows(values: NDArray[np.float64]) -> bool:
    return len(values) >= _MIN_ROWS and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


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
