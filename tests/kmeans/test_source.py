"""What a source answers merges over partitions, and a survey costs nothing in accuracy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ndk import _squared
from samples import blobs

from densepeak.methods.kmeans.fitting import Plan, fit_kmeans
from densepeak.methods.kmeans.source import LocalSource, Top
from densepeak.methods.kmeans.survey import Surveyor
from densepeak.runtime.workers import Workers
from densepeak.search.centers.extent import Extent
from densepeak.search.centers.sums import frame_for


class Partitions:
    def __init__(self, whole, owners):
        self.whole, self.rounds = whole, 0
        self.parts = [
            LocalSource(whole.points[owners == part], whole.weights[owners == part], Workers())
            for part in np.unique(owners)
        ]

    def ask(self, name, *args):
        self.rounds += 1
        return [getattr(part, name)(*args) for part in self.parts]

    def extent(self):
        return Extent.merge(self.ask("extent"))

    def gathered(self):
        return LocalSource(self.whole.points, self.whole.weights, Workers())

    def tally(self, *args):
        return sum(self.ask("tally", *args))

    def top(self, frame, ranking, count):
        return Top.merge(self.ask("top", frame, ranking, count), count)

    def inertia(self, *args):
        return sum(self.ask("inertia", *args))


def source_of(X):
    points = np.unique(X, axis=0)
    return LocalSource(points, np.random.default_rng(0).exponential(size=len(points)), Workers(2))


@pytest.mark.parametrize("d", [2, 10])
@pytest.mark.parametrize("way", ["default", "paper", "empty clusters"])
def test_partitions_change_no_bit(d, way):
    whole = source_of(np.round(blobs(150_000, d), 2))
    start = np.zeros((6, d)) if way == "empty clusters" else None
    plan = Plan(6, start, refine=way == "default", max_iter=40)
    split = Partitions(whole, np.random.default_rng(0).integers(7, size=len(whole.points)))
    one, other = (fit_kmeans(source, source.extent(), plan, Workers()) for source in (whole, split))
    assert_array_equal(one.centers, other.centers)
    assert (one.inertia, one.n_iter) == (other.inertia, other.n_iter)
    if way == "default":
        assert split.rounds <= other.n_iter + 5


@pytest.mark.parametrize("d", [2, 130])
def test_a_survey_that_reuses_clusters_equals_a_fresh_one(d):
    source, rng = source_of(blobs(2000, d, 30)), np.random.default_rng(0)
    frame = frame_for(source.extent())
    surveyor, centers = Surveyor(source, frame), source.points[::50].copy()
    for turn in range(12):
        centers = np.vstack([centers[:40], source.points[rng.integers(2000, size=turn % 3)] + 0.1])
        centers[rng.integers(40)] += 0.5
        found = surveyor.survey(centers, utilities=turn % 2 == 1)
    fresh = Surveyor(source, frame).survey(centers, utilities=True)
    for ours, theirs in zip(found, fresh, strict=True):
        assert_array_equal(ours, theirs)

    squared, weights = _squared(source.points, centers), frame.scaled(source.weights)
    labels, least = squared.argmin(axis=1), squared.min(axis=1)
    second = np.take_along_axis(squared, found.heirs[labels], axis=1).min(axis=1)
    assert_array_equal(found.heirs, _squared(centers, centers).argsort(axis=1)[:, 1:9])
    assert_allclose(found.errors, np.bincount(labels, weights * least, len(centers)))
    assert_allclose(found.utilities, np.bincount(labels, weights * (second - least), len(centers)))
