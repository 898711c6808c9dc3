"""How a table was recorded: the steps to which its columns are rounded, and its copies.

Neither may pass for a shape. The neighbours of a point in a coarsely rounded column all share its
value there, so each value would be a cluster; so would each group of near-copies; and one row with
very many copies would tower over all others. So density is measured on points spread over their
steps, with capped weights.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from densepeak.methods.count import FEW_HEAPS
from densepeak.methods.cutoff import spread_marks, spread_sample
from densepeak.methods.prominence.terrain import NEAR, NEIGHBORS
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.metric import POWERS, Metric

EVEN_SAMPLE = 2**11
_MOST = 0.9  # What holds for this share of the points is usual.
_FEWEST_STEPS = 4  # A column with fewer is taken to name categories.
_SLACK = 0.01  # Steps differ by this share at most, as they do in float32.
_DRIFT = 1.5  # On a curved scale, such as the log of a count, the next step differs by less.
_PROBES = 256  # The points whose neighbours tell how long a step is.
_LONGEST_GAP = 64  # Steps. More empty cells say no more.
_FEWEST_GROUPS = 100  # Fewer groups of near-copies are taken to be the clusters.
_BLUR = 4.0  # In the plane, near-copies spread over this many times the distance to the 8th group.
_LARGEST = np.finfo(np.float64).max
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with no pattern in its bits


# The reduced distances from some queries to their k-th nearest of all the points.
Search: TypeAlias = Callable[[int, Floats], Floats]


class Ruler(NamedTuple):
    """The steps of a column, at some of its values in rising order."""

    values: Floats
    steps: Floats

    @staticmethod
    def even(step: float) -> "Ruler":
        return Ruler(np.zeros(1), np.array([step]))

    def at(self, column: Floats) -> Floats:
        return self.steps[np.searchsorted(self.values[:-1], column)]


class Rounding(NamedTuple):
    rulers: dict[int, Ruler]  # of the columns in which points are spread
    origin: Floats  # a place amid the points
    precision: type = (
        np.float32
    )  # of the hash: coarse, to ignore units, unless points are too close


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
    """Whether the size of a step along a column tells its length."""
    names = ("euclidean", "sqeuclidean", "haversine", "minkowski", *POWERS)
    return metric.has_coordinates and metric.name in names


@np.errstate(over="ignore", invalid="ignore")
def read_grain(
    points: Floats | None, weights: Floats, n_points: int, metric: Metric, search: Search
) -> Grain:
    """From the `even_sample`, whose `points` are None unless the metric `has_steps`."""
    grain = Grain(usual_weight(weights))
    if points is None or len(points) <= _FEWEST_STEPS:
        return grain
    columns = np.sort(points.T)
    gaps = np.diff(columns, axis=1)
    levels = 1 + np.count_nonzero(gaps, axis=1)
    if np.count_nonzero(levels > 1) == 1:
        line = gaps[levels.argmax()]
        if len(points) < n_points or metric.box is not None or not (step := _even_step(line)):
            return grain
        apart = np.clip(np.rint(line / step), 1, _LONGEST_GAP).astype(np.int64)
        return grain._replace(cells=np.append(0, np.cumsum(apart)))
    stepped = np.flatnonzero((levels > _FEWEST_STEPS) & (2 * levels <= len(points)))
    rulers = {int(column): ruler for column in stepped if (ruler := _ruler(columns[column]))}
    if not rulers:
        return grain
    origin, probes, edge = _middle(points), _probes(points), int((1 - _MOST) / 2 * len(points))
    units, near = _unit_lengths(metric, origin), _lengths(search(NEAR + 1, probes), metric)
    spans = columns[:, -1 - edge] * units - columns[:, edge] * units

    def is_coarse(column: int, ruler: Ruler) -> bool:
        lengths = ruler.at(probes[:, column]) * units[column]
        # A few values that lie farther apart than all else varies name categories.
        if levels[column] <= FEW_HEAPS and lengths.min() > np.hypot.reduce(
            np.delete(spans, column)
        ):
            return False
        return bool(np.mean(lengths > (1 + _SLACK) * near) > 1 - _MOST)

    rulers = {column: ruler for column, ruler in rulers.items() if is_coarse(column, ruler)}
    return grain._replace(rounding=Rounding(rulers, origin)) if rulers else grain


@np.errstate(over="ignore", divide="ignore", invalid="ignore")
def with_near_copies(
    grain: Grain,
    points: Floats | None,
    lists: Floats,
    n_points: int,
    metric: Metric,
    search: Search,
) -> Grain | None:
    """The grain of a table that is mostly near-copies, or None for any other.

    `lists` are the reduced distances to the neighbours of the `even_sample`. A group of g points is
    near-copies if the next point is g squared times farther than the last of them: the larger the
    group, the more it takes to deny that it is a cluster.
    """
    if points is None or n_points < 2 * _FEWEST_GROUPS:
        return None
    lengths, sizes = _lengths(_probes(lists), metric), np.arange(2, lists.shape[1] + 1)
    jumps = lengths[:, 1:] > lengths[:, :-1] * sizes**2
    size = (jumps * sizes).max(axis=1, initial=1)
    if np.mean(size > 2) <= 0.5 or n_points * np.mean(1 / size) < _FEWEST_GROUPS:
        return None
    origin = _middle(points)
    units = _unit_lengths(metric, origin)
    varied = np.flatnonzero((points != origin).any(axis=0) & (units > 0))
    apart = _lengths(search(int((NEAR + 1) * size.mean()), _probes(points)), metric)
    # However many the columns, a point moves as far as it would in the plane.
    norm = 2 if metric.squared else POWERS.get(metric.name, dict(metric.params).get("p", 1))
    steps = np.minimum(_BLUR * np.median(apart) * (2 / len(varied)) ** (1 / norm) / units, _LARGEST)
    rulers = {int(column): Ruler.even(steps[column]) for column in varied}
    for column, ruler in grain.rounding.rulers.items() if grain.rounding else ():
        rulers[column] = ruler._replace(steps=np.maximum(ruler.steps, steps[column]))
    return grain._replace(rounding=Rounding(rulers, origin, np.float64))


def _middle(points: Floats) -> Floats:
    return np.asarray(np.partition(points, len(points) // 2, axis=0)[len(points) // 2])


def _probes(rows: Floats) -> Floats:
    return rows[:: 1 + len(rows) // _PROBES].copy()


def _lengths(reduced: Floats, metric: Metric) -> Floats:
    return np.sqrt(reduced) if metric.squared else reduced


def _unit_lengths(metric: Metric, origin: Floats) -> Floats:
    """How long a step of 1 along each column is there, on the scale of `_lengths`."""
    if metric.name == "haversine":
        return np.radians([1, np.cos(np.radians(origin[0]))])
    axes = np.ones(len(origin)) if metric.axes is None else np.abs(metric.axes)
    return metric.scale * (axes if axes.ndim == 1 else np.hypot.reduce(axes, axis=1))


def _ruler(column: Floats) -> Ruler | None:
    """The steps of a sorted column, if they are even or change smoothly."""
    gaps = np.diff(column)
    if step := _even_step(gaps):
        return Ruler.even(step)
    values = np.unique(column[1:][gaps == 0])  # A few finer values hide no step.
    if len(values) <= _FEWEST_STEPS:
        return None
    gaps = np.diff(values)
    if step := _even_step(gaps):
        return Ruler.even(step)
    gaps = np.pad(gaps, 1, "edge")
    short, long = np.minimum(gaps[1:], gaps[:-1]), np.maximum(gaps[1:], gaps[:-1])
    smooth = np.count_nonzero((long < _DRIFT * short)[1:-1])
    if smooth < max(len(values) / 2, _FEWEST_STEPS):
        return None
    return Ruler(values, np.minimum(short / 2 + long / 2, _DRIFT * short))


def _even_step(gaps: Floats) -> float:
    """The size that most of the gaps between a column's sorted values have, or 0."""
    gaps = np.sort(gaps[gaps > 0])
    step = float(gaps[(len(gaps) - 1) // 2])
    alike = np.count_nonzero(np.abs(gaps - step) <= _SLACK * step)
    return step if alike >= max(len(gaps) / 2, _FEWEST_STEPS) else 0.0


@np.errstate(over="ignore")
def unrounded(points: Floats, rounding: Rounding, metric: Metric) -> Floats:
    """Each point somewhere within its steps, by a hash of its place that is free of units."""
    rulers, origin, precision = rounding
    unit = max(ruler.steps.max() for ruler in rulers.values())
    keys: NDArray[np.uint64] = np.zeros(len(points), np.uint64)
    for column, start in zip(points.T, origin, strict=True):
        place: Floats = ((column - start) / unit).astype(precision)
        keys = _mixed(keys ^ place.view(f"u{place.itemsize}"))
    moved = points.copy()
    for axis, ruler in rulers.items():
        keys, column = _mixed(keys), points[:, axis]
        shift = ruler.at(column) * (keys / 2.0**64 - 0.5)
        moved[:, axis] = np.clip(column + shift, -_LARGEST, _LARGEST)
    return moved if metric.box is None else metric.standardize(moved)


def _mixed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    keys = (keys + _MIXER) * _MIXER
    keys ^= keys >> np.uint64(32)
    return keys * _MIXER
