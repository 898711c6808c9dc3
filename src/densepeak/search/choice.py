"""The choice of a back end, which never changes an answer."""

from densepeak.runtime.arrays import Floats, Points
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.metric import EMBEDDED, Metric

_FEW_AXES, _FEW_POINTS = 8, 1024  # Up to either, the tree is never much slower.


def build_index(points: Points, metric: Metric, workers: Workers) -> Index:
    """An index of at least one point."""
    if metric.has_coordinates:
        return index_in_space(points, metric, workers)
    # Imported here, as they bring in SciPy and scikit-learn.
    from densepeak.search.given.graph import PrecomputedIndex
    from densepeak.search.given.matrix import FunctionIndex
    from densepeak.search.given.sparse import SparseIndex

    if metric.name == "precomputed":
        return PrecomputedIndex(points, metric, workers)
    return (SparseIndex if metric.name in EMBEDDED else FunctionIndex)(points, metric, workers)


def index_in_space(points: Floats, metric: Metric, workers: Workers) -> Index:
    n, d = points.shape
    if d <= _FEW_AXES or n <= _FEW_POINTS or metric.box is not None:
        return TreeIndex(points, metric, workers)
    from densepeak.search.products.index import ProductIndex

    return ProductIndex(points, metric, workers)
