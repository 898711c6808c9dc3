"""Which points are noise: background, lone outliers, and stray clumps.

A point's depth is how far it lies below the median height of its cluster. Down the tail of a clean
cluster, even a heavy one, points thin out at a steady rate, so depth alone does not make noise.
A background has one height under all clusters, and shows as a range of heights over which
points all but stop thinning out.
"""

import math

import numpy as np
from scipy.special import rel_entr

from densepeak.runtime.arrays import Bools, Floats, Ints

_TAIL_DEPTH = 0.5  # Where a cluster's tail begins.
_BAND = 1.3  # The range of heights over which points are counted: four times a height's error.
_STARTS = np.arange(80) / 5  # How far below the highest tail a background is looked for.
_STALL = 0.6  # A clean tail keeps more than this share of the rate at which it began to thin out.
_RATES = 1.0, 2.0  # That rate in a Gaussian cloud, and in a uniform one, where depth is only error.
_EVIDENCE = 3.5  # The log of the likelihood ratio from which a stall is believed.
_CLEAR_DEPTH = 1.5  # Points this deep tell how high the background is.
_ABOVE_TYPICAL = 1.2  # Noise reaches this far above their median.
_LEAST_DEPTH = 0.7  # No point with half its cluster's median density is background.
_OUTLIER_DEPTH = 3.0
_OUTLIER_CLIFF = math.log(3)  # The last point of a Gaussian tail seldom stands on more than 2.
_SHELF_RISE = 1 / 7  # A group that rises by a smaller share of its depth has no peak of its own.
_CLEAR_RISE = 1.0  # No piece of a shallow background rises this far by chance.
_SHELF_SHARE, _EXTENSIVE = 0.15, 100
_CLUMP_SIZE = 16  # Half a neighbour list.
_CLUMP_SHARE = 0.2  # Of the cluster that a typical row is in.


def median_heights(height: Floats, labels: Ints, weights: Floats, fallback: Floats) -> Floats:
    """Each cluster's median among sampled points; `fallback` for one that the sample missed."""
    if not len(height):
        return fallback
    order = np.argsort(height)
    narrow = labels[order].astype(np.min_scalar_type(len(fallback)))  # for NumPy's radix sort
    order = order[np.argsort(narrow, kind="stable")]
    mass = np.bincount(labels, weights, len(fallback))
    middle = np.searchsorted(np.cumsum(weights[order]), np.cumsum(mass) - mass / 2)
    return np.where(mass > 0, height[order[np.minimum(middle, len(order) - 1)]], fallback)


def find_shelves(rise: Floats, level: Floats, host: Ints, mass: Floats) -> Bools:
    """The clusters that are only low ground beside their host, or their host's host.

    One with a large share of the rows stays a cluster, unless it is extensive and lies around
    several others, as a background does.
    """
    highest, above = level, host
    while (above >= 0).any():
        highest = np.where(above >= 0, np.maximum(highest, highest[above]), highest)
        above = np.where(above >= 0, above[above], -1)
    depth = highest - level
    low = (rise < _SHELF_RISE * depth) & (depth > _CLEAR_DEPTH)
    extensive = _EXTENSIVE if np.count_nonzero(~low) > 1 else np.inf
    return low & ((mass < float(_SHELF_SHARE * mass.sum())) | (mass >= extensive))


def find_clumps(mass: Floats) -> Bools:
    """The clusters of a few rows among much larger ones."""
    ordered = np.sort(mass)
    typical = ordered[np.searchsorted(np.cumsum(ordered), mass.sum() / 2)]
    return np.asarray(mass < min(_CLUMP_SIZE, _CLUMP_SHARE * typical))


def find_outliers(depth: Floats, cliff: Floats, above: Ints) -> Bools:
    """The peaks deep below their cluster that stand alone, or beside other outliers."""
    deep = np.flatnonzero((depth > _OUTLIER_DEPTH) & (above >= 0))
    outliers = np.zeros(len(depth), bool)
    found = deep[cliff[deep] > _OUTLIER_CLIFF]
    while len(found):
        outliers[found] = True
        found = deep[outliers[above[deep]] & ~outliers[deep]]
    return outliers


def find_heaps(size: Floats, mass: Floats) -> Bools:
    """The basins with too many copies to be strays. Their mass is in usual weights."""
    return mass >= size + _CLUMP_SIZE


def background_height(height: Floats, depth: Floats, weights: Floats) -> float:
    """The height below which is background, from a sample of points; -inf if there is none."""
    # Copies say how the mass lies, but only distinct points make that certain.
    order = np.argsort(height)
    height, depth, weights = height[order], depth[order], weights[order] / weights.mean()
    starts = (height + depth).max() - _TAIL_DEPTH - _STARTS

    def below(bands: int) -> Floats:
        """For each start, the points this many bands under both it and the start of their tail."""
        counts = np.cumsum(weights * (depth >= _TAIL_DEPTH + bands * _BAND))
        return np.asarray(np.append(0, counts)[np.searchsorted(height, starts - bands * _BAND)])

    first, second, third = map(below, range(3))
    rate = math.log((weights[depth >= 0].sum() + 1) / (weights[depth >= 1].sum() + 1))
    upper, lower = np.maximum(first - second, 0), np.maximum(second - third, 0)
    evidence = _surplus(upper, lower, min(max(rate, _RATES[0]), _RATES[1]))
    evidence[_surplus(upper, lower, rate) == 0] = 0  # A heavy tail is slow from its start.
    if evidence.max() < _EVIDENCE:
        return -math.inf
    deep = (depth >= _CLEAR_DEPTH) & (height < starts[evidence.argmax()])
    return float(np.median(height[deep])) + _ABOVE_TYPICAL


def _surplus(upper: Floats, lower: Floats, rate: float) -> Floats:
    """The log likelihood ratio for a stall between two bands, in a tail that began at this rate."""
    thinning = math.exp(_STALL * rate * _BAND)
    expected = (upper + lower) / (1 + thinning)
    ratio = rel_entr(lower, expected) + rel_entr(upper, expected * thinning)
    return np.where(lower > expected, ratio, 0.0)


def noise_heights(level: Floats, background: float) -> Floats:
    """For each cluster, the height below which its points are noise."""
    return np.minimum(level - _LEAST_DEPTH, background)


def find_sunken(rise: Floats, level: Floats, background: float) -> Bools:
    """The clusters that lie mostly in the background, and have no clear peak.

    The deeper a background, the longer its edges to the clusters, and the more its pieces rise.
    """
    clear = np.maximum(_CLEAR_RISE, 2 * _SHELF_RISE * (level.max() - level))
    return np.asarray((level < background) & (rise < clear))
