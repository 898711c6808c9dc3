"""Which points are noise: background, lone outliers, and stray clumps.

A point's depth is how far it lies below the median height of its cluster. Down the tail of a clean
cluster, even a heavy one, points thin out at a steady rate, so depth alone does not make noise.
A background shows as a range of depths over which they all but stop thinning out.
"""

import math

import numpy as np

from densepeak.methods.prominence.terrain import Gauge, Terrain
from densepeak.runtime.arrays import Bools, Floats, Ints

_BAND = 0.9  # The range of depths over which points are counted: three times a height's error.
_STARTS = np.arange(9, 31) / 10  # The depths from which a background is looked for.
# Background thins out by less than _STALL plus _STALL_SHARE of the thinning just below the median,
# with _ERRORS standard errors to spare.
_STALL, _STALL_SHARE, _ERRORS = 0.3, 0.35, 1.5
_STEEPEST = 2.5  # The rate of thinning in a uniform cloud, in which depth is only error.
_LEAST_SHARE, _LEAST_COUNT = 0.015, 8  # Fewer points are no background.
_EXCESS = 2.0  # Nor are those within this many standard errors of what a clean tail holds.
_CLEAR_DEPTH = 1.5  # Points this deep tell how high the background is.
_ABOVE_TYPICAL, _ABOVE_ROOM = 1.2, 2.0  # Noise reaches this far above their two medians.
_LEAST_DEPTH = 0.7  # No point with half its cluster's median density is background.
_OUTLIER_DEPTH = 3.0
_OUTLIER_CLIFF = math.log(3)  # The last point of a Gaussian tail seldom stands on more than 2.
_SHELF_RISE = 0.25  # A group that rises less above its saddle has no peak of its own.
_CLEAR_RISE = 1.0  # No piece of a background rises this far by chance.
_SHELF_DEPTH = 1.5
_SHELF_SHARE, _EXTENSIVE = 0.15, 100
_CLUMP_SIZE = 16  # Half a neighbour list.
_CLUMP_SHARE = 0.2  # Of the cluster that a typical row is in.


def smooth_heights(terrain: Terrain, gauge: Gauge) -> Floats:
    """Halfway between sharp and broad. Scaled so that a Gaussian tail is as in the plane."""
    scale = math.sqrt(min(2 / gauge.dimension, gauge.dimension / 2))
    return (terrain.height + terrain.broad) * (scale / 2)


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
    low = (rise < _SHELF_RISE) & (highest - level > _SHELF_DEPTH) & (host >= 0)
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


def background_height(height: Floats, depth: Floats, weights: Floats) -> float:
    """The height below which is background, from a sample of points; -inf if there is none."""
    if not _thinning_stalls(depth, weights):
        return -math.inf
    deep = np.sort(height[depth >= _CLEAR_DEPTH])
    # The median by the room that points take up keeps the loss small if this is a tail after all.
    room = np.cumsum(np.exp(deep[0] - deep))
    by_room = deep[np.searchsorted(room, room[-1] / 2)]
    return float(min(deep[len(deep) // 2] + _ABOVE_TYPICAL, by_room + _ABOVE_ROOM))


def noise_heights(level: Floats, background: float) -> Floats:
    """For each cluster, the height below which its points are noise."""
    return np.minimum(level - _LEAST_DEPTH, background)


def find_sunken(rise: Floats, level: Floats, background: float) -> Bools:
    """The clusters that lie mostly in the background, and have no clear peak."""
    return (level < background) & (rise < _CLEAR_RISE)


def _thinning_stalls(depth: Floats, weights: Floats) -> bool:
    order = np.argsort(depth)
    # Copies say how the mass lies, but only distinct points make that certain.
    beyond = np.append(np.cumsum(weights[order][::-1])[::-1], 0) * (len(depth) / weights.sum())
    starts = np.append(0.0, _STARTS) + _BAND * np.arange(3)[:, None]
    first, second, third = beyond[np.searchsorted(depth[order], starts)]
    at_first = min(math.log((first[0] + 1) / (second[0] + 1)), _STEEPEST * _BAND)
    upper, lower = first - second + 1, second - third + 1
    later = np.log(upper / lower) + _ERRORS * np.sqrt(1 / upper + 1 / lower)
    # A clean tail falls as it began, and at least as fast as a Gaussian one.
    tail = first[0] * np.exp(-max(at_first / _BAND, 1) * starts[1])
    enough = second >= max(_LEAST_SHARE * len(depth), _LEAST_COUNT)
    enough &= second > tail + _EXCESS * np.sqrt(tail)
    return bool((enough & (later < _STALL + _STALL_SHARE * at_first))[1:].any())
