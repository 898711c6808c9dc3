"""The mean of each column in each cluster, for the columns that tell the clusters apart best."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from densepeak.plot.projection import sample
from densepeak.runtime.arrays import Floats, Ints, Points

_MOST_COLUMNS = 16
_MOST_MEANS = 300_000
_SAMPLE_CELLS, _FEWEST_ROWS = 2_000_000, 2_000  # by which the columns are chosen


class Profiles(NamedTuple):
    names: list[str]
    means: Floats
    spreads: Floats
    standard: list[Floats]  # each column in standard deviations from its mean
    total: int  # how many columns there were to choose from

    def scores(self, part: Ints, sizes: Ints) -> Floats:
        """The mean of each standardized column in each part, of shape (parts, columns)."""
        sums = [np.bincount(part, column, len(sizes)) for column in self.standard]
        return np.reshape(sums, (len(sums), len(sizes))).T / np.maximum(sizes, 1)[:, None]

    def describe(self) -> dict[str, Any]:
        means, spreads = self.means.tolist(), self.spreads.tolist()
        return {"names": self.names, "means": means, "spreads": spreads, "total": self.total}


def choose_profiles(
    values: Points | None, names: Sequence[str], labels: Ints, more_parts: int
) -> Profiles:
    """As many columns as a page has room for, beside the clusters and `more_parts` other parts."""
    if values is None or sparse.issparse(values):
        return Profiles([], np.empty(0), np.empty(0), [], 0)
    sizes = np.bincount(labels + 1)
    room = min(_MOST_COLUMNS, _MOST_MEANS // (len(sizes) + more_parts))
    chosen = np.arange(values.shape[1])
    if len(chosen) > room:
        rows = sample(len(values), max(_FEWEST_ROWS, _SAMPLE_CELLS // len(chosen)))
        between = _variance_between(_standardize(values[rows])[2], labels[rows] + 1)
        chosen = np.sort(np.argsort(-between, kind="stable")[:room])
    columns = [_standardize(values[:, column]) for column in chosen]
    means, spreads = (np.array([column[i] for column in columns]) for i in (0, 1))
    standard = [column[2] for column in columns]
    return Profiles([names[column] for column in chosen], means, spreads, standard, values.shape[1])


def _variance_between(standard: Floats, groups: Ints) -> Floats:
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    return np.asarray((1 / np.maximum(np.bincount(groups), 1)) @ (members @ standard) ** 2)


def _standardize(values: Floats) -> tuple[Any, Any, Floats]:
    """The mean and the spread of a column, or of each, and the values in those units."""
    size = np.abs(values).max(axis=0)  # Squares of the raw values could overflow.
    scaled = values / np.where(size, size, 1.0)
    mean, spread = scaled.mean(axis=0), scaled.std(axis=0)
    return mean * size, spread * size, (scaled - mean) / np.where(spread, spread, 1.0)
