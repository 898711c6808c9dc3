"""The mean of each column in each cluster, for the columns that tell the clusters apart best."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from densepeak.runtime.arrays import Floats, Ints, Points

_MOST_COLUMNS = 16
_MOST_MEANS = 300_000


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
        sums = (np.bincount(labels + 1, _standardize(column)[2]) for column in values.T)
        between = np.array([(each**2 / np.maximum(sizes, 1)).sum() for each in sums])
        chosen = np.sort(np.argsort(-between, kind="stable")[:room])
    columns = [_standardize(values[:, column]) for column in chosen]
    means, spreads = (np.array([column[i] for column in columns]) for i in (0, 1))
    standard = [column[2] for column in columns]
    return Profiles([names[column] for column in chosen], means, spreads, standard, values.shape[1])


def _standardize(column: Floats) -> tuple[float, float, Floats]:
    size = np.abs(column).max() or 1.0  # Squares of the raw values could overflow.
    scaled = column / size
    mean, spread = scaled.mean(), scaled.std()
    return mean * size, spread * size, (scaled - mean) / (spread or 1.0)
