"""Scores that compare a clustering with known classes."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

__all__ = ["clustering_accuracy"]


def clustering_accuracy(truth: ArrayLike, labels: ArrayLike) -> float:
    """The share of rows that are right under the best one-to-one match of clusters to classes.

    Rows of a cluster or class that is left without a partner count as wrong. Noise (-1) is a
    group like any other, as it is in scikit-learn's scores. Memory is linear in the rows.

    Parameters
    ----------
    truth, labels : array-like of shape (n_samples,)
        Numbers or strings.

    Examples
    --------
    >>> clustering_accuracy(["a", "a", "b", "b"], [1, 1, 1, 0])
    0.75
    """
    truth, labels = np.asarray(truth), np.asarray(labels)
    if truth.ndim != 1 or truth.shape != labels.shape or not truth.size:
        raise ValueError(
            "truth and labels must be one-dimensional, of one length and not empty; "
            f"their shapes are {truth.shape} and {labels.shape}"
        )
    groups = (pd.factorize(side, use_na_sentinel=False) for side in (truth, labels))
    (few, _), (many, names) = sorted(groups, key=lambda group: len(group[1]))
    pairs, counts = np.unique(few * len(names) + many, return_counts=True)
    shared = sparse.csr_array((counts.astype(float), np.divmod(pairs, len(names))))
    # Each group gets a spare partner with which it shares no row, so that a full matching
    # exists. Every edge weighs one more than its rows, as a weight of zero is no edge.
    shared.data += 1
    graph = sparse.hstack([shared, sparse.eye_array(shared.shape[0])], format="csr")
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    matched = graph[min_weight_full_bipartite_matching(graph, maximize=True)]
    return float((matched - 1).sum() / truth.size)
