"""The range of the points and of their weights, from which exact sums take their scale."""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, shifted
from densepeak.runtime.workers import Workers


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
    # Narrow rows are taken several at a time, which fills the vectors.
    width = d * -(-64 // d)

    def new_extremes() -> Floats:
        return np.full((3, width), np.inf)

    parts = workers.gather(_widen, points.size, new_extremes, points, grain=width * 2**10)
    low, minus_high, finest = np.min(parts, axis=0).reshape(3, -1, d).min(axis=1)
    lightest, heaviest = weights.min(), weights.max()
    whole = bool(lightest == heaviest == 1 or (weights == np.floor(weights)).all())
    columns = (low, lightest), (-minus_high, heaviest), (finest, lightest)
    low, high, finest = (np.append(*pair) for pair in columns)
    return Extent(n, low, high, finest, whole)


@kernel
def _widen(start: int, stop: int, extremes: Floats, points: Floats) -> None:
    width = extremes.shape[1]
    low, minus_high, finest = flat(extremes[0]), flat(extremes[1]), flat(extremes[2])
    for first in range(start, stop, width):
        values = shifted(points, first)
        for i in range(min(width, stop - first)):
            value = values[i]
            size = abs(value) if value else np.inf
            low[i] = value if value < low[i] else low[i]
            minus_high[i] = -value if -value < minus_high[i] else minus_high[i]
            finest[i] = size if size < finest[i] else finest[i]
