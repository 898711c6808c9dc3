"""Tables of a few distinct rows, whose shape lies in their copies and not in their spacing.

Every point is a summit here.
"""

import math

import numpy as np

from densepeak.methods.peaks import PeakTree
from densepeak.methods.prominence.summits import Summits
from densepeak.runtime.arrays import Floats, Ints

_ENOUGH = 16.0  # Copies a point. More would make a liking for round numbers a row of clusters.


def heap_summits(tree: PeakTree, weights: Floats) -> Summits:
    """A few points that all have copies show no density: each is a cluster."""
    endless = np.full(len(weights), np.inf)
    return Summits(tree.parent, endless, _ranks(tree.delta), weights, endless > 0, -endless)


def histogram_summits(cells: Ints, weights: Floats, noise_height: Floats) -> Summits:
    """The modes of a histogram, which has these counts in these cells, and 0 in all others.

    It is split at its clearest valley, and each part again, while a valley beats chance. A mode's
    prominence is by how many times it does.
    """
    n, counts = len(cells), np.zeros(cells[-1] + 1)
    counts[cells] = weights * min(_ENOUGH / weights.mean(), 1)
    into, prominence, mass = np.full(n, -1, np.int32), np.zeros(n), weights.copy()
    prominence[weights.argmax()] = np.inf
    parts = [(0, n)]
    while parts:
        start, stop = parts.pop()
        mode = start + int(weights[start:stop].argmax())
        clarity, valley = _clearest_valley(counts[cells[start] : cells[stop - 1] + 1])
        if clarity <= 1:
            into[start:mode] = np.arange(start, mode) + 1
            into[mode + 1 : stop] = np.arange(mode, stop - 1)
            continue
        middle = int(np.searchsorted(cells, cells[start] + valley))
        sides = (start, middle), (middle, stop)
        low, high = sides[mode < middle]
        other = low + int(weights[low:high].argmax())
        into[other], prominence[other] = mode, min(clarity, prominence[mode])
        mass[other] = min(weights[start:middle].sum(), weights[middle:stop].sum())
        parts += sides
    return Summits(into, prominence, _ranks(weights), mass, prominence > 0, noise_height)


def _clearest_valley(counts: Floats) -> tuple[float, int]:
    """How many times a valley is deeper than chance makes one, and the first cell past its middle.

    A valley is a window that holds less than one of its width on either side. The root of a count
    has an error of 1/2, and the largest of m errors is about sqrt(2 ln m) of them.
    """
    best, totals, width = (0.0, 0), np.append(0, np.cumsum(counts)), 2
    while 3 * width <= len(counts):
        roots = np.sqrt(totals[width:] - totals[:-width] + 3 / 8)
        left = np.maximum.accumulate(roots[: -2 * width])
        right = np.maximum.accumulate(roots[::-1][: -2 * width])[::-1]
        depth = np.minimum(left, right) - roots[width:-width]
        chance = math.sqrt(2 * math.log(len(counts) / width))
        best = max(best, (float(depth.max()) / chance, int(depth.argmax()) + width + width // 2))
        width += (width + 1) // 2
    return best


def _ranks(values: Floats) -> Ints:
    return np.argsort(np.argsort(values, kind="stable"))
