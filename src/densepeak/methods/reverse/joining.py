"""Which cores form one cluster. Clusters are numbered in the order of their lowest cores."""

import numpy as np

from densepeak.methods.components import components, merge_clusters, relabel
from densepeak.methods.lists import AHEAD, Lists, fetch, span
from densepeak.methods.reverse.graph import Graph
from densepeak.runtime.arrays import Bools, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers


def mutual_components(graph: Graph, core: Bools, workers: Workers) -> Ints:
    """Label the cores, joining those that are in each other's N. Other points get -1."""
    return components(graph.lists, core, workers, graph.limits)


def weak_components(graph: Graph, core: Bools, workers: Workers) -> Ints:
    """Label the cores, joining two if either is in the other's N."""
    return components(graph.lists, core, workers)


def strong_components(graph: Graph, core: Bools, workers: Workers) -> Ints:
    """Label the cores, joining two if a path of cores leads from each to the other."""
    # Mutual edges do nearly all of it, and leave a small graph between their components.
    labels = mutual_components(graph, core, workers)
    count = int(labels.max()) + 1
    if count < 2:
        return labels
    sources, targets = _edges_between(graph.lists, labels, count)
    return relabel(labels, merge_clusters(sources, targets, count, "strong"))


@kernel
def _edges_between(lists: Lists, labels: Ints, count: int) -> tuple[Ints, Ints]:
    """The pairs of different clusters that an edge leads between, most of them once."""
    ids, last_source = flat(lists.ids), np.full(count, -1, np.int32)
    sources, targets = [np.int32(0)], [np.int32(0)]
    for i in range(len(labels)):
        source, ahead = labels[i], min(i + AHEAD, len(labels) - 1)
        fetch(lists, ahead, labels[ahead] >= 0)
        if source < 0:
            continue
        for entry in range(*span(lists, i)):
            target = flat(labels)[ids[entry]]
            if (target + 1) * abs(target - source) > 0 and last_source[target] != source:
                last_source[target] = source
                sources.append(source)
                targets.append(target)
    return np.array(sources), np.array(targets)
