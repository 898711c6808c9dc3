"""Rounding and copies must not pass for shapes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from densepeak import DensityPeaks

CORNERS = [[0, 0], [10, 0], [0, 10], [20, 20]]


def rounded(n, steps):
    X, truth = make_blobs(n, centers=CORNERS, random_state=0)
    return np.round(X / steps) * steps, truth


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("steps", [(1, 1e-9), (1e-9, 0.3), (1, 0.1), (0.5, 0.25)])
def test_a_coarsely_rounded_column_makes_no_stripes(steps, metric):
    X, truth = rounded(8000, steps)
    assert adjusted_rand_score(truth, DensityPeaks(metric=metric).fit_predict(X)) > 0.99


def test_unrounding_keeps_the_true_distances_and_ignores_order_and_units():
    X = rounded(4000, (1, 1e-9))[0]
    model = DensityPeaks().fit(X)
    below = model.parent_ >= 0
    assert_allclose(model.delta_[below], np.hypot(*(X - X[model.parent_])[below].T))
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(DensityPeaks().fit(X[::-1]).density_[::-1], model.density_)
    assert_allclose(DensityPeaks().fit(X * 1e-6).density_, model.density_, rtol=1e-3)


def test_a_column_of_a_few_codes_parts_its_categories():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=1500)
    X = np.column_stack([codes, rng.random(1500)])
    assert adjusted_rand_score(codes, DensityPeaks().fit_predict(X)) == 1


@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize("spread", [1, 3])
def test_a_column_of_counts_has_the_modes_of_its_histogram(n, spread):
    truth = np.arange(n) % 3
    X = np.round(np.random.default_rng(0).normal(7 * truth) * spread)[:, None]
    model = DensityPeaks().fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    assert_array_equal(DensityPeaks().fit_predict(np.insert(X, 0, 7, axis=1)), model.labels_)
    for count in (1, 2, 3, 5, len(np.unique(X))):
        assert_array_equal(np.unique(model.recut(count).labels_), np.arange(count))
    assert not DensityPeaks().fit_predict(X[truth == 0]).any()


@pytest.mark.parametrize("n", [1000, 40_000])
@pytest.mark.parametrize("copies", [10**4, 10**15])
def test_heavy_rows_change_no_other_label(n, copies):
    X, truth = make_blobs(n, centers=CORNERS, random_state=0)
    model = DensityPeaks().fit(X, sample_weight=[copies] * 5 + [1] * (n - 5))
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert np.median(model.probabilities_) > 0.5
    assert adjusted_rand_score(truth, model.recut(4).labels_) > 0.99


@pytest.mark.parametrize(("copies", "label"), [(3, -1), (300, 4), (10**15, 4)])
def test_a_far_row_is_a_cluster_if_it_has_many_copies(copies, label):
    X, truth = make_blobs(1000, centers=CORNERS, random_state=0)
    labels = DensityPeaks().fit_predict([*X, (-30, 5)], sample_weight=[1] * 1000 + [copies])
    assert adjusted_rand_score(truth, labels[:-1]) > 0.99
    assert labels[-1] == label
    assert label < 0 or label not in labels[:-1]


METRICS = [
    {"metric": "sqeuclidean"},
    {"metric": "seuclidean"},
    {"metric": "haversine"},
    {"box_size": 0.04},
]


@pytest.mark.parametrize("options", METRICS, ids=str)
def test_a_step_is_as_long_as_the_metric_makes_it(options):
    for X, truth in (rounded(4000, (1, 1e-9)), repeated(6)):
        assert adjusted_rand_score(truth, DensityPeaks(**options).fit_predict(X / 1000)) > 0.99


@pytest.mark.parametrize("flaw", ["remote row", "finer values", "curved scale"])
def test_an_imperfect_column_makes_no_stripes(flaw):
    X, truth = rounded(4000, (1, 1e-9))
    if flaw == "remote row":
        X[0] = -1e15
    elif flaw == "finer values":
        X[:40, 0] += np.random.default_rng(0).uniform(-0.5, 0.5, 40)
    else:
        X[:, 0] = 15 * np.log(X[:, 0] + 6)
    assert adjusted_rand_score(truth, DensityPeaks().fit_predict(X)) > 0.99


@pytest.mark.parametrize("levels", [5, 10])
def test_a_few_values_far_apart_are_categories(levels):
    codes = np.arange(3000) % levels
    X = np.column_stack([100 * codes, np.random.default_rng(0).normal(size=3000)])
    assert adjusted_rand_score(codes, DensityPeaks().fit_predict(X)) == 1


def test_a_huge_gap_in_a_histogram_does_not_overflow():
    truth = np.arange(600) % 2
    X = np.append(np.round(np.random.default_rng(0).normal(8 * truth)) * 1e-10, 1e300)
    assert adjusted_rand_score(truth, DensityPeaks().fit_predict(X[:, None])[:-1]) > 0.99


def repeated(copies, jitter=1e-6, d=2):
    X, truth = make_blobs(400, centers=np.pad(CORNERS, [(0, 0), (0, d - 2)]), random_state=0)
    X = np.repeat(X, copies, axis=0)
    return np.random.default_rng(0).normal(X, jitter), np.repeat(truth, copies)


@pytest.mark.parametrize(("jitter", "d"), [(1e-5, 2), (1e-13, 2), (1e-4, 8)])
@pytest.mark.parametrize("copies", [3, 5, 20, 1 + np.arange(400) % 11], ids=["3", "5", "20", "mix"])
def test_near_copies_are_no_clusters(copies, jitter, d):
    X, truth = repeated(copies, jitter, d)
    model = DensityPeaks().fit(X)
    assert model.n_clusters_ == 4
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(DensityPeaks().fit(X[::-1]).density_[::-1], model.density_)


@pytest.mark.parametrize(("count", "spread"), [(200, 0.3), (50, 1e-6)])
def test_small_tight_clusters_are_no_near_copies(count, spread):
    X, truth = make_blobs(20 * count, 8, centers=count, cluster_std=spread, random_state=0)
    assert adjusted_rand_score(truth, DensityPeaks().fit_predict(X)) > 0.99
    X, truth = make_blobs(8 * count, 8, centers=count, cluster_std=spread, random_state=0)
    assert adjusted_rand_score(truth, DensityPeaks(count).fit_predict(X)) > 0.99
