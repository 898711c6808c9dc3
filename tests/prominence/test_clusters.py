"""What DensityPeaks finds with no options."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import blobs, lattice
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.neighbors import kneighbors_graph

from densepeak import DensityPeaks

CORNERS = [[0, 0], [10, 0], [0, 10], [20, 20]]


def spirals(n):
    rng, arm = np.random.default_rng(0), np.arange(n) % 2
    turn = 1 + 3 * np.pi * np.sqrt(np.linspace(0, 1, n))
    line = np.column_stack([np.cos(turn), np.sin(turn)]) * (turn * (2 * arm - 1))[:, None]
    return line + rng.normal(0, 0.15, (n, 2)), arm


SHAPES = {
    "blobs": lambda n: make_blobs(n, centers=CORNERS, random_state=0),
    "moons": lambda n: make_moons(n, noise=0.06, random_state=0),
    "rings": lambda n: make_circles(n, noise=0.04, factor=0.5, random_state=0),
    "spirals": spirals,
}


@pytest.mark.parametrize("cells", [None, 100])
@pytest.mark.parametrize("n", [1000, 50_000])
@pytest.mark.parametrize("name", SHAPES)
def test_separate_shapes_keep_their_count(name, n, cells):
    X, truth = SHAPES[name](n)
    model = DensityPeaks().fit(X if cells is None else np.round(X * cells / np.ptp(X)))
    assert model.n_clusters_ == truth.max() + 1
    assert adjusted_rand_score(truth, model.labels_) > 0.99


@pytest.mark.parametrize("kind", ["standard_normal", "random"])
def test_one_cloud_is_one_cluster_with_hardly_any_noise(kind):
    draw = getattr(np.random.default_rng(0), kind)
    shapes = [(n, d) for n in (100, 300, 1000, 3000) for d in (1, 2, 3, 10, 50)] * 3
    fits = [DensityPeaks().fit(draw(shape)) for shape in shapes]
    assert np.mean([fit.n_clusters_ == 1 for fit in fits]) >= 0.95
    assert np.mean([(fit.labels_ < 0).mean() for fit in fits]) < 0.005


@pytest.mark.parametrize(("side", "d"), [(300, 1), (20, 2), (60, 2), (10, 3)])
def test_a_lattice_is_one_cluster(side, d):
    assert not DensityPeaks().fit_predict(lattice(side, d)).any()


def test_long_strips_on_a_background_stay_whole():
    counts = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        turn = rng.uniform(0, 2 * np.pi, 1500)
        ring = np.column_stack([np.cos(turn), np.sin(turn)]) * rng.normal(1, 0.05, (1500, 1))
        moons = make_moons(2400, noise=0.06, random_state=seed)[0] + (3, 0)
        X = np.vstack([ring, moons, rng.uniform((-2, -2), (6, 2), (250, 2))])
        counts.append(DensityPeaks().fit(X).n_clusters_)
    assert counts.count(3) >= 9


def test_touching_discs_are_parted_at_their_necks():
    rng, truth = np.random.default_rng(0), np.arange(6000) % 3
    turn = rng.uniform(0, 2 * np.pi, 6000)
    X = np.sqrt(rng.random((6000, 1))) * np.column_stack([np.cos(turn), np.sin(turn)])
    X[:, 0] += 2 * truth
    assert adjusted_rand_score(truth, DensityPeaks().fit_predict(X)) > 0.95


def test_four_touching_blobs_are_mostly_found():
    corners = [[0, 0], [0, 3.5], [3.5, 0], [3.5, 3.5]]
    tables = [make_blobs(1000, centers=corners, random_state=seed)[0] for seed in range(20)]
    assert np.mean([DensityPeaks().fit(X).n_clusters_ == 4 for X in tables]) >= 0.6


@pytest.mark.parametrize("shape", [(500, 150, 2), (100, 1000, 1), (100, 1000, 2)])
def test_gaussians_seldom_have_a_background(shape):
    tables = np.random.default_rng(0).standard_normal(shape)
    assert np.mean([(DensityPeaks().fit_predict(X) < 0).mean() > 0.05 for X in tables]) < 0.005


@pytest.mark.parametrize("copies", [300, 1000, 10**6])
def test_one_heavy_row_makes_no_background_of_the_rest(copies):
    X, truth = SHAPES["blobs"](1000)
    labels = DensityPeaks().fit_predict(X, sample_weight=[copies] + [1] * 999)
    assert adjusted_rand_score(truth, labels) > 0.99


@pytest.mark.parametrize("far", [1e4, 1e12, 1e37])
@pytest.mark.parametrize("n", [40, 100, 1000])
def test_one_remote_row_changes_no_other_label(n, far):
    X = SHAPES["blobs"](n)[0]
    labels = DensityPeaks().fit_predict(np.vstack([X, [far, far]]))
    assert labels[-1] == -1
    assert adjusted_rand_score(DensityPeaks().fit_predict(X), labels[:-1]) == 1


def test_a_thin_gap_parts_two_lattices():
    X = lattice(24)
    right = X[:, 0] >= 12
    X[right, 0] += 1.5
    assert adjusted_rand_score(right, DensityPeaks().fit_predict(X)) == 1


def test_a_step_in_density_parts_two_regions():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.random((1500, 2)) * (0.3, 0.5), rng.random((500, 2)) + np.array([0.3, 0])])
    assert adjusted_rand_score(X[:, 0] > 0.3, DensityPeaks().fit_predict(X)) > 0.85


@pytest.mark.parametrize("n", [30, 60])
def test_a_small_table_shows_its_groups(n):
    truth = np.arange(n) % 3
    X = np.random.default_rng(0).normal(12.0 * truth[:, None], size=(n, 2))
    assert adjusted_rand_score(truth, DensityPeaks().fit_predict(X)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_background_is_noise_unless_noise_is_off(seed):
    rng = np.random.default_rng(seed)
    X, truth = make_blobs(2000, centers=CORNERS, cluster_std=0.7, random_state=0)
    X, truth = np.vstack([X, rng.uniform(-8, 28, (500, 2))]), np.append(truth, [-1] * 500)
    model = DensityPeaks().fit(X)
    assert model.n_clusters_ == 4
    assert f1_score(truth < 0, model.labels_ < 0) > 0.85
    assert_array_equal(model.probabilities_ == 0, model.labels_ < 0)

    labels, kept = DensityPeaks(noise=False).fit_predict(X), model.labels_ >= 0
    assert labels.min() == 0
    assert_array_equal(labels[kept], model.labels_[kept])


@pytest.mark.parametrize(("n", "d"), [(10_000, 2), (4000, 5)])
def test_a_deep_background_is_noise_and_makes_no_clusters(n, d):
    X, truth = make_blobs(n, d, centers=5, center_box=(-40, 40), random_state=0)
    X = np.vstack([X, np.random.default_rng(0).uniform(-80, 80, (n // 10, d))])
    labels = DensityPeaks().fit_predict(X)
    assert labels.max() == truth.max()
    assert f1_score(np.arange(len(X)) >= n, labels < 0) > 0.9


def test_lone_outliers_are_noise():
    X = np.vstack([SHAPES["blobs"](1000)[0], [[-15, 3], [60, 60], [61, 58], [1e9, 0]]])
    noise = DensityPeaks().fit_predict(X) < 0
    assert noise[1000:].all()
    assert noise[:1000].sum() <= 2


def test_stray_clumps_are_noise_even_where_they_are_densest():
    X, truth = SHAPES["blobs"](1000)
    clumps = np.random.default_rng(0).normal([[-12, 0], [0, -14]] * 12, 1e-2)
    labels = DensityPeaks().fit_predict(np.vstack([X, clumps]))
    assert (labels[1000:] == -1).all()
    assert adjusted_rand_score(truth, labels[:1000]) == 1


def test_a_heavy_tail_is_no_background():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5000, 2)) / np.sqrt(rng.chisquare(5, (5000, 1)) / 5)
    assert (DensityPeaks().fit_predict(X) < 0).mean() < 0.02


def test_predict_gives_noise_only_far_away_and_only_if_asked():
    X, rows = SHAPES["blobs"](400)[0], [[0.1, 0.1], [10.1, 0.1], [-40, 0]]
    model = DensityPeaks().fit(X)
    first, second = model.labels_[cdist(rows[:2], X).argmin(axis=1)]
    assert model.predict(rows).tolist() == [first, second, -1]
    assert DensityPeaks(noise=False).fit(X).predict(rows).min() >= 0


def test_every_back_end_gives_the_same_numbers(backend, request):
    X = np.round(blobs(500, 3), 1)
    model = DensityPeaks().fit(X)
    request.getfixturevalue("monkeypatch").undo()
    plain = DensityPeaks().fit(X)
    for name in ("labels_", "prominence_", "probabilities_", "density_"):
        assert_array_equal(getattr(model, name), getattr(plain, name))


def test_given_distances_give_the_same_clusters():
    X = SHAPES["moons"](600)[0]
    labels = DensityPeaks().fit_predict(X)
    for given in (cdist(X, X), kneighbors_graph(X, 32, mode="distance")):
        assert_array_equal(DensityPeaks(metric="precomputed").fit_predict(given), labels)


@pytest.mark.parametrize("k", [10, 15, 20])
def test_a_graph_with_short_lists_serves(k):
    X, truth = SHAPES["moons"](1500)
    model = DensityPeaks(metric="precomputed").fit(kneighbors_graph(X, k, mode="distance"))
    assert model.n_neighbors_ == k
    assert adjusted_rand_score(truth, model.labels_) > 0.99


def test_given_distances_may_be_zero():
    X, truth = SHAPES["blobs"](300)
    X, truth = np.vstack([X, X[:40]]), np.append(truth, truth[:40])
    model = DensityPeaks(metric="precomputed").fit(cdist(X, X))
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert not DensityPeaks(metric="precomputed").fit_predict(np.zeros((50, 50))).any()


def test_a_graph_may_have_a_stored_zero_an_empty_row_and_separate_parts():
    graph = csr_array(([0.0, 0.0, 1.0, 1.0], ([0, 1, 2, 3], [1, 0, 3, 2])), shape=(5, 5))
    model = DensityPeaks(metric="precomputed").fit(graph)
    assert adjusted_rand_score(model.labels_, [0, 0, 1, 1, 2]) == 1
    assert np.isfinite(model.probabilities_).all()


@pytest.mark.parametrize("metric", ["cosine", "haversine", "manhattan", "chebyshev", "sqeuclidean"])
def test_other_metrics(metric):
    X, truth = make_blobs(600, centers=[[30, 0], [0, 30], [-30, 5]], random_state=0)
    assert adjusted_rand_score(truth, DensityPeaks(metric=metric).fit_predict(X)) > 0.97


def test_a_periodic_box_joins_a_blob_across_its_edge():
    X = np.random.default_rng(0).normal(size=(800, 2)) % 20
    assert DensityPeaks(box_size=20).fit(X).n_clusters_ == 1
    assert DensityPeaks().fit(X).n_clusters_ == 4


@pytest.mark.parametrize("name", ["birch1", "birch2"])
def test_birch_has_a_hundred_clusters(dataset, name):
    assert abs(DensityPeaks().fit(dataset(f"papers/{name}")[0]).n_clusters_ - 100) <= 2


def test_quality_on_the_public_sets(data_folder, dataset):
    unknown, given, noise_f1, false_noise = [], [], [], []
    for path in [*data_folder.glob("papers/*.npz"), *data_folder.glob("battery/*.npz")]:
        X, truth = dataset(f"{path.parent.name}/{path.stem}")
        if len(X) > 10_000:
            continue
        model, clean = DensityPeaks().fit(X), truth >= 0
        unknown.append(adjusted_rand_score(truth[clean], model.labels_[clean]))
        if clean.all():
            false_noise.append((model.labels_ < 0).mean())
        else:
            noise_f1.append(f1_score(~clean, model.labels_ < 0))
        given.append(adjusted_rand_score(truth[clean], model.recut(truth.max() + 1).labels_[clean]))
    assert np.mean(unknown) >= 0.79
    assert np.mean(given) >= 0.82
    assert np.mean(noise_f1) >= 0.75
    assert np.mean(false_noise) <= 0.02


@pytest.mark.parametrize(("size", "columns"), [(5, 8), (5, 64), (8, 64), (12, 2), (16, 2), (16, 8)])
def test_many_small_clusters(size, columns):
    half = 25 * 200 ** (1 / columns) if columns < 64 else 10
    X, y = make_blobs([size] * 200, columns, center_box=(-half, half), random_state=2)
    assert adjusted_rand_score(y, DensityPeaks().fit_predict(X)) > 0.9


def test_chance_gaps_in_a_column_are_no_small_clusters():
    tables = np.random.default_rng(0).random((100, 200, 1)) + 2 * (np.arange(200) % 4)[:, None]
    assert max(DensityPeaks().fit(X).n_clusters_ for X in tables) <= 6
