"""How many centres a decision graph shows."""

import math

import numpy as np

from densepeak.methods.peaks import PeakTree, best_centers
from densepeak.runtime.arrays import Floats, Ints


def automatic_centers(tree: PeakTree, weights: Floats) -> Ints:
    """The centres above the widest gap in log gamma."""
    ranked = best_centers(tree, max(10, 2 * math.isqrt(len(weights))) + 1)
    gamma = (tree.density * tree.delta)[ranked]
    gamma = gamma[gamma > 0]
    if len(gamma) < 2:
        return ranked[:1]
    return ranked[: int(np.argmax(gamma[:-1] / gamma[1:])) + 1]
