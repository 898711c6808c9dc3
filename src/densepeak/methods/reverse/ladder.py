"""Choosing K: cluster on a ladder of values, all from one neighbour query."""

import numpy as np

from densepeak.methods.count import FEW_HEAPS
from densepeak.methods.cutoff import spread_sample
from densepeak.methods.reverse.graph import (
    Graph,
    Lists,
    complete_graph,
    graph_at,
    nearest_lists,
    usable_neighbors,
)
from densepeak.methods.reverse.rules import Clustering, LocalSteps, Rule
from densepeak.methods.reverse.valleys import join_pieces
from densepeak.methods.reverse.verdict import Survey, choose_rung, is_line
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.search.index import Index

SAMPLE_ROWS = 2**13  # Partitions are compared on at most this many rows.
CONTACT = 10  # A row touches another cluster if that has one of this many nearest rows.
_UNBROKEN = 12  # At a lower K, chance gaps in a line can leave its graph in pieces.
_FINE_POINTS = 2**14  # Beyond this, the ladder is coarse.
_EDGES = 2**22  # The ladder stops where the graph has this many edges,
_LEAST_TOP = 45  # but not below this K, well above where uniform data in a plane holds together.


def ladder(n_points: int, most: int) -> list[int]:
    """The values to try, rising: from 4 by quarters of an octave, or from 8 by halves, to 128."""
    steps = np.arange(8, 29) if n_points <= _FINE_POINTS else np.arange(12, 29, 2)
    top = min(most, max(_LEAST_TOP, _EDGES // n_points))
    return [k for k in np.round(2 ** (steps / 4)).astype(int).tolist() if k <= top] or [max(top, 1)]


def choose_clustering(index: Index, weights: Floats, rule: Rule) -> tuple[Graph, Clustering]:
    """The graph at the chosen K, and its clusters, of which those made by chance are merged."""
    n, n_rows, workers = len(index), weights.sum(), index.workers
    most = usable_neighbors(int(n_rows) // 2 - 1, index, n_rows)  # room for two clusters
    lists = nearest_lists(index, ladder(n, most)[-1] + 1)
    stride = _stride(lists, weights)
    rungs = ladder(n, most // stride)
    lists = complete_graph(index, lists, weights, stride * rungs[-1]).lists

    say = np.minimum(weights, stride * rungs[-1])  # One huge heap must not drown the other rows.
    sample, copies = spread_sample(say, min(SAMPLE_ROWS, int(say.sum())))
    close = min(stride * min(CONTACT, rungs[-1]), int(n_rows) // 4 + 1)
    contacts = graph_at(lists, weights, close, n, workers).counts[sample]
    seen = []
    for k in rungs:
        graph = graph_at(lists, weights, stride * k, n, workers)
        labels = rule(LocalSteps(graph, workers)).labels
        touches = _touching(lists, sample, contacts, labels)
        seen.append((labels.max() + 1, labels[sample], graph.limits[sample], touches))
    columns = map(np.array, zip(*seen, strict=True))
    survey = Survey(np.array(rungs), copies, *columns)
    chosen, stands = choose_rung(survey)
    graph = graph_at(lists, weights, stride * rungs[chosen], n, workers)
    found = rule(LocalSteps(graph, workers))
    if n > FEW_HEAPS and found.cores.max() > 0 and is_line(survey):
        k = max(rungs[chosen], min(_UNBROKEN, n // 6, rungs[-1]))
        return graph, join_pieces(graph_at(lists, weights, stride * k, n, workers), found)
    return graph, found if stands else Clustering(*(np.minimum(labels, 0) for labels in found))


@kernel
def _touching(lists: Lists, points: Ints, counts: Ints, labels: Ints) -> Bools:
    """Which of these points have another cluster among the first `counts` of their lists."""
    found = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        first, own = lists.starts[points[i]], labels[points[i]]
        for entry in range(first, first + counts[i]):
            label = labels[lists.ids[entry]]
            found[i] |= (label >= 0) & (label != own)
    return found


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
        total, count = weights[i], 1
        for entry in range(lists.starts[i], lists.starts[i + 1]):
            if lists.ids[entry] >= 0:
                total, count = total + weights[lists.ids[entry]], count + 1
        least = min(least, total / count)
    return least
