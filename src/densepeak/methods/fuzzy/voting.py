"""Weighted votes: label the point with the top score, again and again, while there is one."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.fuzzy.heap import Heap, offer, pop
from densepeak.methods.neighbor_peaks import NearestRows
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import flat, prefetch, shifted
from densepeak.runtime.workers import Workers

_LEAST_VOTE = 1e-300  # A vote over any distance counts, also where the formula underflows.


class _Ballots(NamedTuple):
    """Each point's scores, in a linked list that starts at the entry with the point's number."""

    cluster: Ints  # -1 while the entry is unused
    score: Floats
    following: Ints  # 0 at the end of a list
    size: Ints  # one number: how many entries are taken


def vote(
    near: NearestRows, waiting: Ints, groups: Ints, n_clusters: int, labels: Ints, workers: Workers
) -> None:
    """Label the waiting points. No edge links two of their groups, so each group votes alone."""
    n, k = near.ids.shape
    sizes = np.bincount(groups)
    starts = np.append(0, np.cumsum(sizes[sizes > 0]))
    waiting = np.sort(groups.astype(np.int64) << 32 | waiting).astype(np.int32)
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
    heap = Heap(np.empty(size, np.int32), np.empty(size), place, np.full(1, 0))
    for group in range(start, stop):
        for at in range(starts[group], starts[group + 1]):
            _cast(near, waiting[at], labels, ballots, heap)
        while heap.size[0]:
            point = pop(heap)
            labels[point] = _winner(ballots, point)
            _cast(near, point, labels, ballots, heap)


@inline
def _cast(near: NearestRows, voter: int, labels: Ints, ballots: _Ballots, heap: Heap) -> None:
    """Add a point's votes to its own scores or, once it has a label, to its neighbours'."""
    ids, distances, k = flat(near.ids), flat(near.distances), near.ids.shape[1]
    own, total = flat(labels)[voter], 0.0
    for entry in range(voter * k, (voter + 1) * k):
        total += 1 / (1 + distances[entry])
    for entry in range(voter * k, (voter + 1) * k):
        j = ids[entry]
        if j >= 0 and (flat(labels)[j] < 0) != (own < 0):
            point, cluster = (voter, flat(labels)[j]) if own < 0 else (j, own)
            share = (1 / (1 + distances[entry])) ** 2 / total
            share = share if share > _LEAST_VOTE else _LEAST_VOTE
            offer(heap, point, _add_score(ballots, point, cluster, share))
            prefetch(shifted(ids, point * k))
            prefetch(shifted(distances, point * k))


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
