"""The pieces of breathing against plain distances, and what a refined fit promises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import ndk
from samples import SAMPLES

from densepeak import NDKMeans
from densepeak.methods.kmeans.breathing import Search
from densepeak.methods.kmeans.cells import split, summarize
from densepeak.methods.kmeans.compact import CompactSurveyor
from densepeak.methods.kmeans.lloyd import Course, lloyd
from densepeak.methods.kmeans.source import LocalSource
from densepeak.methods.kmeans.survey import Surveyor
from densepeak.runtime.workers import Workers
from densepeak.search.centers.sums import frame_for


def source_of(X, threads=2):
    points = np.unique(X, axis=0)
    weights = np.random.default_rng(0).exponential(size=len(points))
    source = LocalSource(points, weights, Workers(threads))
    return source, frame_for(source.extent())


def uniform(n, d):
    return np.random.default_rng(0).random((n, d))


@pytest.mark.parametrize("d", [2, 130])
@pytest.mark.parametrize("compact", [False, True])
def test_a_survey_is_that_of_plain_distances(d, compact):
    source, frame = source_of(uniform(2001, d))
    surveyor = CompactSurveyor(source, frame, 41) if compact else Surveyor(source, frame)
    for k in (40, 41, 2, 7):
        start = source.points[::49][:k].copy()
        found, n_iter = surveyor.settle(start, Course(3), utilities=True)
        run = lloyd(source, frame, start, Course(3))
        assert_array_equal(found.centers, run.centers)
        assert n_iter == run.n_iter

        squared, weights = ndk._squared(source.points, found.centers), frame.scaled(source.weights)
        labels, least = squared.argmin(axis=1), squared.min(axis=1)
        heirs = ndk._squared(found.centers, found.centers).argsort(axis=1)[
            :, 1 : k if compact else 9
        ]
        second = np.take_along_axis(squared, heirs[labels], axis=1).min(axis=1)
        assert_array_equal(found.labels, labels)
        assert_allclose(found.misfits, weights * least)
        assert_allclose(found.errors, np.bincount(labels, weights * least))
        assert_allclose(found.utilities, np.bincount(labels, weights * (second - least)))
        assert found.inertia == pytest.approx(weights @ least)


@pytest.mark.parametrize("name", ["blobs", "blobs-1d", "blobs-7d", "lattice", "duplicates"])
@pytest.mark.parametrize("count", [2, 50, 10_000])
def test_a_summary_keeps_the_weight_the_mean_and_the_inertia(name, count):
    source, _ = source_of(SAMPLES[name])
    summary, hidden = summarize(source, source.weights, count)
    mean = np.average(source.points, axis=0, weights=source.weights)
    whole, shown = (s.weights @ ((s.points - mean) ** 2).sum(axis=1) for s in (source, summary))
    assert len(summary.points) == min(count, len(source.points))
    assert summary.weights.sum() == pytest.approx(source.weights.sum())
    assert_allclose(np.average(summary.points, axis=0, weights=summary.weights), mean, atol=1e-12)
    assert hidden + shown == pytest.approx(whole)


def test_a_summary_gives_a_far_point_its_own_cell_on_any_number_of_threads():
    X = np.vstack([uniform(30_000, 40), np.full(40, 1e30)])
    sources = source_of(X, 1)[0], source_of(X, 3)[0]
    one, other = (summarize(source, source.weights, 100)[0].points for source in sources)
    assert_array_equal(one, other)
    assert_allclose(one[one[:, 0] > 1], X[-1:])


def test_a_split_halves_the_chosen_clusters_that_have_two_points():
    points, labels = np.array([[0.0], [1], [8], [9], [20], [30], [31]]), [0, 0, 0, 0, 1, 3, 3]
    centers, chosen = np.array([[4.0], [21], [50], [33]]), np.array([2, 1, 0])
    grown = split(points, np.ones(7), np.array(labels, np.int32), centers, chosen)
    assert_array_equal(grown[1:4], centers[1:])
    assert sorted(grown[[0, 4], 0]) == [0.5, 8.5]
    assert len(grown) == 5


def test_momentum_ends_at_the_means_in_fewer_iterations():
    source, frame = source_of(uniform(5000, 1))
    start = source.points[:20].copy()
    plain, pushed = (lloyd(source, frame, start, Course(10**6, on)) for on in (False, True))
    assert pushed.n_iter < plain.n_iter / 2
    assert_array_equal(lloyd(source, frame, pushed.centers, Course(1)).centers, pushed.centers)


@pytest.mark.parametrize(("spread", "passes", "breathes"), [(1, 100, 1), (1, 0, 0), (1e-2, 100, 0)])
def test_breathing_needs_passes_and_clusters_that_are_not_far_apart(
    monkeypatch, spread, passes, breathes
):
    corners, breaths = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), []
    source, frame = source_of(np.tile(corners, (100, 1)) + spread * uniform(400, 2))
    monkeypatch.setattr(Search, "_breathe", lambda *_, **__: breaths.append(1))
    search = Search(source, frame, 4, 300, passes, [corners + spread / 2])
    search.split()
    search.leap()
    assert bool(breaths) == breathes


@pytest.mark.parametrize("d", [2, 20])
def test_refining_a_start_never_makes_it_worse(d):
    X = uniform(6000, d)
    start = min((NDKMeans(9, init=X[i::700]).fit(X) for i in range(4)), key=lambda m: m.inertia_)
    assert NDKMeans(9, init=start.cluster_centers_).fit(X).inertia_ <= start.inertia_


def test_a_refined_fit_of_much_work_depends_on_neither_order_nor_threads():
    X = uniform(4000, 70)
    one, other = NDKMeans(70, n_jobs=1).fit(X), NDKMeans(70, n_jobs=3).fit(X[::-1])
    assert_array_equal(one.cluster_centers_, other.cluster_centers_)
