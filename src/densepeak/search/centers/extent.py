"""The range of the points and of their weights, from which exact sums take their scale."""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.workers import Workers
from densepeak.search.extremes import column_extremes


class Extent(NamedTuple):
    """Each array has an entry for each axis, and a last one for the weights."""

    n: int
    low: Floats
    high: Floats
    finest: Floats  # the least magnitude that is not zero; infinite if there is none
    whole: bool  # whether every weight is a whole number

    @staticmethod
    def merge(parts: list["Extent"]) -> "Extent":
        """The extent of several sets of points together."""
        n, low, high, finest, whole = zip(*parts, strict=True)
        return Extent(sum(n), np.min(low, 0), np.max(high, 0), np.min(finest, 0), all(whole))


def measure_extent(points: Floats, weights: Floats, workers: Workers) -> Extent:
    """The extent of at least one point."""
    n, d = points.shape
    parts = workers.gather(
        lambda start, stop, found: found.append(column_extremes(points[start:stop])),
        n,
        list[Floats],
        grain=1 + 2**18 // d,
    )
    low, minus_high, finest = np.min([found for part in parts for found in part], axis=0)
    lightest, heaviest = weights.min(), weights.max()
    whole = bool(lightest == heaviest == 1 or (weights == np.floor(weights)).all())
    columns = (low, lightest), (-minus_high, heaviest), (finest, lightest)
    low, high, finest = (np.append(*pair) for pair in columns)
    return Extent(n, low, high, finest, whole)
