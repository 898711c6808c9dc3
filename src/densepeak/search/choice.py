"""The choice of a back end, which never changes an answer."""

import numpy as np

from densepeak.runtime.arrays import Floats, Points
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.metric import BOOLEAN, Metric

# Up to any of these the tree is never much slower, and no probe is made.
_FEW_AXES, _FEW_POINTS, _LITTLE_WORK = 8, 64, 2**28
_UNPROBED = 512  # On this many points, a probe would cost as much as the products.
_FEW_VALUES = 64  # A bit for each then takes no more memory than the rows.


def build_index(points: Points, metric: Metric, workers: Workers) -> Index:
    """An index of at least one point. Back ends are imported on first use: some are slow to."""
    if (values := _bit_values(points, metric)) is not None:
        from densepeak.search.given.bits import BitIndex

        return BitIndex(points, metric, workers, values)
    if metric.has_coordinates:
        return index_in_space(points, metric, workers)
    from densepeak.search.given.function import FunctionIndex
    from densepeak.search.given.graph import PrecomputedIndex
    from densepeak.search.given.sparse import SparseIndex

    if metric.name == "precomputed":
        return PrecomputedIndex(points, metric, workers)
    return (SparseIndex if metric.sparse and not callable(metric.name) else FunctionIndex)(
        points, metric, workers
    )


def _bit_values(points: Points, metric: Metric) -> Floats | None:
    """The values that each get a bit, if the points are best compared as bits."""
    if metric.name in BOOLEAN and not metric.params:
        return np.ones(1)
    if metric.name == "hamming" and not metric.params and points.shape[1] > _FEW_AXES:
        values: Floats = np.unique(points)
        return values if len(values) <= _FEW_VALUES else None
    return None


def index_in_space(points: Floats, metric: Metric, workers: Workers) -> Index:
    """An index of dense rows with coordinates. Products serve plain Euclidean space only."""
    n, d = points.shape
    work = n * n * d * max(d / 32, 1)  # The products' lead grows with the columns.
    if d <= _FEW_AXES or n <= _FEW_POINTS or work <= _LITTLE_WORK or metric.space is not None:
        return TreeIndex(points, metric, workers)
    from densepeak.search.adaptive import AdaptiveIndex
    from densepeak.search.products.index import ProductIndex

    return (AdaptiveIndex if n > _UNPROBED else ProductIndex)(points, metric, workers)
