"""DPCKNN and FKNNDPC."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import peaks as reference
from samples import SAMPLES
from scipy.sparse import block_diag, csr_array
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

from densepeak import DPCKNN, FKNNDPC
from densepeak.methods.fuzzy import assignment
from densepeak.methods.projection import principal_coordinates
from densepeak.metrics import clustering_accuracy

WIDE = np.random.default_rng(0).standard_normal((60, 90)) * 0.9 ** np.arange(90)


def assert_same_peaks(model, expected):
    assert_allclose(model.density_, expected.rho, rtol=1e-12)
    assert_array_equal(model.parent_, expected.parent)
    assert_allclose(model.delta_, expected.delta, rtol=1e-12)
    assert_array_equal(model.center_indices_, expected.centers)
    assert_array_equal(model.labels_, expected.labels)


@pytest.mark.parametrize(("k", "unit"), [(1, None), (7, None), (20, 3.0)])
@pytest.mark.parametrize("name", SAMPLES)
def test_dpc_knn_equals_the_reference(name, k, unit):
    X = SAMPLES[name][:450]
    assert_same_peaks(DPCKNN(5, n_neighbors=k, unit=unit).fit(X), reference.dpc_knn(X, 5, k, unit))


@pytest.mark.parametrize(("k", "unit"), [(1, None), (3, None), (7, None), (20, 3.0)])
@pytest.mark.parametrize("name", SAMPLES)
def test_fknn_dpc_equals_the_reference(name, k, unit):
    X = np.unique(SAMPLES[name][:450], axis=0)[::-1]
    expected = reference.fknn_dpc(X, 9, k, unit)
    assert_same_peaks(FKNNDPC(9, n_neighbors=k, unit=unit).fit(X), expected)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("name", ["blobs-7d", "decimal-lattice"])
def test_each_back_end_gives_the_reference(name):
    X = SAMPLES[name][:300]
    assert_same_peaks(DPCKNN(5, n_neighbors=4).fit(X), reference.dpc_knn(X, 5, 4))
    assert_same_peaks(FKNNDPC(5, n_neighbors=4).fit(X), reference.fknn_dpc(X, 5, 4))


@pytest.mark.parametrize("variance", [0.5, 0.95])
@pytest.mark.parametrize("X", [SAMPLES["blobs-7d"][:400], WIDE], ids=["tall", "wide"])
def test_projection_equals_the_reference(X, variance):
    model = DPCKNN(4, n_neighbors=8, pca_variance=variance).fit(X)
    expected = reference.dpc_knn(X, 4, 8, None, variance)
    assert_allclose(model.density_, expected.rho, rtol=1e-6)
    assert_array_equal(model.labels_, expected.labels)
    assert_array_equal(model.cluster_centers_, X[model.center_indices_])
    assert_array_equal(model.predict(X), model.labels_)


def test_rows_that_projection_merges_are_copies():
    X = [[x, y] for x in (0, 10, 20, 500, 510, 520) for y in (1, -1)]
    model = DPCKNN(2, n_neighbors=3, pca_variance=0.9).fit(X)
    assert model.labels_.tolist() in ([0] * 6 + [1] * 6, [1] * 6 + [0] * 6)
    assert model.parent_[1::2].tolist() == list(range(0, 12, 2))


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (9, 5)])
def test_equal_rows_are_projected_on_one_point(shape):
    assert not DPCKNN(pca_variance=0.9).fit_predict(np.ones(shape)).any()


def test_projections_in_several_threads_leave_blas_as_it_was():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: principal_coordinates(WIDE, np.ones(60), 0.9), range(16)))
    assert threadpool_info() == before
    assert all(np.array_equal(each, found[0]) for each in found)


@pytest.mark.parametrize("metric", ["cosine", "seuclidean", "mahalanobis"])
def test_projection_needs_euclidean_rows(metric):
    with pytest.raises(ValueError, match="pca_variance"):
        DPCKNN(pca_variance=0.9, metric=metric).fit(SAMPLES["blobs"])


def test_a_parent_is_found_beyond_the_neighbour_list():
    model = DPCKNN(2, n_neighbors=2).fit([[0], [0.1], [0.2], [100], [100.2], [100.4]])
    assert model.parent_[4] == 2
    assert model.delta_[4] == pytest.approx(100)


@pytest.mark.parametrize("kind", [DPCKNN, FKNNDPC])
def test_given_distances_change_nothing(kind):
    X = SAMPLES["blobs"][:300]
    given = kind(4, metric="precomputed").fit_predict(cdist(X, X))
    assert_array_equal(given, kind(4).fit_predict(X))


@pytest.mark.parametrize("kind", [DPCKNN, FKNNDPC])
def test_each_component_of_a_graph_has_a_centre(kind):
    block = csr_array(([0.0, 1, 0, 1, 1, 1], [1, 2, 0, 2, 0, 1], [0, 2, 4, 6]))
    graph = block_diag([block, block, csr_array((1, 1))], format="csr")
    model = kind(1, metric="precomputed").fit(graph)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1, 2]
    assert np.isinf(model.delta_[model.center_indices_]).all()
    assert np.isfinite(model.density_).all()


@pytest.mark.parametrize("count", [1, 2, 30])
def test_groups_with_and_without_a_contest_equal_the_reference(count):
    X = np.random.default_rng(0).random((400, 2))
    assert_same_peaks(FKNNDPC(count, n_neighbors=5).fit(X), reference.fknn_dpc(X, count, 5))


@pytest.mark.parametrize("count", [3, 40])
def test_votes_that_underflow_reach_as_far_as_a_flood(monkeypatch, count):
    model = FKNNDPC(count, n_neighbors=3, unit=1e-200)
    flooded = model.fit_predict(SAMPLES["blobs"])
    monkeypatch.setattr(assignment, "_settle_uncontested", lambda _, groups, *__: groups >= 0)
    assert_array_equal(model.fit_predict(SAMPLES["blobs"]), flooded)


def test_recut_votes_again():
    X = SAMPLES["blobs"]
    assert_array_equal(FKNNDPC(2).fit(X).recut(6).labels_, FKNNDPC(6).fit_predict(X))


@pytest.mark.parametrize(
    ("kind", "k", "name", "accuracy"),
    [
        (DPCKNN, 3, "iris", 0.9600),
        (DPCKNN, 3, "seeds", 0.9143),
        (FKNNDPC, 7, "iris", 0.9733),
        (FKNNDPC, 7, "seeds", 0.9048),
    ],
)
def test_recorded_accuracy(dataset, kind, k, name, accuracy):
    X, y = dataset(f"papers/{name}")
    labels = kind(3, n_neighbors=k, unit=1).fit_predict((X - X.min(axis=0)) / np.ptp(X, axis=0))
    assert clustering_accuracy(y, labels) == pytest.approx(accuracy, abs=5e-5)


@pytest.mark.parametrize("method", [DPCKNN, FKNNDPC])
@pytest.mark.parametrize("copies", [8, 32, 2**40])
def test_copies_of_every_row_change_no_default_fit(method, copies):
    X = np.unique(SAMPLES["blobs"], axis=0)
    once, heaped = method().fit(X), method().fit(X, sample_weight=copies)
    assert_array_equal(heaped.labels_, once.labels_)
    assert heaped.n_neighbors_ == copies * once.n_neighbors_


def test_a_large_constant_column_changes_no_projection():
    X = SAMPLES["blobs-7d"][:400]
    stamped = np.column_stack([X, np.full(len(X), 1.7e18)])
    assert_array_equal(*(DPCKNN(4, pca_variance=0.9).fit_predict(A) for A in (X, stamped)))
