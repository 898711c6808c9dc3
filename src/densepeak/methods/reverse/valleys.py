"""Mending the clusters of data that lies along a line.

In a plane, chains of cores go round the chance gaps once K is large enough. On a line every gap
cuts, so at any K a cluster falls into pieces of a few times K rows. Pieces are joined again unless
a valley of density parts them.
"""

import math

import numpy as np

from densepeak.methods.components import number_in_order, relabel
from densepeak.methods.lists import AHEAD, fetch, span
from densepeak.methods.reverse.graph import Graph
from densepeak.methods.reverse.rules import Clustering
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, flat, prefetch, shifted
from densepeak.search.sorting import sort_rows

_LEAST_DEPTH = math.log(1.5)  # Rounded values give steps up to this in the density of N.


def join_pieces(graph: Graph, found: Clustering) -> Clustering:
    """Join the clusters whose densest points are on one hill."""
    heights = _log_density(graph)
    # The log of a density from K rows has a standard error of 1 / sqrt(K). This is about the range
    # that chance reaches over all the stretches of K rows.
    depth = 2 * math.sqrt(2 * math.log(2 + graph.weights.sum() / graph.k) / graph.k)
    order = sort_rows(-heights[:, None])[0]
    hills = _find_hills(graph, heights, order, max(depth, _LEAST_DEPTH))
    cores = order[found.cores[order] >= 0]
    tops = cores[np.unique(found.cores[cores], return_index=True)[1]]
    numbers = number_in_order(hills[tops])
    return Clustering(*(relabel(labels, numbers) for labels in found))


@kernel
def _log_density(graph: Graph) -> Floats:
    """Of the rows in N over its radius, in units of the widest."""
    heights, widest = np.empty(len(graph.weights)), graph.limits.max()
    for i in range(len(heights)):
        rows = graph.weights[i]
        for entry in range(*span(graph.lists, i)):
            rows += flat(graph.weights)[flat(graph.lists.ids)[entry]]
        heights[i] = math.log(rows * (widest / graph.limits[i])) if graph.limits[i] else np.inf
    return heights


@inline
def _peak(uphill: Pointer, point: int) -> int:
    while uphill[point] != point:
        uphill[point] = uphill[uphill[point]]
        point = uphill[point]
    return point


@kernel
def _find_hills(graph: Graph, heights: Floats, order: Ints, depth: float) -> Ints:
    """Each point's peak. From the top down, a hill joins a higher one that it meets this soon."""
    peaks = np.full(len(order), -1, np.int32)
    uphill, ids, last = flat(peaks), flat(graph.lists.ids), len(order) - 1
    for turn, i in enumerate(order):
        soon, later = order[min(turn + AHEAD, last)], order[min(turn + 2 * AHEAD, last)]
        prefetch(shifted(graph.lists.starts, later))
        prefetch(shifted(graph.lists.counts, later))
        prefetch(shifted(heights, soon))
        prefetch(shifted(peaks, soon))
        fetch(graph.lists, soon, True)
        uphill[i] = own = i
        for entry in range(*span(graph.lists, i)):
            above = uphill[ids[entry]]
            if (above + 1) * (above - own) == 0:  # still below, or on this hill: one branch
                continue
            other = uphill[ids[entry]] = _peak(uphill, above)
            low, high = (own, other) if heights[own] <= heights[other] else (other, own)
            if heights[low] <= heights[i] + depth:
                uphill[low] = own = high
    for i in range(len(order)):
        uphill[i] = _peak(uphill, i)
    return peaks
