"""What a source answers merges over partitions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import blobs

from densepeak.methods.kmeans.fitting import Plan, fit_kmeans
from densepeak.methods.kmeans.source import LocalSource, Top
from densepeak.runtime.workers import Workers
from densepeak.search.centers.extent import Extent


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
