"""FKNN-DPC's assignment (Xie et al., 2016): grow from the centres, then vote, then go nearest."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.components import components
from densepeak.methods.lists import Lists
from densepeak.methods.neighbor_peaks import NearestRows
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index, Standing


class _Ballots(NamedTuple):
    """Each point's scores, in a linked list that starts at the entry with the point's number."""

    cluster: Ints  # -1 while the entry is unused
    score: Floats
    following: Ints  # 0 at the end of a list
    size: Ints  # one number: how many entries are taken


class _Heap(NamedTuple):
    """The points that have a score, best first; of two with one score, the lower."""

    points: Ints
    scores: Floats
    place: Ints  # of each point: 1 + where it stands, or 0
    size: Ints  # one number


def growth_limits(near: NearestRows, weights: Floats) -> Floats:
    """The longest step that labels each point: its mean neighbour distance; -1 for an outlier."""
    farthest = near.distances[:, -1]
    listed = farthest < np.inf
    total = np.where(listed, farthest * weights, 0.0).sum()
    inlier = farthest <= total / max(weights.sum(where=listed), 1)
    return np.where(inlier, near.distances.mean(axis=1), -1.0)


def assign_fuzzy(index: Index, near: NearestRows, limits: Floats, centers: Ints) -> Ints:
    """Label the points. Only in a sparse graph can one be out of touch with them all, and be -1."""
    labels = np.full(len(index), -1, np.int32)
    labels[centers] = np.arange(len(centers))
    _grow(near, limits, centers.astype(np.int32), labels)
    _vote(near, len(centers), labels, index.workers)
    left = np.flatnonzero(labels < 0).astype(np.int32)
    if len(left):
        # Taken in order, each finds the labelled points and the lower ones that are left.
        labelled = (labels >= 0).astype(np.float64)
        hosts = index.nearest_denser(labelled, index.points[left], Standing(labelled[left], left))
        _follow(left, hosts.ids, labels)
    return labels


@kernel
def _grow(near: NearestRows, limits: Floats, centers: Ints, all_labels: Ints) -> None:
    """Breadth first from all the centres, which take their free neighbours unconditionally."""
    ids, distances, labels = flat(near.ids), flat(near.distances), flat(all_labels)
    n, k = near.ids.shape
    queue, taken, size = np.empty(n + 1, np.int32), 0, len(centers)
    queue[:size] = centers
    while taken < size:
        point, is_center = flat(queue)[taken], taken < len(centers)
        taken += 1
        for entry in range(point * k, (point + 1) * k):
            j = ids[entry]
            if j >= 0 and labels[j] < 0 and (is_center or distances[entry] <= flat(limits)[j]):
                labels[j], flat(queue)[size] = labels[point], j
                size += 1


@inline
def _add_score(ballots: _Ballots, point: int, cluster: int, vote: float) -> float:
    clusters, following, entry = flat(ballots.cluster), flat(ballots.following), point
    while clusters[entry] >= 0 and clusters[entry] != cluster:
        if following[entry] == 0:
            following[entry] = ballots.size[0]
            clusters[following[entry]] = -1
            ballots.size[0] += 1
        entry = following[entry]
    clusters[entry] = cluster
    flat(ballots.score)[entry] += vote
    return float(flat(ballots.score)[entry])


@inline
def _winner(ballots: _Ballots, point: int) -> int:
    """The cluster with the top score; of several, the first."""
    clusters, scores, following = flat(ballots.cluster), flat(ballots.score), ballots.following
    best, entry = point, following[point]
    while entry:
        if (scores[entry], clusters[best]) > (scores[best], clusters[entry]):
            best = entry
        entry = following[entry]
    return int(clusters[best])


@inline
def _precedes(heap: _Heap, at: int, point: int, score: float) -> bool:
    other = flat(heap.scores)[at]
    return bool((other > score) | ((other == score) & (flat(heap.points)[at] < point)))


@inline
def _put(heap: _Heap, at: int, point: int, score: float) -> None:
    flat(heap.points)[at], flat(heap.scores)[at], flat(heap.place)[point] = point, score, at + 1


@inline
def _sift_up(heap: _Heap, at: int, point: int, score: float) -> None:
    while at and not _precedes(heap, (at - 1) >> 1, point, score):
        above = (at - 1) >> 1
        _put(heap, at, flat(heap.points)[above], flat(heap.scores)[above])
        at = above
    _put(heap, at, point, score)


@inline
def _offer(heap: _Heap, point: int, score: float) -> None:
    """Enter a point with a positive score, or raise its score."""
    at = flat(heap.place)[point] - 1
    if at < 0 and score > 0:
        heap.size[0] += 1
        _sift_up(heap, heap.size[0] - 1, point, score)
    elif at >= 0 and score > flat(heap.scores)[at]:
        _sift_up(heap, at, point, score)


@inline
def _pop(heap: _Heap) -> int:
    points, scores = flat(heap.points), flat(heap.scores)
    heap.size[0] -= 1
    top, last, at = points[0], heap.size[0], 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += _precedes(heap, child + 1, points[child], scores[child])
        _put(heap, at, points[child], scores[child])
        at = child
    _sift_up(heap, at, points[last], scores[last])
    return int(top)


@inline
def _cast(near: NearestRows, voter: int, labels: Ints, ballots: _Ballots, heap: _Heap) -> None:
    """Add a point's votes to its own scores or, once it has a label, to its neighbours'."""
    ids, distances, k = flat(near.ids), flat(near.distances), near.ids.shape[1]
    own, total = flat(labels)[voter], 0.0
    for entry in range(voter * k, (voter + 1) * k):
        total += 1 / (1 + distances[entry])
    for entry in range(voter * k, (voter + 1) * k):
        j = ids[entry]
        if j >= 0 and (flat(labels)[j] < 0) != (own < 0):
            point, cluster = (voter, flat(labels)[j]) if own < 0 else (j, own)
            closeness = 1 / (1 + distances[entry])
            _offer(heap, point, _add_score(ballots, point, cluster, closeness**2 / total))


def _vote(near: NearestRows, n_clusters: int, labels: Ints, workers: Workers) -> None:
    """Label the point with the top score, again and again, while there is one.

    Votes pass only between unlabelled neighbours, so each connected group of them votes alone.
    """
    n, k = near.ids.shape
    groups = components(Lists.of_rows(*near), labels < 0, workers)
    waiting = np.flatnonzero(labels < 0)
    groups = groups[waiting].astype(np.int64)
    waiting = np.sort(groups << 32 | waiting).astype(np.int32)
    starts = np.append(0, np.cumsum(np.bincount(groups)))
    spare = min(k, n_clusters)
    room = n + len(waiting) * spare
    clusters = np.empty(room, np.int32)
    clusters[:n] = -1
    ballots = _Ballots(clusters, np.zeros(room), np.zeros(room, np.int64), np.full(1, n))
    args = near, waiting, starts, ballots, spare, np.zeros(n, np.int32), labels
    workers.run(_vote_in_groups, len(starts) - 1, *args)


@kernel
def _vote_in_groups(
    start: int,
    stop: int,
    near: NearestRows,
    waiting: Ints,
    starts: Ints,
    shared: _Ballots,
    spare: int,
    place: Ints,
    labels: Ints,
) -> None:
    """Each waiting point brings `spare` entries for the ballots of its group."""
    taken, size = shared.size + starts[start] * spare, starts[stop] - starts[start] + 1
    ballots = _Ballots(shared.cluster, shared.score, shared.following, taken)
    heap = _Heap(np.empty(size, np.int32), np.empty(size), place, np.full(1, 0))
    for group in range(start, stop):
        for at in range(starts[group], starts[group + 1]):
            _cast(near, waiting[at], labels, ballots, heap)
        while heap.size[0]:
            point = _pop(heap)
            labels[point] = _winner(ballots, point)
            _cast(near, point, labels, ballots, heap)


@kernel
def _follow(points: Ints, hosts: Ints, labels: Ints) -> None:
    for i in range(len(points)):
        if hosts[i] >= 0:
            labels[points[i]] = labels[hosts[i]]
