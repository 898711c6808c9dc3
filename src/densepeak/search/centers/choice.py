"""The choice of an assigner, which never changes an answer."""

from densepeak.runtime.arrays import Floats
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.bounded import BoundedAssigner
from densepeak.search.centers.pruned import PrunedAssigner
from densepeak.search.centers.sums import Frame


def build_assigner(points: Floats, weights: Floats, frame: Frame, workers: Workers) -> Assigner:
    """An assigner of at least one point."""
    kind = PrunedAssigner if points.shape[1] <= 8 else BoundedAssigner
    return kind(points, weights, frame, workers)
