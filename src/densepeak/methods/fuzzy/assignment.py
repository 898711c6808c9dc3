"""Grow from the centres, then vote, then go to the nearest labelled point."""

import numpy as np

from densepeak.methods.components import components
from densepeak.methods.fuzzy.voting import vote
from densepeak.methods.lists import AHEAD, Lists, fetch, grain, in_blocks, span
from densepeak.methods.neighbor_peaks import NearestRows
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.lookup import look_up
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index, Standing


def growth_limits(near: NearestRows, weights: Floats, workers: Workers) -> Floats:
    """The longest step that labels each point: its mean neighbour distance; -1 for an outlier."""
    farthest, limits = near.distances[:, -1].copy(), np.empty(len(weights))
    listed = farthest < np.inf
    total = np.where(listed, farthest * weights, 0.0).sum()
    usual = total / max(weights.sum(where=listed), 1)

    def measure(rows: slice) -> None:
        limits[rows] = np.where(farthest[rows] <= usual, near.distances[rows].mean(axis=1), -1.0)

    in_blocks(measure, near.ids.shape, workers)
    return limits


def assign_fuzzy(index: Index, near: NearestRows, limits: Floats, centers: Ints) -> Ints:
    """Label the points. Only in a sparse graph can one be out of touch with them all, and be -1."""
    labels, lists = np.full(len(index), -1, np.int32), Lists.of_rows(*near)
    labels[centers] = np.arange(len(centers))
    _grow(lists, limits, centers.astype(np.int32), labels)
    groups = components(lists, labels < 0, index.workers)
    waiting = np.flatnonzero(_settle_uncontested(lists, groups, labels, index.workers))
    if len(waiting):
        vote(near, waiting, groups[waiting], len(centers), labels, index.workers)
    left = np.flatnonzero(labels < 0).astype(np.int32)
    if len(left):
        # Taken in order, each finds the labelled points and the lower ones that are left.
        labelled = (labels >= 0).astype(np.float64)
        hosts = index.nearest_denser(labelled, index.points[left], Standing(labelled[left], left))
        _follow(left, hosts.ids, labels)
    return labels


def _settle_uncontested(lists: Lists, groups: Ints, labels: Ints, workers: Workers) -> Bools:
    """Where a group of unlabelled points sees one cluster, that wins wherever its votes reach.

    Returns the points of the other groups.
    """
    n = len(labels)
    lowest, highest = np.empty((2, n), np.int32)
    workers.run(_clusters_seen, n, lists, labels, lowest, highest, grain=grain(n))
    seeds = np.flatnonzero(highest >= 0).astype(np.int32)
    group, lowest, highest = groups[seeds], lowest[seeds], highest[seeds]
    some_cluster, contested = np.empty(n, np.int32), np.zeros(n, np.bool_)
    some_cluster[group] = highest
    contested[group[(lowest != highest) | (highest != some_cluster[group])]] = True
    sure = ~contested[group]
    labels[seeds[sure]] = highest[sure]
    _grow(lists, np.full(n, np.inf), seeds[sure], labels)
    return np.asarray(look_up(contested, groups, False))


@kernel
def _clusters_seen(
    start: int, stop: int, lists: Lists, labels: Ints, lowest: Ints, highest: Ints
) -> None:
    """The range of clusters in each unlabelled point's list. `highest` is -1 if there is none."""
    for i in range(start, stop):
        low, high = len(labels), -1
        if flat(labels)[i] < 0:
            for entry in range(*span(lists, i)):
                label = flat(labels)[flat(lists.ids)[entry]]
                low, high = min(low, label if label >= 0 else low), max(high, label)
        flat(lowest)[i], flat(highest)[i] = low, high


@kernel
def _grow(lists: Lists, limits: Floats, seeds: Ints, all_labels: Ints) -> None:
    """Breadth first from all the seeds, which take their free neighbours unconditionally."""
    ids, distances, labels = flat(lists.ids), flat(lists.distances), flat(all_labels)
    queue, taken, size = np.empty(len(all_labels), np.int32), 0, len(seeds)
    for i in range(size):
        queue[i] = seeds[i]
    while taken < size:
        point, is_seed = flat(queue)[taken], taken < len(seeds)
        taken += 1
        fetch(lists, flat(queue)[min(taken + AHEAD, size - 1)], True)
        for entry in range(*span(lists, point)):
            j = ids[entry]
            if labels[j] < 0 and (is_seed or distances[entry] <= flat(limits)[j]):
                labels[j], flat(queue)[size] = labels[point], j
                size += 1


@kernel
def _follow(points: Ints, hosts: Ints, labels: Ints) -> None:
    for i in range(len(points)):
        if hosts[i] >= 0:
            labels[points[i]] = labels[hosts[i]]
