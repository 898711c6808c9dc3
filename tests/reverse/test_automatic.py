"""The choice of K."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import blobs
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from densepeak import ISDBSCAN, KRDBSCAN, RECORD, RNNDBSCAN, kneighbors
from densepeak.methods.reverse.verdict import _adjusted_rand, _pooled

CENTERS = [[0, 0], [15, 0], [0, 15]]
SHAPES = {
    "moons": make_moons(500, noise=0.05, random_state=30),
    "circles": make_circles(500, factor=0.5, noise=0.05, random_state=30),
    "tiny": make_blobs(18, centers=CENTERS, random_state=0),
    "uneven": make_blobs([1900, 50, 50], centers=CENTERS, random_state=0),
    "coarse ladder": make_blobs(20_000, centers=CENTERS, random_state=0),
    "30 columns": make_blobs(900, 30, centers=6, random_state=0),
}


def assert_found(labels, truth):
    """The very clusters, but for a few far rows that are noise."""
    clustered = labels >= 0
    assert clustered.mean() > 0.95
    assert labels.max() == truth.max()
    assert adjusted_rand_score(truth[clustered], labels[clustered]) == 1


@pytest.mark.parametrize("name", SHAPES)
def test_evident_clusters_are_found(name):
    X, y = SHAPES[name]
    assert_found(KRDBSCAN().fit_predict(X), y)


@pytest.mark.parametrize(
    "shape", [(100, 2), (500, 2), (3000, 2), (20_000, 1), (1000, 3), (800, 20)]
)
@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_structureless_data_is_one_cluster(draw, shape):
    model = KRDBSCAN().fit(getattr(np.random.default_rng(11), draw)(shape))
    assert model.n_clusters_ == 1
    assert (model.labels_ == 0).mean() > 0.95  # A Gaussian's far tail is noise.


@pytest.mark.parametrize("n", [100, 200, 1000, 3000])
@pytest.mark.parametrize("draw", ["random", "standard_normal", "standard_exponential"])
def test_a_structureless_column_is_one_cluster(draw, n):
    for seed in range(4):
        assert KRDBSCAN().fit(getattr(np.random.default_rng(seed), draw)((n, 1))).n_clusters_ == 1


@pytest.mark.parametrize("n", [300, 3000, 30_000])
def test_separate_groups_in_one_column_are_found(n):
    X, y = make_blobs(n, centers=[[0], [10], [20]], random_state=0)
    labels = KRDBSCAN().fit_predict(X)
    assert (labels >= 0).mean() > 0.85
    assert adjusted_rand_score(y[labels >= 0], labels[labels >= 0]) == 1


@pytest.mark.parametrize("kind", [KRDBSCAN, RNNDBSCAN, ISDBSCAN, RECORD])
@pytest.mark.parametrize("decimals", [9, 0])
def test_the_chosen_k_repeats_the_fit(kind, decimals):
    X = np.round(blobs(), decimals)
    model = kind().fit(X)
    assert_array_equal(kind(model.n_neighbors_).fit_predict(X), model.labels_)


@pytest.mark.parametrize("kind", [KRDBSCAN, RECORD])
@pytest.mark.parametrize("n_jobs", [3, 50])
def test_threads_that_take_whole_rungs_choose_alike(kind, n_jobs):
    X = SHAPES["uneven"][0]
    one, many = kind(n_jobs=1).fit(X), kind(n_jobs=n_jobs).fit(X)
    assert one.n_neighbors_ == many.n_neighbors_
    assert_array_equal(one.labels_, many.labels_)


def test_the_ladder_stops_where_ties_make_long_neighbourhoods():
    corners = np.arange(2**12)[:, None] >> np.arange(12) & 1  # 78 within two steps, 298 in three
    model = KRDBSCAN().fit(corners)
    assert (model.n_neighbors_, model.n_clusters_) == (76, 1)


def test_noise_that_moves_with_k_does_not_hide_the_clusters():
    X, _ = make_blobs(17_000, centers=20, center_box=(-50, 50), random_state=0)
    assert RECORD().fit(X).n_clusters_ == 20


def test_k_grows_with_the_weights():
    X, y = make_blobs(600, centers=CENTERS, random_state=0)
    weights = np.random.default_rng(0).integers(500, 1500, len(X))
    assert_found(KRDBSCAN().fit_predict(X, sample_weight=weights), y)


def test_a_huge_heap_does_not_hide_the_other_clusters():
    X, y = make_blobs(600, centers=CENTERS, random_state=0)
    labels = KRDBSCAN().fit_predict([*X, [60, 60]], sample_weight=[1] * 600 + [10**6])
    assert_found(labels, np.append(y, 3))


@pytest.mark.usefixtures("backend")
def test_each_back_end_chooses_alike():
    X, y = SHAPES["moons"]
    assert_found(KRDBSCAN().fit_predict(X), y)


def test_weighted_adjusted_rand_equals_scikit_learns():
    rng = np.random.default_rng(0)
    partitions = (np.arange(60) // [[7], [9], [25]]).astype(np.int32)[:, rng.permutation(60)].copy()
    copies = rng.integers(1, 4, 60)
    rows = np.repeat(partitions, copies, axis=1)
    expected = np.array([[adjusted_rand_score(a, b) for a in rows] for b in rows]) - np.eye(3)
    assert _adjusted_rand(*_pooled(partitions, copies * 1.0)) == pytest.approx(expected)


def test_mean_quality_on_the_public_sets(data_folder, dataset):
    files = [*data_folder.glob("papers/*.npz"), *data_folder.glob("battery/*.npz")]
    scores = [
        adjusted_rand_score(y[y >= 0], KRDBSCAN().fit_predict(X)[y >= 0])
        for X, y in (dataset(f"{file.parent.name}/{file.stem}") for file in files)
        if len(X) <= 10_000
    ]
    assert len(scores) == 85
    assert np.mean(scores) >= 0.68


def test_small_clusters_in_a_row_are_not_taken_for_one_line():
    X, _ = make_blobs(50, random_state=1)
    assert KRDBSCAN().fit((X - X.mean(axis=0)) / X.std(axis=0)).n_clusters_ == 3


@pytest.mark.parametrize("listed", [10, 15])
def test_a_short_graph_of_many_rows(listed):
    X, y = make_blobs(17_000, 8, centers=np.eye(8)[:4] * 6, random_state=0)
    distances, ids = kneighbors(X, listed)
    edges = distances.ravel(), ids.ravel(), np.arange(len(X) + 1) * listed
    graph = csr_array(edges, shape=(len(X), len(X)))
    assert adjusted_rand_score(y, KRDBSCAN(metric="precomputed").fit_predict(graph)) > 0.95
