"""The choice of an assigner, which never changes an answer."""

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.workers import Workers
from densepeak.search.centers.assigner import Assigner
from densepeak.search.centers.blocks import PlainAssigner
from densepeak.search.centers.bounded import BoundedAssigner
from densepeak.search.centers.direct import as_blocks, center_distances, pass_cost
from densepeak.search.centers.pruned import PrunedAssigner
from densepeak.search.centers.sums import Frame

_LITTLE_WORK = 2**20
_FEW_VISITS = 400  # Building anything costs about as much as this many distances for each point.


def build_assigner(
    points: Floats, weights: Floats, frame: Frame, centers: Floats, passes: int, workers: Workers
) -> Assigner:
    """An assigner of at least one point, for about this many sets of centres like these."""
    (n, d), k = points.shape, len(centers)
    if n * pass_cost(k, d) <= _LITTLE_WORK or (d <= 20 and k * passes <= _FEW_VISITS):
        return PlainAssigner(points, weights, frame, workers)
    kind = PrunedAssigner if _tree_prunes(points, centers) else BoundedAssigner
    return kind(points, weights, frame, workers)


def _tree_prunes(points: Floats, centers: Floats) -> bool:
    """It does in low dimension, and in any where most of many centres are far from each point."""
    if points.shape[1] <= 5:
        return True
    if len(centers) <= 32:
        return bool(points.shape[1] <= 10)
    probes = points[:: len(points) // 32 + 1].copy()
    distances = np.empty((len(probes), len(centers)))
    center_distances(0, len(probes), probes, as_blocks(centers), distances)
    return bool((distances / 3 <= distances.min(axis=1, keepdims=True)).mean() < 0.125)
