"""The choice of a back end, which never changes an answer."""

from densepeak.runtime.arrays import Points
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.metric import Metric


def build_index(points: Points, metric: Metric, workers: Workers) -> Index:
    """An index of at least one point."""
    return TreeIndex(points, metric, workers)
