"""Lloyd's iterations: one tally of the source for each."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.source import Ranking, Source
from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.search.centers.sums import Frame, cluster_means, cluster_sizes, move_one


class Run(NamedTuple):
    centers: Floats
    n_iter: int


def lloyd(source: Source, frame: Frame, centers: Floats, max_iter: int, enough: float = 0.0) -> Run:
    """Move the centres to their clusters' means until they stay. No cluster ends up empty.

    It stops sooner when such a move lowers the inertia, in scaled weights, by less than `enough`.
    """
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        tally = source.tally(frame, centers)
        complete = cluster_sizes(tally).all()
        if not complete:
            tally = _fill_empty(source, frame, centers, tally.copy())[0]
        before, (centers, weights) = centers, cluster_means(tally, frame.origin)
        moved, gain = _progress(before, centers, weights)
        if complete and not moved:
            return Run(centers, n_iter)
        if not moved or gain < enough:
            break
    return Run(_occupy(source, frame, centers), n_iter)


@kernel
def _progress(before: Floats, after: Floats, weights: Floats) -> tuple[bool, float]:
    """Whether any centre moved, and by how much the move to the means lowers the inertia."""
    moved, gain = False, 0.0
    for center in range(len(after)):
        squared = 0.0
        for axis in range(after.shape[1]):
            step = after[center, axis] - before[center, axis]
            moved |= step != 0
            squared += step * step
        gain += weights[center] * squared
    return moved, gain


def _fill_empty(
    source: Source, frame: Frame, centers: Floats, tally: Floats
) -> tuple[Floats, Floats]:
    """Give each empty cluster the worst-fitted point that is not alone in its own.

    Returns the tally after that, and the centres with each empty one put on its point.
    """
    sizes, centers = cluster_sizes(tally), centers.copy()
    empty = np.flatnonzero(sizes == 0).tolist()
    worst = source.top(frame, Ranking(centers), len(centers))
    for i in np.argsort(-worst.priority, kind="stable").tolist():
        if empty and sizes[worst.labels[i]] > 1:
            taker = empty.pop(0)
            move_one(tally, frame, worst.points[i], worst.weights[i], int(worst.labels[i]), taker)
            centers[taker] = worst.points[i]
    return tally, centers


def _occupy(source: Source, frame: Frame, centers: Floats) -> Floats:
    """Centres that are each the nearest of some point."""
    while not cluster_sizes(tally := source.tally(frame, centers)).all():
        before, centers = centers, _fill_empty(source, frame, centers, tally.copy())[1]
        if np.array_equal(before, centers):
            # The squared distances between some points are too small for float64.
            return centers.compress(cluster_sizes(source.tally(frame, centers)) > 0, axis=0)
    return centers
