"""Degenerate and awkward inputs, the choice of centres, and the published figures."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import blobs, lattice
from scipy.spatial import cKDTree
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from densepeak import DPC, DPCKNN, FKNNDPC, SDPC
from densepeak.metrics import clustering_accuracy
from densepeak.search.kdtree.index import TreeIndex

both = pytest.mark.parametrize("method", [DPC, SDPC])
random = np.random.default_rng


def column(*values):
    return np.array(values, float)[:, None]


def test_a_cutoff_that_holds_everything():
    model = DPC(1, kernel="cutoff", cutoff=2).fit(random(0).random((100_000, 2)))
    assert (model.density_ == 99_999).all()


def tight_core(n):
    """Nearly all the short pairs are within 1.5% of the rows."""
    X = random(0).random((n, 2))
    X[: n // 70] = 0.5 + 1e-3 * random(1).standard_normal((n // 70, 2))
    return X


@pytest.mark.parametrize(
    ("X", "percent"),
    [
        (blobs(70_000), 2),
        (blobs(30_000, 5), 0.1),
        (random(0).standard_cauchy((40_000, 2)), 0.05),
        (tight_core(60_000), 0.01),
    ],
)
def test_an_estimated_cutoff_realises_its_share_of_pairs(X, percent):
    model = DPC(1, kernel="cutoff", cutoff_percent=percent).fit(X)
    assert model.density_.mean() / (len(X) - 1) == pytest.approx(percent / 100, rel=0.05)


def test_the_default_cutoff_gives_large_data_200_neighbours():
    X = blobs(50_000)
    tree = cKDTree(X)
    pairs = tree.count_neighbors(tree, DPC().fit(X).cutoff_)
    assert pairs / len(X) - 1 == pytest.approx(200, rel=0.05)


@pytest.mark.parametrize("shape", [(5000, 20), (100, 300)])
def test_a_grid_of_more_cells_than_integers_can_count(shape):
    X, y = make_blobs(*shape, centers=2, random_state=0)
    assert adjusted_rand_score(y, SDPC(2, cell_scale=0.05).fit_predict(X)) == 1


def test_a_short_chain_has_a_positive_cutoff():
    assert DPC(cutoff_percent=2).fit(column(0, 1, 2, 3, 4)).cutoff_ == 1


@both
def test_equal_densities(method):
    model = method(2, kernel="cutoff", cutoff=1.5).fit(column(0, 1, 10, 11))
    assert model.labels_.tolist() == [0, 0, 1, 1]


def test_a_radius_is_compared_with_the_rounded_root():
    X, diagonal = lattice(9), np.sqrt(2)
    assert DPC(1, kernel="cutoff", cutoff=diagonal).fit(X).density_.max() == 4
    assert DPC(1, kernel="cutoff", cutoff=np.nextafter(diagonal, 2)).fit(X).density_.max() == 8


@pytest.mark.parametrize("columns", [1, 64])
def test_large_offsets_lose_no_precision(columns):
    X = np.zeros((3, columns))
    X[:, 0] = 1.7e9 + np.array([0, 1, 5])
    assert DPC(1, kernel="cutoff", cutoff=2).fit(X).density_.tolist() == [1, 1, 0]


@both
def test_separate_clusters_have_no_halo(method):
    model = method(2, cutoff=1.5, halo=True).fit(column(0, 1, 2, 100, 101, 102))
    assert not model.halo_.any()
    assert model.predict(column(0.5, 100.5, 50)).tolist() == [*model.labels_[[0, 3]], -1]


def test_a_million_copies_count_a_million_times():
    X = np.vstack([np.zeros((10**6, 2)), [[0.5, 0], [9, 9]]])
    model = DPC(2, kernel="cutoff", cutoff=1).fit(X)
    assert model.density_[[0, 10**6 - 1, -2, -1]].tolist() == [10**6] * 3 + [0]


@pytest.mark.parametrize("total", range(30, 35))
def test_weights_that_add_up_to_the_size_of_a_leaf(total):
    model = DPC(2, kernel="cutoff", cutoff=1).fit(column(0, 5), sample_weight=[9, total - 9])
    assert model.density_.tolist() == [8, total - 10]


def test_weights_beyond_32_bits_are_counted_exactly():
    weights = [2**40, 3, 2**33]
    model = DPC(2, kernel="cutoff", cutoff=2).fit(column(0, 1, 9), sample_weight=weights)
    assert model.density_.tolist() == [2**40 + 2, 2**40 + 2, 2**33 - 1]


@both
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "centers", [[[0, 0]], [[0, 0], [9, 0], [0, 9], [9, 9]], [[0, 0], [15, 0], [300, 0], [315, 0]]]
)
def test_clean_blobs_are_counted(method, centers, seed):
    X, _ = make_blobs(1000, centers=centers, random_state=seed)
    assert method().fit(X).n_clusters_ == len(centers)


def test_screening_keeps_a_small_sparse_cluster():
    X = np.vstack([random(0).standard_normal((3000, 2)), 40 + 3 * random(1).random((12, 2)) * 4])
    assert SDPC(2).fit(X).retained_[3000:].any()
    assert not SDPC(2, restore_cutoffs=np.inf).fit(X).retained_[3000:].any()


@both
class TestRecut:
    def test_equals_a_fit_and_searches_nothing(self, method, monkeypatch):
        model, expected = method(2).fit(blobs()), method(4).fit(blobs())
        monkeypatch.delattr(TreeIndex, "kernel_sums")
        monkeypatch.delattr(TreeIndex, "nearest_denser")
        assert model.recut(n_clusters=4) is model
        assert_array_equal(model.labels_, expected.labels_)
        assert_array_equal(model.cluster_centers_, blobs()[expected.center_indices_])
        assert model.n_clusters == 2

    def test_by_thresholds_and_by_hand(self, method):
        model = method(4).fit(blobs())
        labels, centers = model.labels_, model.center_indices_
        least = {
            "min_density": model.density_[centers].min(),
            "min_delta": model.delta_[centers].min(),
        }
        assert_array_equal(model.recut(1).recut(**least).labels_, labels)
        assert_array_equal(model.recut(1).recut(centers=centers[:0:-1]).labels_, labels)

    def test_the_top_row_is_always_a_centre(self, method):
        model = method(4).fit(blobs()).recut(min_density=1e9, min_delta=1e9)
        assert model.center_indices_.tolist() == [np.nanargmax(model.density_)]
        assert not model.labels_.any()

    def test_relabels_the_halo_and_rows_of_weight_zero(self, method):
        X, weights = blobs(), np.arange(600) % 5
        model = method(2, halo=True).fit(X, sample_weight=weights).recut(7)
        expected = method(7, halo=True).fit(X, sample_weight=weights)
        assert expected.halo_.any()
        assert_array_equal(model.labels_, expected.labels_)
        assert_array_equal(model.halo_, expected.halo_)

    @pytest.mark.parametrize(
        "choice",
        [
            {"n_clusters": 0},
            {"min_delta": np.nan},
            {"centers": [600]},
            {"centers": [-1]},
            {"centers": [0.5]},
            {"n_clusters": 2, "centers": [1]},
        ],
    )
    def test_a_bad_choice_is_named_and_changes_nothing(self, method, choice):
        model = method(4).fit(blobs())
        with pytest.raises(ValueError, match=next(iter(choice))):
            model.recut(**choice)
        assert model.n_clusters_ == 4


@pytest.mark.parametrize(("name", "accuracy"), [("iris", 0.9067), ("seeds", 0.8857)])
def test_accuracy_on_the_papers_small_sets(dataset, name, accuracy):
    X, y = dataset(f"papers/{name}")
    for model in (DPC(3), *(SDPC(3, screen_ratio=ratio) for ratio in (0.1, 0.2, 0.3))):
        assert clustering_accuracy(y, model.fit_predict(X)) == pytest.approx(accuracy, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "screened", "exact"),
    [
        ("a2", 0.954, 0.957),
        ("a3", 0.963, 0.963),
        ("s2", 0.910, 0.934),
        ("twenty", 1, 1),
        ("fourty", 1, 1),
        ("dpc_fig2b", 0.985, 0.998),
    ],
)
def test_screening_keeps_a_centre_in_every_cluster(dataset, name, screened, exact):
    X, y = dataset(f"papers/{name}")
    for method, score in ((SDPC, screened), (DPC, exact)):
        model = method(y.max() + 1, cutoff_percent=1).fit(X)
        assert set(y[model.center_indices_]) == set(range(y.max() + 1))
        found = adjusted_rand_score(y[y >= 0], model.labels_[y >= 0])
        assert found == pytest.approx(score, abs=5e-4)


@pytest.mark.parametrize("method", [DPC, SDPC])
@pytest.mark.parametrize("count", [1, 40, 1100])
@pytest.mark.filterwarnings("ignore:overflow")
def test_queries_too_far_for_float64_tie_with_every_row(method, count):
    X = np.random.default_rng(0).normal(size=(100, 2)) * 1e-300
    model = method(3).fit(X)
    labels = model.predict(np.vstack([X, np.full((count, 2), 1e10), np.full((count, 2), -1e10)]))
    assert_array_equal(labels[:100], model.labels_)
    assert_array_equal(labels[100:], model.labels_[X[:, 0].argmin()])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_screening_down_to_one_point_screens_nothing(unit):
    model = SDPC().fit(np.repeat([[0, 0], [5, 5]], [20, 10], axis=0) * unit)
    assert model.retained_.all()
    assert model.labels_.tolist() == [0] * 20 + [1] * 10


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_a_float32_option_does_not_narrow_the_arithmetic(unit):
    X = np.random.default_rng(0).normal(size=(300, 2)) * unit
    expected = SDPC(2, restore_cutoffs=2.0).fit(X).retained_
    assert_array_equal(SDPC(2, restore_cutoffs=np.float32(2)).fit(X).retained_, expected)


@pytest.mark.parametrize("method", [DPC, SDPC])
@pytest.mark.parametrize("halo", [False, True])
def test_predict_follows_the_last_cut_and_not_later_parameters(method, halo):
    model = method(2, cutoff=1.5, halo=halo).fit([[0], [1], [2], [10], [11], [13]])
    assert model.set_params(halo=not halo).predict([[99]]) == (-1 if halo else 1)
    assert model.recut(2).predict([[99]]) == (1 if halo else -1)
    with pytest.raises(ValueError, match="halo"):
        model.set_params(halo="no").recut(2)


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_delta_beyond_float64_is_still_ranked():
    model = DPC(3, kernel="cutoff", cutoff=1).fit([[-1.7e308], [1.6e308], [1.7e308]])
    assert model.labels_.tolist() == [0, 1, 2]


def test_a_cell_beyond_float64_holds_every_row():
    X = np.random.default_rng(0).normal(size=(100, 2)) * 1e9
    assert SDPC(cell_scale=1e308).fit(X).retained_.all()


@pytest.mark.parametrize("method", [DPC, DPCKNN, FKNNDPC])
@pytest.mark.parametrize("strays", [[[500, 500]], [[500, 500], [250, 250], [-90, 300]]])
def test_stray_rows_leave_the_automatic_count_alone(method, strays):
    X = make_blobs(400, centers=[[0, 0], [12, 0]], random_state=0)[0]
    assert method().fit(X).n_clusters_ == method().fit(np.vstack([X, strays])).n_clusters_ == 2
