"""Lloyd's iterations: one tally of the source for each."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.source import Ranking, Source
from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import shifted
from densepeak.search.centers.sums import Frame, cluster_means, cluster_sizes, move_one
from densepeak.search.centers.vectors import squared_gap


class Run(NamedTuple):
    centers: Floats
    n_iter: int


def lloyd(
    source: Source, frame: Frame, centers: Floats, max_iter: int, worthwhile: float = 0.0
) -> Run:
    """Move the centres to their clusters' means until they stay. No cluster ends up empty.

    A centre also stays if its move would lower the scaled inertia by less than `worthwhile`.
    """
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        tally = source.tally(frame, centers)
        if not cluster_sizes(tally).all():
            tally = _fill_empty(source, frame, centers, tally.copy())[0]
            centers = cluster_means(tally, frame.origin)[0]
            continue
        means, weights = cluster_means(tally, frame.origin)
        if not _hold_back(means, centers, weights, worthwhile):
            return Run(centers, n_iter)
        centers = means
    return Run(_occupy(source, frame, centers), n_iter)


@kernel
def _hold_back(means: Floats, centers: Floats, weights: Floats, worthwhile: float) -> bool:
    """Put the centre in place of each mean that is not worth the move. Returns whether any is."""
    k, d = centers.shape
    moves = False
    for cluster in range(k):
        mean, center, differs = shifted(means, cluster * d), shifted(centers, cluster * d), False
        for axis in range(d):
            differs |= mean[axis] != center[axis]
        if weights[cluster] * squared_gap(mean, center, d) >= worthwhile:
            moves |= differs
        else:
            for axis in range(d):
                mean[axis] = center[axis]
    return moves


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
