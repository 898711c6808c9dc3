"""Breathing k-means (Fritzke, 2020), with splits along principal axes in place of random ones.

A breath adds centres where the error is greatest, runs Lloyd's iterations, takes as many away
where they are least useful, and runs them again. The other centres keep their numbers, so the
assigner works only where the breath stirs.
"""

import math

import numpy as np

from densepeak.methods.kmeans.axes import leading_axes
from densepeak.methods.kmeans.lloyd import lloyd
from densepeak.methods.kmeans.source import LocalSource
from densepeak.methods.kmeans.survey import Survey, take_survey
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.centers.sums import Frame

P = {"IN": 1e-3, "OUT": 1e-4, "GAIN": 1e-4, "DEPTH": 5}
_AXIS_POINTS = 256  # A cluster's principal axis is that of about this many of its points.


def breathe(source: LocalSource, frame: Frame, centers: Floats, max_iter: int) -> Floats:
    """The best centres that breathing finds from these."""
    weights, k = frame.scaled(source.weights), len(centers)

    def settle(centers: Floats, enough: float) -> Survey:
        return take_survey(
            source, frame, weights, lloyd(source, frame, centers, max_iter, enough)[0]
        )

    start = take_survey(source, frame, weights, centers).errors.sum()
    best = now = settle(centers, start * P["IN"] / k)
    best = now = settle(now.centers, now.errors.sum() * P["OUT"] / k)
    depth = min(max(P["DEPTH"], k // 10), k, len(weights) - k) if k > 1 else 0
    while depth > 0 and best.errors.sum() > 0:
        typical = best.errors.sum() / k
        worst = np.argsort(-now.errors, kind="stable")[:depth]
        grown = settle(_split(source.points, weights, now, worst), typical * P["IN"])
        now = settle(_prune(grown, len(grown.centers) - k), typical * P["OUT"])
        gained = now.errors.sum() < best.errors.sum() * (1 - P["GAIN"])
        if now.errors.sum() < best.errors.sum():
            best = now
        if not gained:
            depth -= max(depth // 4, 1)
    return best.centers


def _split(points: Floats, weights: Floats, survey: Survey, clusters: Ints) -> Floats:
    """Put two centres in each of these clusters, where its halves' means would be if Gaussian."""
    centers, added = survey.centers.copy(), []
    order, starts = survey.members
    for cluster in clusters.tolist():
        members = order[starts[cluster] : starts[cluster + 1]]
        members = members[:: len(members) // _AXIS_POINTS + 1]
        shares = weights[members] / weights[members].sum()
        axes, variances = leading_axes(points[members] - centers[cluster], shares, 1)
        step = axes[0] * math.sqrt(2 / math.pi * variances[0])
        added.append(centers[cluster] + step)
        centers[cluster] -= step
    return np.vstack([centers, *added])


def _prune(survey: Survey, count: int) -> Floats:
    """Remove the least useful centres, sparing the nearest centre of each that goes."""
    removed: list[int] = []
    spared: set[int] = set()
    for cluster in np.argsort(survey.utilities, kind="stable").tolist():
        if len(removed) >= count:
            break
        if cluster not in spared:
            removed.append(cluster)
            spared.add(int(survey.neighbors[cluster]))
    # The last centres fill the holes.
    centers, k = survey.centers.copy(), len(survey.centers) - len(removed)
    holes = sorted(cluster for cluster in removed if cluster < k)
    centers[holes] = centers[[last for last in range(k, len(centers)) if last not in removed]]
    return centers[:k]
