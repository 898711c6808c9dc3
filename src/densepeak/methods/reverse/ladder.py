"""Choosing K: cluster on a ladder of values, all from one neighbour query."""

from collections.abc import Callable
from typing import Any

import numpy as np

from densepeak.methods.count import FEW_HEAPS
from densepeak.methods.cutoff import spread_sample
from densepeak.methods.lists import AHEAD, Lists, fetch, span, usable_neighbors
from densepeak.methods.reverse.graph import Graph, extents, graph_at
from densepeak.methods.reverse.querying import (
    best_depth,
    complete_graph,
    nearest_lists,
    pilot_depths,
)
from densepeak.methods.reverse.rules import Clustering, Rule
from densepeak.methods.reverse.steps import LocalSteps
from densepeak.methods.reverse.valleys import join_pieces
from densepeak.methods.reverse.verdict import Survey, choose_rung, is_line
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index

SAMPLE_ROWS = 2**13  # Partitions are compared on at most this many rows.
CONTACT = 10  # A row touches another cluster if that has one of this many nearest rows.
_UNBROKEN = 12  # At a lower K, chance gaps in a line can leave its graph in pieces.
_FINE_POINTS = 2**14  # Beyond this, the ladder is coarse.
_EDGES = 2**22  # The ladder stops where the graph has this many edges,
_DEEPEST = 160  # or where ties make neighbourhoods of this many points,
_LEAST_TOP = 45  # but not below this K, well above where uniform data in a plane holds together.
# With fewer edges threads would wait for the GIL. With more, Ctrl-C would wait for a whole rung.
_SIDE_BY_SIDE = range(2**17, 2**25)


def ladder(n_points: int, most: int) -> list[int]:
    """The values to try, rising: from 4 by quarters of an octave, or from 8 by halves, to 128."""
    steps = np.arange(8, 29) if n_points <= _FINE_POINTS else np.arange(12, 29, 2)
    top = min(most, max(_LEAST_TOP, _EDGES // n_points))
    return [k for k in np.round(2 ** (steps / 4)).astype(int).tolist() if k <= top] or [max(top, 1)]


def choose_clustering(index: Index, weights: Floats, rule: Rule) -> tuple[Graph, Clustering]:
    """The graph at the chosen K, and its clusters, of which those made by chance are merged."""
    n, workers = len(index), index.workers
    top, rungs, stride = _top_graph(index, weights)

    def at(k: int, workers: Workers = workers) -> Graph:
        return graph_at(top.lists, weights, k, n, workers) if k < top.k else top

    say = np.minimum(weights, top.k)  # One huge heap must not drown the other rows.
    sample, copies = spread_sample(say, min(SAMPLE_ROWS, int(say.sum())))
    close = min(stride * CONTACT, top.k, int(weights.sum()) // 4 + 1)
    contacts = top.lists._replace(starts=top.lists.starts[sample], counts=top.lists.counts[sample])
    counts = extents(contacts, weights[sample], weights, close, n, workers)[0]
    contacts = contacts._replace(counts=counts)

    def climb(k: int, workers: Workers) -> tuple[Clustering, tuple[Any, ...]]:
        graph = at(stride * k, workers)
        found = rule.cluster(LocalSteps(graph, workers))
        labels, around = found.labels, _look_around(contacts, sample, found.labels)
        return found, (labels.max() + 1, labels[sample], graph.limits[sample], *around)

    clusterings, seen = zip(*_each_rung(climb, rungs, len(top.lists.ids), workers), strict=True)
    survey = Survey(np.array(rungs), copies, *map(np.array, zip(*seen, strict=True)))
    chosen, stands = choose_rung(survey)
    graph, found = at(stride * rungs[chosen]), clusterings[chosen]
    if n > FEW_HEAPS and found.cores.max() > 0 and is_line(survey):
        k = max(rungs[chosen], min(_UNBROKEN, n // 6, rungs[-1]))
        return graph, join_pieces(at(stride * k), found)
    return graph, found if stands else Clustering(*(np.minimum(labels, 0) for labels in found))


def _top_graph(index: Index, weights: Floats) -> tuple[Graph, list[int], int]:
    """The graph of the top rung, the rungs, and how many rows a step of K counts."""
    n, n_rows = len(index), weights.sum()
    most = usable_neighbors(int(n_rows) // 2 - 1, index, n_rows)  # room for two clusters
    for top in reversed(ladder(n, most)):
        needs = pilot_depths(index, np.ones(n), top, top + 1)
        if top <= _LEAST_TOP or needs.max() - 1 <= min(_EDGES // n, _DEEPEST):
            break
    lists = nearest_lists(index, best_depth(needs))
    stride = _stride(lists, weights)
    rungs = ladder(n, min(top, most // stride))
    return complete_graph(index, lists, weights, stride * rungs[-1]), rungs, stride


def _each_rung(
    climb: Callable[[int, Workers], Any], rungs: list[int], edges: int, workers: Workers
) -> list[Any]:
    """Threads take whole rungs, or else share each of a rung's many short passes."""
    results: list[Any] = [None] * len(rungs)
    together = min(workers.threads, len(rungs)) if edges in _SIDE_BY_SIDE else 1
    each = workers._replace(threads=workers.threads // together)

    def climb_some(start: int, stop: int) -> None:
        results[start:stop] = (climb(k, each) for k in rungs[start:stop])

    Workers(together).run(climb_some, len(rungs))
    return results


@kernel
def _look_around(contacts: Lists, points: Ints, labels: Ints) -> tuple[Ints, Bools]:
    """A survey's `filled` and `touching`, from a list of close neighbours for each point."""
    filled, touching = np.empty(len(points), np.int32), np.empty(len(points), np.bool_)
    for i in range(len(points)):
        fetch(contacts, min(i + AHEAD, len(points) - 1), True)
        own = nearest = labels[points[i]]
        touches = False
        for entry in range(*span(contacts, i)):
            label = flat(labels)[flat(contacts.ids)[entry]]
            touches |= (label >= 0) & (label != own)
            nearest = nearest if nearest >= 0 else label
        filled[i], touching[i] = nearest, touches
    return filled, touching


def _stride(lists: Lists, weights: Floats) -> int:
    """How many rows a step of K counts: a typical point's, as far as every list reaches.

    Among heaps of many copies, no K of the plain ladder would get past the nearest heap.
    """
    typical = 1 if weights.max() == 1 or len(weights) <= FEW_HEAPS else int(np.median(weights))
    return 1 if typical == 1 else min(typical, int(_least_mean_weight(lists, weights)))


@kernel
def _least_mean_weight(lists: Lists, weights: Floats) -> float:
    least = np.inf
    for i in range(len(weights)):
        total = weights[i]
        for entry in range(*span(lists, i)):
            total += flat(weights)[flat(lists.ids)[entry]]
        least = min(least, total / (lists.counts[i] + 1))
    return least
