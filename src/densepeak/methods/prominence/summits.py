"""The table of peaks, and where to cut it."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from densepeak.methods.peaks import spread_labels
from densepeak.methods.prominence import noise
from densepeak.methods.prominence.evidence import Coefficients
from densepeak.methods.prominence.merging import Merges
from densepeak.methods.prominence.terrain import NEIGHBORS
from densepeak.runtime.arrays import Bools, Floats, Ints

_FOLD = 10.0  # Points of score that multiply a prominence by e.
_DISSOLVED = 0.1  # The most prominence that a false cluster keeps: less than any candidate has.
_LOW_GROUND = 1.0  # A depth.
_CLEAR = 2.0  # Given a count, a peak this prominent comes before any doubtful one.
_CROWD = 6  # Beyond this many, splits are a pattern, and lend each other no more support.
_PLAIN = 30.0  # A higher score raises par no further.
_AMPLE = 4.0  # Given a count, more prominence than this does not make up for a small size.
_SIZE_POWER = 1 / 3


class Summits(NamedTuple):
    """For each basin's peak."""

    into: Ints  # the basin that it joins unless it is a centre; -1 if it is always one
    prominence: Floats
    turn: Ints  # of equally prominent peaks, the one with the later turn is the stronger
    mass: Floats  # of the lighter of the two groups that its merge joins
    automatic: Bools  # whether it is a centre when no count is given
    noise_height: Floats  # the basin's points below this smooth height are noise


class Peaks(NamedTuple):
    """What the points tell of each basin."""

    mass: Floats
    height: Floats  # the peak's smooth height
    above: Ints  # the basin of the nearest point that is higher than the peak; -1 if there is none
    distance: Floats  # to that point
    cliff: Floats  # how many times tighter that point's near neighbours are, as a log
    heap: Bools  # whether it has too many copies to be an outlier


class Sample(NamedTuple):
    """Some points, which stand for all."""

    basin: Ints
    height: Floats  # smooth
    weights: Floats


def find_summits(merges: Merges, peaks: Peaks, sample: Sample, c: Coefficients) -> Summits:
    """Make the automatic cut, and judge by its clusters what is noise."""
    merges = join_parts(merges, peaks.above, peaks.distance)
    into, prominence = merges.into, prominence_of(merges.score, c)
    centers = np.flatnonzero(believed(merges.score, merges.size, c))
    cluster = spread_labels(into, centers)
    level = noise.median_heights(
        sample.height, cluster[sample.basin], sample.weights, peaks.height[centers]
    )

    def dissolve(unfit: Bools) -> tuple[Ints, Floats, Ints]:
        """Each basin of these clusters goes with the nearest higher ground."""
        lost = unfit[cluster] & (peaks.above >= 0)
        into[lost], prominence[lost] = peaks.above[lost], np.minimum(prominence[lost], _DISSOLVED)
        return centers[~unfit], level[~unfit], spread_labels(into, centers[~unfit])

    def background() -> float:
        depth = level[cluster[sample.basin]] - sample.height
        return noise.background_height(sample.height, depth, sample.weights)

    # Pieces of a background can pass for clusters: first the plain ones go, which lays the
    # background bare, and then those that turn out to be part of it.
    host = np.where(merges.score[centers] < np.inf, cluster[into[centers]], -1)
    mass = np.bincount(cluster, peaks.mass).astype(np.float64)
    shelves = noise.find_shelves(merges.rise[centers], level, host, mass)
    stray = (shelves & noise.find_clumps(mass))[cluster]
    centers, level, cluster = dissolve(shelves)
    ground = background()
    if (sunken := noise.find_sunken(merges.rise[centers], level, ground)).any():
        centers, level, cluster = dissolve(sunken)
        ground = max(ground, background())

    floor, depth = noise.noise_heights(level, ground), level[cluster] - peaks.height
    clumps = noise.find_clumps(np.bincount(cluster, peaks.mass).astype(np.float64))
    _uproot(clumps, centers, peaks.height, into, (prominence, merges.turn, merges.mass))
    outliers = noise.find_outliers(depth, peaks.cliff, peaks.above)
    stray |= clumps[cluster] | outliers
    noise_height, automatic = np.where(stray, np.inf, floor[cluster]), np.zeros(len(into), bool)
    centers = centers[~clumps]
    noise_height[centers] = np.minimum(floor[~clumps], peaks.height[centers])
    automatic[centers] = True
    heaps = np.flatnonzero(outliers & peaks.heap)
    automatic[heaps], noise_height[heaps] = True, -np.inf
    prominence[heaps] = np.maximum(prominence[heaps], _AMPLE)

    # Low ground between clusters also goes with the nearest higher point, not with a chance saddle.
    low = (depth > _LOW_GROUND) & (into >= 0) & (peaks.above >= 0) & (prominence < 1) & ~automatic
    into[low] = peaks.above[low]
    return Summits(into, prominence, merges.turn, merges.mass, automatic, noise_height)


