"""What every estimator promises: scikit-learn's interface, and one answer for one data set."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import SAMPLES, blobs
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import densepeak

CLASSES = [
    found
    for found in (getattr(densepeak, name) for name in densepeak.__all__)
    if hasattr(found, "fit_predict")
]
# Every estimator with its defaults, and options that take another path.
ESTIMATORS = [
    *(estimator() for estimator in CLASSES),
    densepeak.DPC(4, kernel="cutoff", halo=True),
    densepeak.SDPC(4, assign="center"),
    densepeak.NDKMeans(4, refine=False),
    densepeak.DPCKNN(4, pca_variance=0.8),
    densepeak.KRDBSCAN(8),
    densepeak.FKNNDPC(4, metric="manhattan"),
    densepeak.KRDBSCAN(metric="chebyshev"),
]
COSINE = densepeak.DPC(4, metric="cosine")
COUNTED = [estimator for estimator in CLASSES if "n_clusters" in estimator().get_params()]
PER_ROW = ("labels_", "density_", "halo_", "retained_", "probabilities_")
OVERALL = ("n_clusters_", "cutoff_", "n_neighbors_", "cluster_centers_", "inertia_")

pytestmark = pytest.mark.filterwarnings("ignore:n_clusters=.*only")


@pytest.fixture(params=[*ESTIMATORS, COSINE], ids=repr)
def estimator(request):
    return clone(request.param)


# Cosine refuses a row of zeros, and a constant column changes its angles.
without_cosine = pytest.mark.parametrize("estimator", ESTIMATORS, indirect=True, ids=repr)


def sample(name, estimator):
    X = SAMPLES[name]
    return X[X.any(axis=1)] if getattr(estimator, "metric", None) == "cosine" else X


def with_count(estimator, count):
    """Only k-means cannot tell the number of clusters from the data."""
    needs_count = estimator.get_params().get("n_clusters") is not None
    return estimator.set_params(n_clusters=count) if needs_count else estimator


def assert_same_fit(model, other, rows=slice(None)):
    """Row i of `other` is row rows[i] of `model`."""
    for name in PER_ROW:
        if hasattr(model, name):
            assert_array_equal(getattr(model, name)[rows], getattr(other, name), name)
    for name in OVERALL:
        if hasattr(model, name):
            assert_array_equal(getattr(model, name), getattr(other, name), name)


def assert_same_partition(labels, other):
    assert adjusted_rand_score(labels, other) == 1


@parametrize_with_checks([estimator() for estimator in CLASSES])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", SAMPLES)
def test_row_order_and_threads_change_nothing(estimator, name):
    X = sample(name, estimator)
    order = np.random.default_rng(1).permutation(len(X))
    model = clone(estimator).set_params(n_jobs=1).fit(X)
    assert_same_fit(model, estimator.set_params(n_jobs=3).fit(X[order]), order)


def test_order_and_threads_change_nothing_where_work_is_shared(estimator):
    X = np.round(blobs(30_000, 3, 12), 1)
    model = clone(estimator).set_params(n_jobs=1).fit(X)
    assert_same_fit(model, estimator.set_params(n_jobs=3).fit(X[::-1]), slice(None, None, -1))


@pytest.mark.parametrize("name", ["blobs", "duplicates"])
def test_a_weight_is_a_number_of_copies(estimator, name):
    X = SAMPLES[name]
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    copies = np.repeat(np.arange(len(X)), weights)
    weighted = clone(estimator).fit(X, sample_weight=weights)
    estimator.fit(X[copies])
    assert_same_fit(weighted, estimator, copies)
    assert_array_equal(weighted.labels_[weights == 0], estimator.predict(X[weights == 0]))


def test_weights_may_add_up_beyond_32_bits(estimator):
    X = blobs(400, centers=3, seed=1)
    labels = estimator.fit_predict(X, sample_weight=np.full(len(X), 10**10))
    assert labels.max() >= 0
    assert np.isfinite(getattr(estimator, "density_", labels)[labels >= 0]).all()


@without_cosine
def test_copies_share_a_label_and_minus_zero_is_zero(estimator):
    X = np.vstack([blobs(), [[0.0, -0.0], [-0.0, 0.0]], blobs()[:50]])
    labels = estimator.fit_predict(X)
    assert labels[600] == labels[601]
    assert_array_equal(labels[602:], labels[:50])
    if hasattr(estimator, "delta_"):
        later = np.flatnonzero(np.isfinite(estimator.delta_[602:]))
        assert_array_equal(estimator.parent_[602 + later], later)
        assert not estimator.delta_[602 + later].any()


@pytest.mark.parametrize("name", SAMPLES)
def test_labels_are_consecutive_and_predict_repeats_them(estimator, name):
    labels = estimator.fit_predict(sample(name, estimator))
    assert_array_equal(estimator.predict(sample(name, estimator)), labels)
    if not getattr(estimator, "halo", False):  # a halo can be a whole cluster
        assert_array_equal(np.unique(labels[labels >= 0]), np.arange(estimator.n_clusters_))


@pytest.mark.parametrize("factor", [2.0**-700, 2.0**-30, 2.0**40, 2.0**700])
@pytest.mark.parametrize("name", ["blobs", "lattice", "duplicates"])
def test_a_power_of_two_changes_no_label(estimator, name, factor):
    X = sample(name, estimator)
    assert_array_equal(clone(estimator).fit_predict(X * factor), estimator.fit_predict(X))


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_units_do_not_change_the_partition(estimator, factor):
    X = blobs()
    assert_same_partition(clone(estimator).fit_predict(X * factor), estimator.fit_predict(X))


@without_cosine
def test_a_constant_column_changes_nothing(estimator):
    X = blobs()
    padded = np.column_stack([X, np.full(len(X), 7.0)])
    assert_same_partition(clone(estimator).fit_predict(padded), estimator.fit_predict(X))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        np.asfortranarray,
        read_only,
        np.ndarray.tolist,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(">f8"),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    ],
)
def test_any_form_of_table_is_a_plain_array(estimator, convert):
    X = np.round(blobs() * 100)
    assert_same_fit(clone(estimator).fit(X), estimator.fit(convert(X)))


def test_the_model_does_not_share_the_callers_array(estimator):
    X = blobs()
    labels = estimator.fit_predict(X).copy()
    X[:] = 0
    assert_array_equal(estimator.predict(blobs()), labels)


def test_predict_refuses_swapped_columns(estimator):
    frame = pd.DataFrame(blobs(), columns=["x", "y"])
    with pytest.raises(ValueError, match="same order"):
        estimator.fit(frame).predict(frame[["y", "x"]])


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_named(estimator, value, word):
    frame = pd.DataFrame(blobs(), columns=["x", "y"])
    estimator.fit(frame)
    frame.loc[17, "y"] = value
    for method in (estimator.predict, estimator.fit):
        with pytest.raises(ValueError, match=rf"{word} at row 17, column 1 \('y'\)"):
            method(frame)
    with pytest.raises(NotFittedError):
        estimator.predict(frame)


@pytest.mark.parametrize("weights", [[1, -1, 1], [1, np.nan, 1], [0, 0, 0], [1, 1], ["a"] * 3])
def test_bad_weights_are_named(estimator, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        estimator.fit([[0], [1], [2]], sample_weight=weights)


@pytest.mark.parametrize("bad", [np.nan, -1.5, "many"])
@pytest.mark.parametrize(
    ("kind", "option"), [(kind, name) for kind in CLASSES for name in kind().get_params()]
)
def test_a_bad_option_is_named(kind, option, bad):
    with pytest.raises(ValueError, match=option):
        kind(**{option: bad}).fit(blobs(60))


@pytest.mark.parametrize("X", [np.ones((20, 2)), [[3.0, 4.0]], [[0.0]] * 2])
@without_cosine
def test_equal_rows_are_one_cluster(estimator, X):
    assert not estimator.fit_predict(X).any()
    assert np.isfinite(getattr(estimator, "density_", 0)).all()
    assert np.isfinite(getattr(estimator, "delta_", 0)).all()


@pytest.mark.parametrize("n", range(2, 13))
def test_a_few_rows_are_no_error(estimator, n):
    assert estimator.fit_predict(blobs(n)).max() >= 0


@pytest.mark.parametrize("kind", CLASSES)
def test_two_heaps_are_two_clusters(kind):
    labels = with_count(kind(), 2).fit_predict([[0, 0]] * 10 + [[5, 5]] * 10)
    assert_same_partition(labels, [0] * 10 + [1] * 10)
    assert labels.min() == 0


@pytest.mark.parametrize("decimals", [1, 0])
@pytest.mark.parametrize("kind", CLASSES)
def test_rounded_blobs_keep_their_count(kind, decimals):
    centers = np.repeat([[0, 0], [20, 0], [0, 20]], 500, axis=0)
    X = np.round(centers + np.random.default_rng(0).standard_normal((1500, 2)), decimals)
    assert with_count(kind(), 3).fit(X).n_clusters_ == 3


@pytest.mark.parametrize("kind", COUNTED)
def test_too_many_clusters_give_one_for_each_distinct_row(kind):
    with pytest.warns(ConvergenceWarning, match="n_clusters=3.* only 2 "):
        labels = kind(3).fit_predict([[0], [0], [1], [1], [1]])
    assert_same_partition(labels, [0, 0, 1, 1, 1])


def test_a_pickled_model_predicts_the_same(estimator):
    X = blobs()
    copy = pickle.loads(pickle.dumps(estimator.fit(X)))
    assert_array_equal(copy.predict(X + 0.1), estimator.predict(X + 0.1))
