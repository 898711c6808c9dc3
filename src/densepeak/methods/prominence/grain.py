"""How a table was recorded: the steps to which its columns are rounded, and its copies.

Neither may pass for a shape. The neighbours of a point in a coarsely rounded column all share its
value there, so each value would be a cluster; and one row with very many copies would tower over
all others. So density is measured on points spread over their steps, with capped weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from densepeak.methods.cutoff import spread_marks, spread_sample
from densepeak.methods.prominence.terrain import NEAR, NEIGHBORS
from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.search.metric import POWERS, Metric

EVEN_SAMPLE = 2**11
_MOST = 0.9  # What holds for this share of the points is usual.
_FEWEST_STEPS = 4  # A column with fewer is taken to name categories.
_SLACK = 0.01  # Steps differ by this share at most, as they do in float32.
_PROBES = 256  # The points whose neighbours tell whether a step is coarse.
_LONGEST_GAP = 64  # Steps. More empty cells say no more.
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with no pattern in its bits


class Rounding(NamedTuple):
    steps: Floats  # of each column that is coarsely rounded, and 0 for the others
    origin: Floats  # any one point


class Grain(NamedTuple):
    """What a sample of the points shows."""

    usual: float  # the weight that few points exceed
    rounding: Rounding | None = None
    cells: Ints | None = None  # of each point, if they are the cells of a histogram of one column


def sample_of(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """All the points with their weights, or a sample if there are more than `size`."""
    if len(weights) > size:
        return spread_sample(weights, size)
    return np.arange(len(weights)), weights


def even_sample(n_points: int) -> Ints:
    """The points that `read_grain` and `take_gauge` look at, whatever their weights."""
    if n_points <= EVEN_SAMPLE:
        return np.arange(n_points)
    return np.unique(spread_marks(n_points, EVEN_SAMPLE).astype(np.intp))


def usual_weight(weights: Floats) -> float:
    place = int(_MOST * len(weights))
    return float(np.partition(weights, place)[place])


def capped(weights: Floats, usual: float) -> Floats:
    """No point counts for more than a whole list of usual neighbours."""
    return np.minimum(weights, NEIGHBORS * usual) if weights.max() > NEIGHBORS * usual else weights


def counted_weights(weights: Floats) -> Floats:
    """The capped weights of all the points."""
    if weights.max() <= NEIGHBORS:
        return weights
    return capped(weights, usual_weight(weights[even_sample(len(weights))]))


def has_steps(metric: Metric) -> bool:
    """Whether a step along a column is a distance of that size."""
    return metric.has_coordinates and metric.name in ("euclidean", *POWERS) and metric.box is None


def read_grain(
    points: Points | None,
    weights: Floats,
    n_points: int,
    distances: Callable[[int, Floats], Floats],
) -> Grain:
    """From the `even_sample`, whose `points` are None unless the metric `has_steps`.

    `distances(k, queries)` are those to the k-th nearest of all the points.
    """
    grain = Grain(usual_weight(weights))
    if points is None or len(points) <= _FEWEST_STEPS:
        return grain
    gaps = np.diff(np.sort(points.T), axis=1)
    levels = 1 + np.count_nonzero(gaps, axis=1)
    if np.count_nonzero(levels > 1) == 1:
        line = gaps[levels.argmax()]
        if len(points) < n_points or not (step := _even_step(line)):
            return grain
        apart = np.clip(np.rint(line / step), 1, _LONGEST_GAP).astype(np.int64)
        return grain._replace(cells=np.append(0, np.cumsum(apart)))
    steps = np.zeros(len(gaps))
    for column in np.flatnonzero((levels > _FEWEST_STEPS) & (2 * levels <= len(points))):
        steps[column] = _even_step(gaps[column])
    if steps.any():
        near = distances(NEAR + 1, points[:: 1 + len(points) // _PROBES].copy())
        steps[steps <= (1 + _SLACK) * np.sort(near)[int((1 - _MOST) * len(near))]] = 0
    return grain._replace(rounding=Rounding(steps, points[0])) if steps.any() else grain


def _even_step(gaps: Floats) -> float:
    """The size that most of the gaps between a column's sorted values have, or 0."""
    gaps = np.sort(gaps[gaps > 0])
    step = float(gaps[(len(gaps) - 1) // 2])
    alike = np.count_nonzero(np.abs(gaps - step) <= _SLACK * step)
    return step if alike >= max(len(gaps) / 2, _FEWEST_STEPS) else 0.0


def unrounded(points: Floats, rounding: Rounding) -> Floats:
    """Each point somewhere within its steps, by a hash of its place that is free of units."""
    steps, origin = rounding
    keys: NDArray[np.uint64] = np.zeros(len(points), np.uint64)
    for column, start in zip(points.T, origin, strict=True):
        with np.errstate(over="ignore"):
            place = ((column - start) / steps.max()).astype(np.float32)
        keys = _mixed(keys ^ place.view(np.uint32))
    moved = points.copy()
    for column in np.flatnonzero(steps):
        keys = _mixed(keys)
        moved[:, column] += steps[column] * (keys / 2.0**64 - 0.5)
    return moved


def _mixed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    keys = (keys + _MIXER) * _MIXER
    keys ^= keys >> np.uint64(32)
    return keys * _MIXER