def _uproot(
    clumps: Bools, centers: Ints, height: Floats, into: Ints, columns: tuple[Floats, Ints, Floats]
) -> None:
    """A tree needs a root that is a cluster, so a clump there changes places with the highest one.

    With no cluster in its tree, it stops being a clump. All of this is done in place.
    """
    roots = np.flatnonzero(clumps & (into[centers] < 0))
    if not len(roots):
        return
    tree = spread_labels(into, np.flatnonzero(into < 0))[centers]
    proper, trees = centers[~clumps], tree[~clumps]
    for root in roots:
        heirs = proper[trees == tree[root]]
        clumps[root] = len(heirs) > 0
        if len(heirs):
            pair = np.array([centers[root], heirs[height[heirs].argmax()]])
            into[pair] = pair[1], -1
            for column in columns:
                column[pair] = column[pair[::-1]]


def join_parts(merges: Merges, above: Ints, distance: Floats) -> Merges:
    """Join the parts that no edge connects, across the shortest distance first.

    `above` is the basin of the nearest point higher than each peak, or -1; `distance` is how far.
    """
    tops = np.flatnonzero(merges.into < 0)
    part = tops[spread_labels(merges.into, tops)]
    joined = Merges._make(map(np.copy, merges))
    parts, mass = DisjointSet(tops.tolist()), merges.mass.copy()
    for turn, top in enumerate(tops[np.argsort(distance[tops], kind="stable")], len(part)):
        joined.into[top], joined.turn[top] = above[top], turn
        if above[top] >= 0:
            pair = [parts[top], parts[part[above[top]]]]
            joined.mass[top] = mass[pair].min()
            parts.merge(*pair)
            mass[parts[top]] = mass[pair].sum()
    return joined


def prominence_of(score: Floats, c: Coefficients) -> Floats:
    """Scores on a scale of ratios, where 1 is par."""
    finite = np.exp(np.clip((score - c.par) / _FOLD, -50, 700))
    return np.where(score < np.inf, finite, np.inf)


def believed(score: Floats, size: Floats, c: Coefficients) -> Bools:
    """The peaks that are centres when no count is given.

    A cut earns what each score that it keeps is above par, and more for a wide gap below the last.
    So a doubtful split is dropped beside clear ones, and kept among its like. One cloud may have a
    good split by chance, but seldom several that each part off a whole neighbour list.
    """
    ranked = -np.sort(-score[score > 0])
    par = c.par + c.contrast * (min(ranked[1:].max(initial=0), _PLAIN) - c.sure)
    ranked = np.minimum(ranked, c.sure)
    below = np.append(ranked[1:], 0.0)
    doubtful = np.clip(np.cumsum(ranked < c.sure), 1, _CROWD)
    worth = np.cumsum(ranked - par + c.crowd * np.log(doubtful)) + c.clearance * (ranked - below)
    sizeable = -np.sort(-score[(score > 0) & (size >= NEIGHBORS)])
    worth[0] -= c.support * sizeable[1:_CROWD].sum()
    return score >= float(ranked[np.where(ranked > below, worth, -np.inf).argmax()])


def strongest(summits: Summits, count: int, total_mass: float) -> Ints:
    """The `count` best peaks, or all if there are fewer, and any further ones that join nothing.

    A peak that would split off much less than a mean cluster needs that much more prominence.
    """
    always = summits.into < 0
    share = np.minimum(summits.mass * count / total_mass, 1)
    merit = np.minimum(summits.prominence, _AMPLE) * share**_SIZE_POWER
    clear = summits.prominence > _CLEAR
    last = min(count, len(merit))
    near = np.flatnonzero(always | clear | (merit >= np.partition(merit, -last)[-last]))
    keys = -summits.turn[near], -summits.prominence[near], -merit[near], ~clear[near], ~always[near]
    return near[np.lexsort(keys)[: max(count, np.count_nonzero(always))]]
