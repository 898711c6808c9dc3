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
