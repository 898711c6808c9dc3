"""Which of the partitions on a ladder of K to believe.

Chance splits move as K changes, and have no valley of density along them. So a partition counts
by how long it lasts, and by how far its clusters stand above their borders.
"""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat

_SHARPNESS = 8  # Agreement is adjusted Rand to this power: a half at 0.92, nearly nothing at 0.6.
_LASTING = 2.5  # Quarters of an octave of K. Splits of uniform or Gaussian data seldom last longer,
_DEEP = 2.5  # or are deeper than this many standard errors. Twice that leaves no doubt.
_AS_GOOD = 0.98  # Scores barely see tiny fragments: of scores this close, the fewest clusters win.
_MOST_NOISE = 1 / 3  # A partition with more is a last resort.
_LINE = 1.2  # Estimates of the dimension of one column stay below this.
_SIZEABLE = 0.05  # Among the many clusters with a lower share of the rows, some are deep by chance.


class Survey(NamedTuple):
    """A sample of the points. The last five have an entry for each rung."""

    rungs: Ints  # K, in points
    copies: Floats  # how often each point was drawn
    n_clusters: Ints  # in all the data
    labels: Ints
    radii: Floats  # of the neighbourhoods
    filled: Ints  # the labels, where noise takes that of its nearest close neighbour with one
    touching: Bools  # whether a close neighbour is in another cluster


def choose_rung(survey: Survey) -> tuple[int, bool]:
    """The best rung, and whether its clusters stand. If not, the data is one cluster."""
    shares, top = survey.copies / survey.copies.sum(), len(survey.rungs) - 1
    # Consecutive numbers within the sample, and 0 for noise.
    labels = np.array([_renumber(row) for row in survey.labels])
    splits = np.flatnonzero(labels.max(axis=1) > 1)
    if not len(splits):
        return top, True
    merit, deep, dimension = np.empty(len(splits)), False, _dimension(survey)
    for i, rung in enumerate(splits.tolist()):
        sizes = np.bincount(labels[rung], shares)[1:]
        depths = _depths(survey, rung, labels[rung], dimension)
        merit[i] = (sizes * np.minimum(depths / (2 * _DEEP), 1)).sum() ** 2
        deep |= int(np.count_nonzero((depths > _DEEP) & (sizes > _SIZEABLE))) > 1
    # Noise agrees with noise, which says nothing about the clusters.
    covering = ((labels[splits] == 0) * shares).sum(axis=1) < _MOST_NOISE
    if covering.any():
        merit[~covering] = -1
    lasting = _persistence(survey, labels[splits])
    if not deep and lasting.max() <= _LASTING:
        # Where the top rung holds the bulk together, what it leaves apart is no chance split.
        if np.bincount(labels[top], shares)[1:].max(initial=0) > 1 - _SIZEABLE:
            return top, True
        # Much noise that moves with K hides that the clusters under it stay.
        lasting = _persistence(survey, np.array([_renumber(row) for row in survey.filled[splits]]))
        if lasting.max() <= _LASTING:
            return top, False
    scores = lasting * merit
    worse = scores < _AS_GOOD * scores.max()
    return int(splits[np.lexsort((-scores, survey.n_clusters[splits], worse))[0]]), True


def is_line(survey: Survey) -> bool:
    """Whether neighbourhoods widen as they do in one column.

    Both octaves must say so: in small clusters the second leaps the gaps, which looks like a line.
    """
    return len(survey.rungs) > 1 and max(_dimension(survey, 1), _dimension(survey, 2)) < _LINE


def _renumber(labels: Ints) -> Ints:
    present = np.bincount(labels + 1) > 0
    present[0] = False
    return np.cumsum(present, dtype=np.int32)[labels + 1]


def _persistence(survey: Survey, partitions: Ints) -> Floats:
    """For how many quarters of an octave each of these partitions lasts, its own included."""
    rungs = survey.rungs
    quarters = round(4 * np.log2(rungs[-1] / rungs[0]) / max(len(rungs) - 1, 1))
    agreement = np.maximum(_adjusted_rand(*_pooled(partitions, survey.copies)), 0) ** _SHARPNESS
    return np.asarray(1 + quarters * agreement.sum(axis=1))


def _pooled(partitions: Ints, copies: Floats) -> tuple[Ints, Floats]:
    """The same partitions of fewer points: those that are never apart count as one."""
    order = np.lexsort(partitions.astype(np.min_scalar_type(partitions.max())))
    partitions = partitions.take(order, axis=1)
    firsts = np.flatnonzero(np.diff(partitions, prepend=-1).any(axis=0))
    return partitions.take(firsts, axis=1), np.add.reduceat(copies[order], firsts)


def _octave_above(rungs: Ints, rung: int) -> int:
    """The rung nearest to twice this K."""
    return int(np.abs(rungs - 2 * rungs[rung]).argmin())


def _dimension(survey: Survey, octave: int = 2) -> float:
    """How fast neighbourhoods fill as they widen, in an octave of the ladder or in its last."""
    rungs, high = survey.rungs, 0
    for _ in range(octave):
        high = _octave_above(rungs, high)
    low = int(np.abs(2 * rungs - rungs[high]).argmin())
    usable = survey.radii[low] > 0
    ratios = survey.radii[high, usable] / survey.radii[low, usable]
    growth = (survey.copies[usable] * np.log(ratios)).sum() / survey.copies.sum()
    return float(np.log(rungs[high] / rungs[low]) / growth) if growth > 0 else 1.0


def _depths(survey: Survey, rung: int, labels: Ints, dimension: float) -> Floats:
    """Log density at each cluster's peak, less that at its densest contact, in standard errors.

    It is read at twice the K, where the fluctuations that made a chance split have averaged out.
    """
    wider = _octave_above(survey.rungs, rung)
    radii, touching = survey.radii[wider], survey.touching[rung]
    peak, saddle = np.full((2, labels.max() + 1), np.inf)
    np.minimum.at(peak, labels, radii)
    np.minimum.at(saddle, labels[touching], radii[touching])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        drop = np.where(saddle > peak, np.log(saddle / peak), 0.0)
    return np.asarray(drop[1:] * dimension * np.sqrt(survey.rungs[wider]))


@kernel
def _adjusted_rand(partitions: Ints, weights: Floats) -> Floats:
    """The index between different partitions, each of which splits the rows; 0 on the diagonal."""
    count, n = partitions.shape
    together, tally = np.zeros((count, count)), np.zeros(n + 1)
    order = np.empty(n, np.int32)
    for a in range(count):
        ends = np.zeros(partitions[a].max() + 2, np.int64)
        for i in range(n):
            ends[partitions[a, i] + 1] += 1
        for group in range(1, len(ends)):
            ends[group] += ends[group - 1]
        for i in range(n):
            order[ends[partitions[a, i]]] = i
            ends[partitions[a, i]] += 1
        for b in range(a + 1):
            labels, seen, start, pairs = flat(partitions[b]), flat(tally), 0, 0.0
            for end in ends:
                for at in range(start, end):
                    seen[labels[flat(order)[at]]] += flat(weights)[flat(order)[at]]
                for at in range(start, end):
                    label = labels[flat(order)[at]]
                    pairs += seen[label] * (seen[label] - 1)
                    seen[label] = 0
                start = end
            together[a, b] = pairs
    index, total = np.zeros((count, count)), weights.sum()
    for a in range(count):
        for b in range(a):
            expected = together[a, a] * together[b, b] / (total * (total - 1))
            span = (together[a, a] + together[b, b]) / 2 - expected
            index[a, b] = index[b, a] = (together[a, b] - expected) / span if span else 1.0
    return index
