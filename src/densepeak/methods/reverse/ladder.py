"""Choosing K: cluster on a ladder of values, and take the partition that most others agree with."""

import numpy as np

from densepeak.methods.cutoff import spread_sample
from densepeak.methods.reverse.graph import TIE, Graph, complete_graph, graph_at, nearest_lists
from densepeak.methods.reverse.rules import LocalSteps, Rule
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.index import Index

SAMPLE_ROWS = 2**14  # Partitions are compared on at most this many rows.


def ladder(n_points: int, n_rows: float) -> list[int]:
    """The values of K to try, rising."""
    rungs = np.unique(np.round(2 ** (np.arange(8, 29) / 4)).astype(int))
    top = min(n_rows // 2, max(32, 2**25 // n_points))
    return [int(k) for k in rungs if k <= top] or [max(1, int(top))]


def choose_rung(partitions: Ints, weights: Floats) -> int | None:
    """Which row of `partitions` to take; None if the data has no structure."""
    splits = [
        i
        for i, labels in enumerate(partitions)
        if labels.max() >= 1 and np.bincount(labels + 1, weights).max() < 0.9 * weights.sum()
    ]
    splits = [i for i in splits if np.average(partitions[i] < 0, weights=weights) < 1 / 3] or splits
    if not splits:
        return None
    from sklearn.metrics import adjusted_rand_score as ari

    score = [sum(max(ari(partitions[i], partitions[j]), 0) ** 8 for j in splits) for i in splits]
    return splits[int(np.argmax(np.array(score) * TIE >= max(score)))]


def choose_graph(index: Index, weights: Floats, rule: Rule) -> tuple[Graph, bool]:
    """The graph at the chosen K, and whether the data has structure."""
    n, workers = len(index), index.workers
    rungs = ladder(n, weights.sum())
    lists = complete_graph(index, nearest_lists(index, rungs[-1] + 1), weights, rungs[-1]).lists
    sample, copies = spread_sample(weights, min(SAMPLE_ROWS, int(weights.sum())))
    partitions = [
        rule(LocalSteps(graph_at(lists, weights, k, n, workers), workers)).labels[sample]
        for k in rungs
    ]
    chosen = choose_rung(np.array(partitions), copies)
    k = rungs[-1 if chosen is None else chosen]
    return graph_at(lists, weights, k, n, workers), chosen is not None
