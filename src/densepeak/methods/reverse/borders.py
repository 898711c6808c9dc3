"""Where the other points go.

`cores` holds the label of each core, and -1 elsewhere. Each `attach` fills in those of `labels`
that are still -1. Of cores tied for the nearest, the lowest is taken.
"""

import numpy as np

from densepeak.methods.lists import AHEAD, TIE, Lists, fetch, grain, span
from densepeak.methods.reverse.graph import Graph
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers


def attach_mutual(graph: Graph, cores: Ints, labels: Ints, workers: Workers) -> None:
    """Join the nearest core in the influence space."""
    n = len(labels)
    workers.run(_attach, n, graph, cores, graph.limits, False, labels, grain=grain(n))


def attach_within(graph: Graph, cores: Ints, reach: Floats, labels: Ints, workers: Workers) -> None:
    """Join the nearest core in N that is within the reach of its cluster."""
    n = len(labels)
    workers.run(_attach, n, graph, cores, reach, True, labels, grain=grain(n))


def attach_reverse(graph: Graph, cores: Ints, labels: Ints, workers: Workers) -> None:
    """Join the nearest core in R."""
    _attach_by_votes(graph, cores, np.zeros(len(cores), np.int32), 0, labels, workers)


def attach_majority(graph: Graph, cores: Ints, quorum: int, labels: Ints, workers: Workers) -> None:
    """Join the cluster with most core rows in R, if they are more than `quorum`."""
    _attach_by_votes(graph, cores, cores, quorum, labels, workers)


def longest_edges(graph: Graph, cores: Ints, count: int, workers: Workers) -> Floats:
    """The longest edge between two cores of each of `count` clusters."""
    if not count:
        return np.empty(0)
    n = len(cores)
    parts = workers.gather(_longest, n, lambda: np.zeros(count), graph, cores, grain=grain(n))
    return np.asarray(np.max(parts, axis=0))


@kernel
def _attach(
    start: int, stop: int, graph: Graph, cores: Ints, bounds: Floats, by_cluster: bool, labels: Ints
) -> None:
    ids, distances = flat(graph.lists.ids), flat(graph.lists.distances)
    for i in range(start, stop):
        ahead = min(i + AHEAD, stop - 1)
        fetch(graph.lists, ahead, flat(labels)[ahead] < 0)
        if flat(labels)[i] >= 0:
            continue
        host, tied = len(cores), np.inf
        for entry in range(*span(graph.lists, i)):
            j, distance = ids[entry], distances[entry]
            if distance > tied:
                break
            cluster = flat(cores)[j]
            if cluster >= 0 and distance <= flat(bounds)[cluster if by_cluster else j]:
                host, tied = min(host, j), min(tied, distance * TIE)
        if host < len(cores):
            flat(labels)[i] = flat(cores)[host]


@kernel
def _longest(start: int, stop: int, longest: Floats, graph: Graph, cores: Ints) -> None:
    ids, distances = flat(graph.lists.ids), flat(graph.lists.distances)
    for i in range(start, stop):
        cluster = flat(cores)[i]
        if (cluster < 0) | (flat(graph.limits)[i] <= flat(longest)[max(cluster, 0)]):
            continue
        first, end = span(graph.lists, i)
        for entry in range(end - 1, first - 1, -1):
            if flat(cores)[ids[entry]] == cluster:
                flat(longest)[cluster] = max(flat(longest)[cluster], distances[entry])
                break


def _attach_by_votes(
    graph: Graph, cores: Ints, parties: Ints, quorum: int, labels: Ints, workers: Workers
) -> None:
    """Each core in R votes for its party. The nearest voter of a winning party is joined."""
    n, size = len(labels), int(parties.max()) + 1
    args = _voters(graph, cores, labels), graph.weights, cores, parties, quorum, labels
    workers.gather(_elect, n, lambda: np.zeros(size), *args, grain=grain(n))


@kernel
def _voters(graph: Graph, cores: Ints, labels: Ints) -> Lists:
    """The cores in R of each unlabelled point, lowest first."""
    n, ids = len(cores), flat(graph.lists.ids)
    starts, counts, total = np.empty(n, np.int64), np.zeros(n, np.int32), 0
    for i in range(n):
        if cores[i] >= 0:
            for entry in range(*span(graph.lists, i)):
                flat(counts)[ids[entry]] += 1
    for i in range(n):
        counts[i] *= labels[i] < 0
        total += counts[i]
        starts[i] = total
    # Lists are filled from their ends. What is not wanted goes to one spare entry.
    voters = Lists(starts, counts, np.empty(total + 1, np.int32), np.empty(total + 1))
    for i in range(n - 1, -1, -1):
        if cores[i] < 0:
            continue
        for entry in range(*span(graph.lists, i)):
            j = ids[entry]
            wanted = flat(labels)[j] < 0
            flat(starts)[j] -= wanted
            slot = total + wanted * (flat(starts)[j] - total)
            flat(voters.ids)[slot] = i
            flat(voters.distances)[slot] = flat(graph.lists.distances)[entry]
    return voters


@kernel
def _elect(
    start: int,
    stop: int,
    tally: Floats,
    voters: Lists,
    weights: Floats,
    cores: Ints,
    parties: Ints,
    quorum: int,
    labels: Ints,
) -> None:
    ids, distances, votes = flat(voters.ids), flat(voters.distances), flat(tally)
    party = flat(parties)
    for i in range(start, stop):
        first, end = span(voters, i)
        most, nearest = 0.0, np.inf
        for entry in range(first, end):
            votes[party[ids[entry]]] += flat(weights)[ids[entry]]
            most = max(most, votes[party[ids[entry]]])
        for entry in range(first, end):
            if votes[party[ids[entry]]] == most:
                nearest = min(nearest, distances[entry])
        for entry in range(first, end if most > quorum else first):
            if distances[entry] <= nearest * TIE and votes[party[ids[entry]]] == most:
                flat(labels)[i] = flat(cores)[ids[entry]]
                break
        for entry in range(first, end):
            votes[party[ids[entry]]] = 0
