"""Counts, thresholds and chosen centres in DensityPeaks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from samples import SAMPLES, blobs
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from densepeak import DensityPeaks


def assert_exactly(model, count):
    assert model.n_clusters_ == count
    assert_array_equal(model.labels_[model.center_indices_], np.arange(count))
    assert model.labels_.max() == count - 1


@pytest.mark.parametrize("name", SAMPLES)
def test_a_count_is_met_exactly_by_fit_and_by_recut(name):
    X = SAMPLES[name]
    model, distinct = DensityPeaks().fit(X), len(np.unique(X, axis=0))
    for count in (1, 2, 3, 7, 40, distinct):
        assert_exactly(model.recut(count), count)
        assert_array_equal(DensityPeaks(count).fit_predict(X), model.labels_)


@given(
    arrays(np.int8, st.tuples(st.integers(1, 60), st.integers(1, 3)), fill=st.nothing()), st.data()
)
def test_any_table_meets_any_count(X, data):
    model = DensityPeaks().fit(X)
    assert_exactly(model, model.n_clusters_)
    count = data.draw(st.integers(1, len(np.unique(X, axis=0))))
    assert_exactly(model.recut(count), count)
    assert ((model.probabilities_ >= 0) & (model.probabilities_ <= 1)).all()


def test_fewer_clusters_join_the_nearest_parts():
    X, truth = make_blobs(800, centers=[[0, 0], [20, 0], [200, 0], [220, 0]], random_state=0)
    assert adjusted_rand_score(truth // 2, DensityPeaks(2).fit_predict(X)) == 1


def test_a_count_is_not_spent_on_outliers():
    X, truth = make_blobs(600, centers=[[0, 0], [5, 0]], random_state=0)
    labels = DensityPeaks(2).fit_predict(np.vstack([X, [[90, 90], [91, 90], [-70, 0]]]))
    assert adjusted_rand_score(truth, labels[:600]) > 0.9


def test_a_threshold_keeps_the_peaks_that_reach_it():
    model = DensityPeaks().fit(blobs())
    automatic = model.labels_.copy()
    for least in np.unique(model.prominence_[model.prominence_ > 0])[-8:]:
        centers = model.recut(min_prominence=least).center_indices_
        assert sorted(centers) == np.flatnonzero(model.prominence_ >= least).tolist()
        assert_array_equal(model.prominence_[centers], np.sort(model.prominence_[centers])[::-1])
    assert_array_equal(model.recut().labels_, automatic)
    assert model.get_params() == DensityPeaks().get_params()


def test_the_decision_graph_cuts_too():
    model = DensityPeaks().fit(blobs())
    automatic, centers = model.labels_.copy(), model.center_indices_
    assert_array_equal(model.recut(centers=centers[::-1]).labels_, automatic)
    assert model.recut(min_density=2).n_clusters_ == 1
    assert adjusted_rand_score(model.recut(min_delta=4).labels_, automatic) > 0.99


@pytest.mark.parametrize(
    "choice",
    [{"min_prominence": -1}, {"min_prominence": np.nan}, {"min_prominence": 1, "n_clusters": 2}],
)
def test_a_bad_cut_is_named(choice):
    with pytest.raises(ValueError, match="min_prominence"):
        DensityPeaks().fit(blobs(60)).recut(**choice)


def test_rows_belong_more_firmly_near_the_middle():
    X = np.random.default_rng(0).standard_normal((3000, 2))
    firm, radius = DensityPeaks().fit(X).probabilities_, np.hypot(*X.T)
    assert firm[radius < 0.5].mean() > 0.99
    assert firm[radius > 3].max() < 0.2
