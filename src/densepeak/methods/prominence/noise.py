"""Which points are noise: background, lone outliers, and stray clumps.

A point's depth is how far it lies below the median height of its cluster. The tail of a clean
cluster thins out at least as fast as exp(-depth), so depth alone does not make noise. A background
shows as a depth at which the points thin out more slowly than any such tail.
"""

import math

import numpy as np

from densepeak.methods.prominence.terrain import Gauge, Terrain
from densepeak.runtime.arrays import Bools, Floats, Ints

_BAND = 0.4  # The step in depth over which thinning is measured: about a height's error.
_DEPTHS = np.arange(0.9, 3.0, 0.1)  # Where a background may start.
_SLOW = 0.9  # A rate of thinning that is too slow for a tail.
_LEAST_SHARE = 0.015  # Fewer points than this are no background.
_MARGIN = 1.5  # Background is at most this much higher than the ground that fills half the room.
_OUTLIER_DEPTH = 3.0
_OUTLIER_CLIFF = math.log(3)  # The last point of a Gaussian tail seldom stands on more than 2.
_SHELF_RISE = 0.35  # A group that rises less above its saddle has no peak of its own.
_SHELF_DEPTH = 1.5
_SHELF_SHARE = 0.15
_CLUMP_SIZE = 16  # Half a neighbour list.
_CLUMP_SHARE = 0.2  # Of the cluster that a typical row is in.


def smooth_heights(terrain: Terrain, gauge: Gauge) -> Floats:
    """Halfway between sharp and broad. A cloud's heights spread as the root of its dimension."""
    return (terrain.height + terrain.broad) * (min(1.0, math.sqrt(2 / gauge.dimension)) / 2)


def quantile_heights(
    height: Floats, labels: Ints, weights: Floats, fallback: Floats, share: float = 0.5
) -> Floats:
    """Each cluster's quantile among sampled points; `fallback` for one that the sample missed."""
    if not len(height):
        return fallback
    order = np.argsort(height)
    order = order[np.argsort(labels[order], kind="stable")]
    mass = np.bincount(labels, weights, len(fallback))
    middle = np.searchsorted(np.cumsum(weights[order]), np.cumsum(mass) - mass * (1 - share))
    return np.where(mass > 0, height[order[np.minimum(middle, len(order) - 1)]], fallback)


def find_shelves(rise: Floats, depth: Floats, mass: Floats) -> Bools:
    """The clusters that are only low ground beside another, by their depth below that one.

    A large one stays a cluster if there is just one other: a sparse cloud around a dense core.
    """
    low = (rise < _SHELF_RISE) & (depth > _SHELF_DEPTH)
    return low if np.count_nonzero(~low) > 1 else low & (mass < _SHELF_SHARE * mass.sum())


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


def background_heights(height: Floats, labels: Ints, weights: Floats, level: Floats) -> Floats:
    """For each cluster, the height below which is background, from a sample of points."""
    return level - _background_depth(level[labels] - height, weights)


def _background_depth(depth: Floats, weights: Floats) -> float:
    """The depth from which points are background, from a sample; infinity if there is none."""
    order = np.argsort(depth, kind="stable")
    # Copies say how the mass lies, but only distinct points make that certain.
    beyond = np.append(np.cumsum(weights[order][::-1])[::-1], 0) * (len(depth) / weights.sum())
    reaching, passing = (beyond[np.searchsorted(depth[order], _DEPTHS + x)] for x in (0, _BAND))
    within = reaching - passing + 1
    slow = within + np.sqrt(within) < passing * math.expm1(_SLOW * _BAND)
    slow &= passing >= _LEAST_SHARE * len(depth)
    if not slow.any():
        return math.inf
    # A background fills most of the room. In a heavy tail, the few farthest points do.
    room = np.cumsum(weights[order] * np.exp(depth[order] - depth.max()))
    floor = depth[order[np.searchsorted(room, room[-1] / 2)]]
    return float(max(_DEPTHS[slow.argmax()] + _BAND / 2, floor - _MARGIN))
