"""Choosing K: cluster on a ladder of values, all from one neighbour query."""

from typing import Any, NamedTuple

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

_SAMPLE_ROWS = 2**13  # Partitions are compared on at most this many rows.
_CONTACT = 10  # A row touches another cluster if that has one of this many nearest rows.
_UNBROKEN = 12  # At a lower K, chance gaps in a line can leave its graph in pieces.
_FINE_POINTS = 2**14  # Beyond this, the ladder is coarse,
_COARSE_TOP = 32  # unless a sparse graph would leave it less than two octaves.
_EDGES = 2**22  # The ladder stops where the graph has this many edges,
_DEEPEST = 160  # or where ties make neighbourhoods of this many points,
_LEAST_TOP = 45  # but not below this K, well above where uniform data in a plane holds together.
# With fewer edges threads would wait for the GIL. With more, Ctrl-C would wait for a whole rung.
_SIDE_BY_SIDE = range(2**17, 2**25)


class _Ladder(NamedTuple):
    """The values of K to try, and the graph of the last, whose lists hold those of the others."""

    rungs: list[int]
    stride: int  # how many rows a step of K counts
    top: Graph

    def graph(self, k: int, workers: Workers) -> Graph:
        if k == self.rungs[-1]:
            return self.top
        lists, weights = self.top.lists, self.top.weights
        return graph_at(lists, weights, self.stride * k, len(weights), workers)


def choose_clustering(index: Index, weights: Floats, rule: Rule) -> tuple[Graph, Clustering]:
    """The graph at the chosen K, and its clusters, of which those made by chance are merged."""
    n, workers, ladder = len(index), index.workers, _build_ladder(index, weights)
    clusterings, survey = _climb(ladder, rule, workers)
    chosen, stands = choose_rung(survey)
    graph, found = ladder.graph(ladder.rungs[chosen], workers), clusterings[chosen]
    del clusterings
    if n > FEW_HEAPS and found.cores.max() > 0 and is_line(survey):
        k = max(ladder.rungs[chosen], min(_UNBROKEN, n // 6, ladder.rungs[-1]))
        return graph, join_pieces(ladder.graph(k, workers), found)
    return graph, found if stands else Clustering(*(np.minimum(labels, 0) for labels in found))


def _build_ladder(index: Index, weights: Floats) -> _Ladder:
    n, n_rows = len(index), weights.sum()
    most = usable_neighbors(int(n_rows) // 2 - 1, index, n_rows)  # room for two clusters
    deepest = min(_EDGES // n, _DEEPEST)
    for top in reversed(_rungs(n, min(most, max(_LEAST_TOP, deepest)))):
        needs = pilot_depths(index, np.ones(n), top, top + 1)
        if top <= _LEAST_TOP or needs.max() - 1 <= deepest:
            break
    lists = nearest_lists(index, best_depth(needs))
    stride = _stride(lists, weights)
    rungs = _rungs(n, min(top, most // stride))
    return _Ladder(rungs, stride, complete_graph(index, lists, weights, stride * rungs[-1]))


def _rungs(n_points: int, top: int) -> list[int]:
    """Rising: from 4 by quarters of an octave, or from 8 by halves, to `top` or 128."""
    is_fine = n_points <= _FINE_POINTS or top < _COARSE_TOP
    steps = np.arange(8, 29) if is_fine else np.arange(12, 29, 2)
    return [k for k in np.round(2 ** (steps / 4)).astype(int).tolist() if k <= top] or [max(top, 1)]


def _climb(ladder: _Ladder, rule: Rule, workers: Workers) -> tuple[list[Clustering], Survey]:
    """Cluster on each rung. Threads take whole rungs, or else share each of a rung's passes."""
    rungs, top = ladder.rungs, ladder.top
    say = np.minimum(top.weights, top.k)  # One huge heap must not drown the other rows.
    sample, copies = spread_sample(say, min(_SAMPLE_ROWS, int(say.sum())))
    contacts = _contacts(ladder, sample, workers)
    together = min(workers.threads, len(rungs)) if len(top.lists.ids) in _SIDE_BY_SIDE else 1
    each = Workers(workers.threads // together)
    clusterings: dict[int, Clustering] = {}
    seen: dict[int, tuple[Any, ...]] = {}

    def cluster(start: int, stop: int) -> None:
        for k in rungs[start:stop]:
            graph = ladder.graph(k, each)
            clusterings[k] = rule.cluster(LocalSteps(graph, each))
            labels = clusterings[k].labels
            around = _look_around(contacts, sample, labels)
            seen[k] = labels.max() + 1, labels[sample], graph.limits[sample], *around

    workers._replace(threads=together).run(cluster, len(rungs), label="choosing K")
    columns = map(np.array, zip(*(seen[k] for k in rungs), strict=True))
    return [clusterings[k] for k in rungs], Survey(np.array(rungs), copies, *columns)


def _contacts(ladder: _Ladder, sample: Ints, workers: Workers) -> Lists:
    """A list of close neighbours for each of these points."""
    lists, weights = ladder.top.lists, ladder.top.weights
    close = min(ladder.stride * _CONTACT, ladder.top.k, int(weights.sum()) // 4 + 1)
    lists = lists._replace(starts=lists.starts[sample], counts=lists.counts[sample])
    counts, _ = extents(lists, weights[sample], weights, close, len(weights), workers)
    return lists._replace(counts=counts)


@kernel
def _look_around(contacts: Lists, points: Ints, labels: Ints) -> tuple[Ints, Bools]:
    """A survey's `filled` and `touching`."""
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
