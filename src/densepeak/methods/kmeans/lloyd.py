"""Lloyd's iterations: one tally of the source for each."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.progress import counter
from densepeak.methods.kmeans.source import LocalSource, Ranking, Source
from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import shifted
from densepeak.search.centers.blocks import Blocks, PlainAssigner, assign_blocks
from densepeak.search.centers.sums import Frame, cluster_means, cluster_sizes, move_one
from densepeak.search.centers.vectors import squared_gap

_AHEAD = 1000  # The most iterations in one kernel, during which Ctrl-C is not seen.


class Stop(NamedTuple):
    """When to stop before every centre is its cluster's mean. Gains are of scaled inertia."""

    max_iter: int
    center_gain: float = 0.0  # a centre stays where it is if its move would gain less
    total_gain: float = 0.0  # an iteration whose moves together gain less is the last


class Run(NamedTuple):
    centers: Floats
    n_iter: int


def lloyd(source: Source, frame: Frame, centers: Floats, stop: Stop, verbose: bool = False) -> Run:
    """Move the centres to their clusters' means until they stay. No cluster ends up empty."""
    n_iter, gain = 0, np.inf
    assigner = source.assigner_for(frame, centers) if isinstance(source, LocalSource) else None
    if isinstance(assigner, PlainAssigner):
        centers, n_iter, gain, settled = assigner.iterate(_run_ahead, centers, stop)
        if settled:
            return Run(centers, n_iter)
    with counter("iterations", verbose) as count:
        while n_iter < stop.max_iter and gain >= stop.total_gain:
            n_iter += 1
            tally = source.tally(frame, centers)
            if cluster_sizes(tally).all():
                means, weights = cluster_means(tally, frame.origin)
                moves, gain = _hold_back(means, centers, weights, stop.center_gain)
                if not moves:
                    return Run(centers, n_iter)
            else:
                tally = _fill_empty(source, frame, centers, tally.copy())[0]
                means = cluster_means(tally, frame.origin)[0]
            centers = means
            count()
    return Run(_occupy(source, frame, centers), n_iter)


@kernel
def _run_ahead(
    tally: Floats, frame: Frame, blocks: Blocks, centers: Floats, stop: Stop
) -> tuple[Floats, int, float, bool]:
    """Iterate without Python, until the centres settle, a cluster is empty or a limit is met."""
    k, n_iter, gain = len(centers), 0, np.inf
    while True:
        assign_blocks(tally, frame, blocks, centers)
        going_on = n_iter < min(stop.max_iter, _AHEAD) and gain >= stop.total_gain
        for cluster in range(k):
            going_on &= tally[cluster, 0, -1] > 0
        if not going_on:
            return centers, n_iter, gain, False
        n_iter += 1
        means, weights = cluster_means(tally[:k], frame.origin)
        moves, gain = _hold_back(means, centers, weights, stop.center_gain)
        if not moves:
            return centers, n_iter, gain, True
        centers = means


@kernel
def _hold_back(means: Floats, centers: Floats, weights: Floats, least: float) -> tuple[bool, float]:
    """Put the centre in place of each mean that gains too little.

    Returns whether any centre still moves, and what the moves gain.
    """
    k, d = centers.shape
    moves, total = False, 0.0
    for cluster in range(k):
        mean, center = shifted(means, cluster * d), shifted(centers, cluster * d)
        gain = weights[cluster] * squared_gap(mean, center, d)
        if gain >= least:
            total += gain
            for axis in range(d):
                moves |= mean[axis] != center[axis]
        else:
            for axis in range(d):
                mean[axis] = center[axis]
    return moves, total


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
