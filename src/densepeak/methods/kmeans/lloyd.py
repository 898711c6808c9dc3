"""Lloyd's iterations: one tally of the source for each."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.progress import counter
from densepeak.methods.kmeans.source import Ranking, Source
from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import shifted
from densepeak.search.centers.sums import Frame, cluster_mean, cluster_sizes, move_one
from densepeak.search.centers.vectors import squared_gap

_PUSHES = 300  # Momentum ends after this many iterations, as only plain ones are sure to end.


class Course(NamedTuple):
    """How to iterate, and when to stop early. Gains are of scaled inertia."""

    max_iter: int
    momentum: bool = False  # whether a centre that keeps its direction moves beyond its mean
    center_gain: float = 0.0  # a centre stays where it is if its move would gain less
    total_gain: float = 0.0  # an iteration whose moves together gain less is the last


class Run(NamedTuple):
    centers: Floats
    n_iter: int


def lloyd(
    source: Source, frame: Frame, centers: Floats, course: Course, verbose: bool = False
) -> Run:
    """Move the centres to their clusters' means until they stay. No cluster ends up empty."""
    n_iter, going_on, trail = 0, True, np.zeros((len(centers), centers.shape[1] + 1))
    with counter("iterations", verbose) as count:
        while going_on:
            n_iter += 1
            tally = source.tally(frame, centers)
            if not cluster_sizes(tally).all():
                tally = _fill_empty(source, frame, centers, tally.copy())[0]
                centers = np.full_like(centers, np.inf)  # Each then goes to its mean.
            centers, going_on = _advance(tally, frame.origin, centers, trail, course, n_iter)
            count()
    return Run(_occupy(source, frame, centers), n_iter)


@kernel
def _advance(
    tally: Floats, origin: Floats, centers: Floats, trail: Floats, course: Course, n_iter: int
) -> tuple[Floats, bool]:
    means = np.empty(centers.shape)
    return means, advance(tally, origin, centers, means, trail, course, n_iter)


@inline
def advance(
    tally: Floats,
    origin: Floats,
    centers: Floats,
    means: Floats,
    trail: Floats,
    course: Course,
    n_iter: int,
) -> bool:
    """Write the centres after iteration `n_iter` to `means`. Returns whether another follows.

    An empty cluster's centre stays. Momentum is Nesterov's, begun again for a centre that turns
    back: a row of `trail` is a last mean, then for how many iterations it has kept its direction.
    """
    (k, d), moves, total = centers.shape, False, 0.0
    for cluster in range(k):
        mean, center = shifted(means, cluster * d), shifted(centers, cluster * d)
        gain = cluster_mean(tally, origin, cluster, mean) * squared_gap(mean, center, d)
        if gain >= course.center_gain:
            total += gain
            for axis in range(d):
                moves |= mean[axis] != center[axis]
        else:
            for axis in range(d):
                mean[axis] = center[axis]
    going_on = moves and n_iter < course.max_iter and total >= course.total_gain
    for cluster in range(k if going_on and course.momentum and n_iter < _PUSHES else 0):
        mean, center = shifted(means, cluster * d), shifted(centers, cluster * d)
        last, along = shifted(trail, cluster * (d + 1)), 0.0
        for axis in range(d):
            along += (mean[axis] - center[axis]) * (mean[axis] - last[axis])
        last[d] = last[d] + 1 if n_iter > 1 and 0 < along < np.inf else 0.0
        push = last[d] / (last[d] + 1)
        for axis in range(d):
            mean[axis], last[axis] = mean[axis] + push * (mean[axis] - last[axis]), mean[axis]
    return going_on


def _fill_empty(
    source: Source, frame: Frame, centers: Floats, tally: Floats
) -> tuple[Floats, Floats]:
    """Give each empty cluster the worst-fitted point that is not alone in its own.

    Returns the tally after that, and the centres with each empty one put on its point, unless
    another centre is there already.
    """
    sizes, centers = cluster_sizes(tally), centers.copy()
    empty = np.flatnonzero(sizes == 0).tolist()
    worst = source.top(frame, Ranking(centers), len(centers))
    for i in np.argsort(-worst.priority, kind="stable").tolist():
        if empty and sizes[worst.labels[i]] > 1:
            taker = empty.pop(0)
            move_one(tally, frame, worst.points[i], worst.weights[i], int(worst.labels[i]), taker)
            if worst.priority[i]:
                centers[taker] = worst.points[i]
    return tally, centers


def _occupy(source: Source, frame: Frame, centers: Floats) -> Floats:
    """Centres that are each the nearest of some point."""
    while not cluster_sizes(tally := source.tally(frame, centers)).all():
        before, centers = centers, _fill_empty(source, frame, centers, tally.copy())[1]
        if np.array_equal(before, centers, equal_nan=True):
            # The squared distances between some points are too small for float64.
            return centers.compress(cluster_sizes(source.tally(frame, centers)) > 0, axis=0)
    return centers
