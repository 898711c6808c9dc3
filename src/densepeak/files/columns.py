"""Choosing the columns to cluster on."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.files.kinds import BINARY, why_not_numbers
from densepeak.files.names import find_column, listing
from densepeak.files.numbers import to_numbers
from densepeak.files.roles import (
    earlier_results,
    is_identifier,
    role_by_name,
    roles_by_values,
    words_of,
)
from densepeak.files.table import Table

_UNNAMED = re.compile(r"\s*|\.\.\.1")  # the latter is what readr makes of an empty name


class NothingToClusterError(ValueError):
    """The table is readable, but has no column or no row to cluster."""


class Choice(NamedTuple):
    """What the caller says about columns, each by name or 1-based position."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    weight: str | None = None
    truth: str | None = None


class Columns(NamedTuple):
    used: list[str]
    left_out: dict[str, str]  # every other column, with the reason
    weight: str | None
    truth: str | None


def choose_columns(
    kinds: Mapping[str, str | None], choice: Choice, metric: str = "euclidean"
) -> Columns:
    """Choose from names and types alone.

    `kinds` has every column in order, with None for one of numbers and otherwise the reason
    why it is not.
    """
    names = list(kinds)
    weight, truth = (
        None if wanted is None else find_column(wanted, names)
        for wanted in (choice.weight, choice.truth)
    )
    set_aside = dict.fromkeys(_find_all(choice.exclude, names), "excluded")
    set_aside |= {name: role for name, role in ((weight, "weight"), (truth, "truth")) if name}
    if choice.columns:
        used = _find_all(choice.columns, names)
        if both := [name for name in used if name in set_aside]:
            raise ValueError(f"column {both[0]!r} is in --columns, and also {set_aside[both[0]]}")
        reasons = dict.fromkeys(set(names) - set(used), "not chosen") | set_aside
    else:
        reasons = {name: why for name in names if (why := role_by_name(name) or kinds[name])}
        reasons |= set_aside
        used = [name for name in names if name not in reasons]
        if not used:
            used = [name for name in names if reasons[name] == BINARY]
            reasons = {name: why for name, why in reasons.items() if why != BINARY}
        if metric == "haversine" and (pair := _latitude_longitude(used)):
            reasons |= dict.fromkeys(set(used) - set(pair), "not a coordinate")
            used = pair
    left_out = {name: reasons[name] for name in names if name in reasons}
    if not used:
        found = listing([f"{name} ({why})" for name, why in left_out.items()])
        raise NothingToClusterError(
            f"no column to cluster on among {found}; name some with --columns"
        )
    return Columns(used, left_out, weight, truth)


def _find_all(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each entry is one column's name, or several names with commas between them."""
    known = set(names)
    parts = (part for entry in wanted for part in ([entry] if entry in known else entry.split(",")))
    return list(dict.fromkeys(p if p in known else find_column(p.strip(), names) for p in parts))


def _with_parts(wanted: Sequence[str], table: Table) -> Sequence[str]:
    """The names, with that of a column of vectors replaced by those of its parts."""
    if not table.vectors:
        return wanted
    names = _find_all(wanted, table.names)
    return [part for name in names for part in table.vectors.get(name, [name])]


def _square_columns(table: Table, choice: Choice) -> list[str]:
    """The columns of a matrix of distances, whose names are those of points and mean nothing."""
    aside = _find_all([*choice.exclude, *filter(None, (choice.weight, choice.truth))], table.names)
    aside += [] if table.header[0].strip() else table.names[:1]
    names = [n for n in table.names if n not in aside and not why_not_numbers(table, n)]
    return names if len(names) == len(table.cells) else []


def _latitude_longitude(names: Sequence[str]) -> list[str]:
    latitudes = [name for name in names if {"lat", "latitude"} & set(words_of(name).split())]
    longitudes = [
        name for name in names if {"lon", "lng", "long", "longitude"} & set(words_of(name).split())
    ]
    return latitudes + longitudes if len(latitudes) == len(longitudes) == 1 else []


def _column_kinds(table: Table) -> dict[str, str | None]:
    """For each column, None if it holds numbers to cluster on, or the reason why not."""
    kinds = {
        name: table.labels.get(name)
        or ("identifier" if is_identifier(table, name) else why_not_numbers(table, name))
        for name in table.names
    }
    kinds |= dict.fromkeys(earlier_results(table.names), "earlier result")
    unnamed = len(list(takewhile(_UNNAMED.fullmatch, table.header)))
    if unnamed < len(kinds):
        kinds |= dict.fromkeys(table.names[:unnamed], "unnamed index")
    return kinds


def read_columns(
    table: Table, choice: Choice, metric: str = "euclidean"
) -> tuple[Columns, NDArray[np.float64], NDArray[np.float64] | None]:
    """Choose columns by their values too. Returns the choice, its matrix and the weights."""
    choice = choice._replace(
        columns=_with_parts(choice.columns, table), exclude=_with_parts(choice.exclude, table)
    )
    if metric == "precomputed" and not choice.columns:
        choice = choice._replace(columns=_square_columns(table, choice))
    columns = choose_columns(_column_kinds(table), choice, metric)
    numbers = to_numbers(table, columns.used + ([columns.weight] if columns.weight else []))
    weights, numbers = numbers[-1] if columns.weight else None, numbers[: len(columns.used)]
    if choice.columns or metric == "precomputed":
        return columns, numbers.T, weights
    labelled = table.named or columns.truth is not None
    if roles := roles_by_values(columns.used, numbers, table.names, labelled):
        reasons = columns.left_out | roles
        numbers = numbers[[name not in roles for name in columns.used]]
        columns = columns._replace(
            used=[name for name in columns.used if name not in roles],
            left_out={name: reasons[name] for name in table.names if name in reasons},
        )
    return columns, numbers.T, weights
