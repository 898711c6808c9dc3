"""NDKMeans against the naive reference, scikit-learn, and known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from reference import ndk
from samples import SAMPLES, blobs
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from densepeak import NDKMeans, ndk_init
from densepeak.metrics import clustering_accuracy


def plain(start, **options):
    return NDKMeans(len(start), init=start, refine=False, **options)


@pytest.mark.parametrize(
    ("name", "accuracy", "n_iter", "inertia", "refined"),
    [
        ("iris", 0.8933, 4, 78.9408, 78.9408),
        ("seeds", 0.8905, 4, 588.782, 587.319),
        ("new_thyroid", 0.8605, 8, 28560.15, 28560.15),
    ],
)
def test_the_papers_sets(dataset, name, accuracy, n_iter, inertia, refined):
    X, y = dataset(f"papers/{name}")
    model = NDKMeans(3, refine=False).fit(X)
    assert clustering_accuracy(y, model.labels_) == pytest.approx(accuracy, abs=5e-5)
    assert (model.n_iter_, model.inertia_) == (n_iter, pytest.approx(inertia, rel=1e-6))
    assert NDKMeans(3).fit(X).inertia_ == pytest.approx(refined, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "k", "inertia"),
    [
        ("d31", 31, 3393.36),
        ("s2", 15, 1.32793e13),
        ("unbalance", 8, 2.14492e11),
        ("birch1", 100, 9.2773e13),
        ("birch2", 100, 4.5672e11),
    ],
)
def test_breathing_finds_the_known_optimum(dataset, name, k, inertia):
    found = NDKMeans(k).fit(dataset(f"papers/{name}")[0]).inertia_
    assert found == pytest.approx(inertia, rel=5e-5)


@pytest.mark.parametrize("k", [1, 4, 25])
@pytest.mark.parametrize(("n", "d"), [(300, 1), (1500, 2), (800, 3), (500, 7), (100, 300)])
def test_seeds_are_those_of_the_reference(n, d, k):
    X = blobs(n, d)
    assert_allclose(ndk_init(X, k), ndk.ndk_seeds(X[np.lexsort(X.T[::-1])], k), rtol=1e-12)


@pytest.mark.parametrize("name", ["lattice", "duplicates"])
def test_tied_seeds_are_those_of_the_reference(name):
    assert_allclose(ndk_init(SAMPLES[name], 6), ndk.ndk_seeds(SAMPLES[name], 6), rtol=1e-12)


@pytest.mark.parametrize("d", [1, 12, 40])
def test_seeds_of_many_rows_lie_one_in_each_blob(d):
    rng = np.random.default_rng(0)
    centers = 1000.0 * np.arange(5)[:, None] + rng.uniform(-50, 50, (5, d))
    X = centers[np.arange(140_000) % 5] + rng.standard_normal((140_000, d))
    assert sorted(cdist(ndk_init(X, 5), centers).argmin(axis=1)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("max_iter", [1, 3, 300])
@pytest.mark.parametrize("name", ["blobs", "blobs-1d", "blobs-7d", "lattice", "duplicates", "wide"])
def test_from_one_start_the_labels_are_plain_lloyds(name, max_iter):
    X = SAMPLES.get(name, blobs(900, 40))
    X = X - np.round(X.mean(axis=0))
    start = np.random.default_rng(0).permutation(np.unique(X, axis=0))[:20]
    model, expected = plain(start, max_iter=max_iter).fit(X), ndk.lloyd(X, start, max_iter + 1)
    assert_array_equal(model.labels_, expected.labels)
    assert_allclose(model.cluster_centers_, expected.centers, atol=1e-12)
    assert model.inertia_ == pytest.approx(expected.inertia, rel=1e-12)
    assert model.n_iter_ == min(expected.n_iter, max_iter)


@pytest.mark.parametrize("d", [3, 20])
def test_weights_act_as_in_scikit_learn(d):
    X, weights = blobs(900, d), np.random.default_rng(0).exponential(size=900)
    ours = plain(X[:9]).fit(X, sample_weight=weights)
    theirs = KMeans(9, init=X[:9], tol=0).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_array_equal(ours.predict(X + 1), theirs.predict(X + 1))
    assert_allclose(ours.transform(X + 1), theirs.transform(X + 1))
    assert ours.score(X, sample_weight=weights) == pytest.approx(-ours.inertia_, rel=1e-15)
    assert ours.score(X + 1) == pytest.approx(theirs.score(X + 1))


@pytest.mark.parametrize("factor", [1e-300, 1e-3, 1e290])
def test_the_unit_of_the_weights_scales_the_inertia(factor):
    X, weights = blobs(), np.random.default_rng(0).uniform(1, 2, 600)
    model, scaled = (NDKMeans(4).fit(X, sample_weight=weights * f) for f in (1, factor))
    assert adjusted_rand_score(model.labels_, scaled.labels_) == 1
    assert scaled.inertia_ == pytest.approx(model.inertia_ * factor, rel=1e-12, abs=0)


def test_an_empty_cluster_takes_the_worst_fitted_row():
    X = blobs()
    start = np.vstack([X[:3], X[:1], [[1e4, 1e4], [1e200, 0]]])
    with np.errstate(over="ignore"):
        expected = ndk.lloyd(X, start)
    assert_array_equal(plain(start).fit(X).labels_, expected.labels)


@given(
    arrays(
        np.float64,
        st.tuples(st.integers(1, 40), st.sampled_from([1, 2, 9])),
        elements=st.integers(-3, 3),
    ),
    st.integers(1, 40),
    st.sampled_from([1, 2, 300]),
    st.booleans(),
    st.booleans(),
)
def test_no_cluster_is_empty_and_each_row_has_its_nearest_centre(X, k, max_iter, refine, seeded):
    k = min(k, len(np.unique(X, axis=0)))
    init = "ndk" if seeded else np.full((k, X.shape[1]), 9.0)
    model = NDKMeans(k, init=init, refine=refine, max_iter=max_iter).fit(X)
    squared = ndk._squared(X, model.cluster_centers_)
    assert_array_equal(np.unique(model.labels_), np.arange(k))
    assert_array_equal(model.labels_, squared.argmin(axis=1))
    assert model.inertia_ == pytest.approx(squared.min(axis=1).sum())


@pytest.mark.parametrize("n", [2000, 90_000])
@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("outlier", [1e12, -9.97e36])
def test_one_huge_outlier_blurs_no_other_centre(n, d, outlier):
    X = blobs(n, d, seed=3)
    clean = NDKMeans(4).fit(X)
    model = NDKMeans(5).fit(np.vstack([X, np.full(d, outlier)]))
    assert adjusted_rand_score(model.labels_[:-1], clean.labels_) == 1
    assert model.inertia_ == pytest.approx(clean.inertia_, rel=1e-12)


@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("stray_zero", [0, 1])
def test_an_offset_costs_no_accuracy(d, stray_zero):
    X = 1.7e9 + blobs(70_000, d, seed=3) / 100
    model = NDKMeans(4 + stray_zero).fit(np.vstack([X, np.zeros((stray_zero, d))]))
    clean = NDKMeans(4).fit(X - 1.7e9)
    assert adjusted_rand_score(model.labels_[: len(X)], clean.labels_) == 1
    assert_allclose(
        model.cluster_centers_[model.labels_[:50]] - 1.7e9,
        clean.cluster_centers_[clean.labels_[:50]],
        atol=2 * np.spacing(1.7e9),
    )


def test_the_sample_misses_no_small_far_group():
    rng = np.random.default_rng(0)
    places = np.repeat([[0, 0], [1e5, 0], [0, 2e3], [2e3, 0]], [150_000, 150_000, 3, 2], axis=0)
    labels = NDKMeans(4).fit_predict(places + rng.standard_normal(places.shape))
    assert sorted(np.bincount(labels)) == [2, 3, 150_000, 150_000]


def test_a_sampled_fit_depends_on_neither_order_nor_threads_nor_unit():
    X = np.random.default_rng(0).standard_normal((70_000, 2))
    model = NDKMeans(12, n_jobs=1).fit(X)
    other = NDKMeans(12, n_jobs=3).fit(X[::-1])
    assert_array_equal(model.cluster_centers_, other.cluster_centers_)
    assert model.inertia_ == other.inertia_
    assert adjusted_rand_score(model.labels_, NDKMeans(12).fit_predict(X * 1e-6)) == 1


def test_rows_too_close_for_their_squares_are_one_cluster_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="n_clusters=3.* only 2 rows that float64"):
        labels = NDKMeans(3).fit_predict([[0], [1e-200], [1]])
    assert labels[0] == labels[1] != labels[2]


def test_many_centres_predict_the_nearest():
    X = SAMPLES["decimal-lattice"]
    model = NDKMeans(600, refine=False).fit(X)
    expected = ndk._squared(X + 0.05, model.cluster_centers_).argmin(axis=1)
    assert_array_equal(model.predict(X + 0.05), expected)


@pytest.mark.parametrize("init", ["k-means++", [[0, 0]], [[0], [1]], [[0, 0], [np.nan, 0]], len])
def test_a_bad_start_is_named(init):
    with pytest.raises(ValueError, match="init must be 'ndk' or 2 finite centres of 2 columns"):
        NDKMeans(2, init=init).fit(blobs())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_scikit_learn_takes_ndk_init(kind, dtype):
    X = blobs(seed=3).astype(dtype)
    labels = kind(4, init=ndk_init, n_init=1, random_state=0).fit_predict(X)
    assert adjusted_rand_score(labels, NDKMeans(4).fit_predict(X)) == 1


def test_ndk_init_repeats_rows_when_there_are_too_few():
    assert_array_equal(ndk_init([[1, 2], [3, 4], [1, 2]], 3), [[1, 2], [3, 4], [1, 2]])


def test_ten_restarts_do_no_better_on_the_small_public_sets(data_folder, dataset):
    ratios = {}
    for path in sorted(data_folder.glob("battery/*.npz")):
        X, y = dataset(f"battery/{path.stem}")
        if len(X) < 2500:
            restarts = KMeans(y.max() + 1, n_init=10, random_state=0).fit(X)
            ratios[path.stem] = NDKMeans(y.max() + 1).fit(X).inertia_ / restarts.inertia_
    assert max(ratios.values()) <= 1.02
    assert np.log(list(ratios.values())).mean() < 0


def test_a_fit_of_very_many_rows_ends_at_a_tolerance(monkeypatch):
    X = np.random.default_rng(0).standard_normal((70_000, 3))
    exact = NDKMeans(30).fit(X)
    monkeypatch.setattr("densepeak.methods.kmeans.fitting._VERY_MANY", 60_000)
    early = NDKMeans(30).fit(X)
    assert 1 < early.n_iter_ < exact.n_iter_
    assert exact.inertia_ < early.inertia_ < 1.01 * exact.inertia_
    assert_array_equal(early.predict(X), early.labels_)


@pytest.mark.parametrize("k", [3, 17, 600])
@pytest.mark.parametrize("kind", ["cloud", "ties", "offset", "outlier"])
def test_wide_rows_predict_the_nearest(kind, k):
    X = np.random.default_rng(0).normal(size=(2**21 // (40 * k) + 1001, 40))
    X = {"ties": (X > 1) * 0.1, "offset": X + 1.7e9}.get(kind, X)
    X[-1] *= 1e30 if kind == "outlier" else 1
    model = NDKMeans(k, refine=False, init=X[:k], max_iter=1).fit(X[:1000])
    assert_array_equal(model.predict(X), ndk._squared(X, model.cluster_centers_).argmin(1))


@pytest.mark.parametrize(("unit", "far"), [(1, -1.79e308), (1e-200, 1.0)])
def test_a_far_row_that_is_weightless_or_new_changes_no_other(unit, far):
    X = np.random.default_rng(0).normal(size=(200, 2)) * unit
    expected, joined, weights = NDKMeans(4).fit(X), np.vstack([X, [far, 0]]), [1] * 200 + [0]
    model = NDKMeans(4).fit(joined, sample_weight=weights)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(model.labels_[:200], expected.labels_)
    assert_array_equal(model.predict(joined), model.labels_)
    assert model.score(joined, sample_weight=weights) == expected.score(X)


def test_a_score_survives_huge_weights_and_rows():
    model = NDKMeans(1).fit([[-1e100], [1e100]])
    assert model.score([[1e100]], sample_weight=[1e100]) == pytest.approx(-1e300)
    assert model.score([[1e100]], sample_weight=[1e300]) == -np.inf


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("name", SAMPLES)
def test_the_assigner_changes_no_bit(monkeypatch, name, refine):
    fits = []
    monkeypatch.setattr("densepeak.search.centers.choice._FEW_VISITS", 0)
    for limit in (0, 2**40):
        monkeypatch.setattr("densepeak.search.centers.choice._LITTLE_WORK", limit)
        fits.append(NDKMeans(4, refine=refine).fit(SAMPLES[name]))
    assert_array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)
    assert (fits[0].inertia_, fits[0].n_iter_) == (fits[1].inertia_, fits[1].n_iter_)


def test_it_takes_the_place_of_kmeans_in_a_pipeline():
    X, y = load_iris(return_X_y=True, as_frame=True)
    steps = StandardScaler(), NDKMeans(), LogisticRegression()
    pipeline = make_pipeline(*steps).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"ndkmeans__n_clusters": np.array([1, 8])}, cv=3).fit(X, y)
    assert search.best_score_ > 0.85
    assert search.best_estimator_[:2].transform(X).columns[-1] == "ndkmeans7"


def test_weights_whose_sum_overflows_are_refused():
    with pytest.raises(ValueError, match="sample_weight must add up"):
        NDKMeans(2).fit([[0], [0], [1], [5]], sample_weight=[1e308] * 4)


def test_max_iter_may_be_any_integer():
    assert NDKMeans(2, max_iter=10**30).fit([[0], [1], [2], [10], [12]]).inertia_ == 4


@pytest.mark.parametrize("refine", [True, False])
def test_a_large_constant_column_changes_no_inertia(refine):
    X = blobs(5000, centers=20)
    stamped = np.column_stack([X, np.full(len(X), 1700000000123456789.0)])
    plain, model = (NDKMeans(20, refine=refine).fit(A) for A in (X, stamped))
    assert model.inertia_ == pytest.approx(plain.inertia_)


def test_a_start_far_beyond_tiny_rows():
    X = np.array([[0], [1], [10], [11]]) * 1e-200
    assert len(set(NDKMeans(2, init=[[0], [1e300]]).fit_predict(X)[[0, 3]])) == 2
