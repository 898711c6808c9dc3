"""Putting columns on one scale, in a way that does not depend on the order of the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Scaling(NamedTuple):
    """A scaled value is (value - offset) / scale."""

    offset: NDArray[np.float64]
    scale: NDArray[np.float64]

    def apply(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(over="ignore"):  # an estimator names the row that became infinite
            scaled = X - self.offset
            return np.divide(scaled, self.scale, out=scaled)


def fit_scaling(
    X: NDArray[np.float64], kind: str, weights: NDArray[np.float64] | None, names: Sequence[str]
) -> Scaling:
    """Scale to [0, 1] ("minmax") or to mean 0 and deviation 1 ("standard").

    A weight counts as that many copies of its row. A constant column becomes 0.
    """
    if weights is not None:
        X, weights = X[weights > 0], weights[weights > 0]
    low, high = X.min(axis=0), X.max(axis=0)
    for column in np.flatnonzero(high / 2 - low / 2 > np.finfo(float).max / 2).tolist():
        raise ValueError(
            f"column {names[column]!r} runs from {low[column]:.3g} to {high[column]:.3g}, a range "
            "too wide for a float to scale by; if those mark missing values, empty the cells"
        )
    if kind == "minmax":
        offset, scale = low, high - low
    else:
        offset, scale = np.array([_mean_and_deviation(column, weights) for column in X.T]).T
    return Scaling(offset, np.where(scale > 0, scale, 1.0))


def _mean_and_deviation(
    column: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> tuple[float, float]:
    # Sums run over the sorted distinct values, so neither order nor copies change a bit.
    if weights is None:
        values, counts = np.unique(column, return_counts=True)
    else:
        order = np.lexsort((weights, column))
        values, starts = np.unique(column[order], return_index=True)
        counts = np.add.reduceat(weights[order], starts)
    shares = counts / counts.sum()
    mean = (values * shares).sum()
    unit = np.abs(values - mean).max() or 1.0  # so that no square overflows or vanishes
    return mean, unit * np.sqrt((((values - mean) / unit) ** 2 * shares).sum())
