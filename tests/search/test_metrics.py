"""Metrics and forms of input, through the public names."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsTransformer
from sklearn.utils import get_tags

import densepeak
from densepeak import DPC, KRDBSCAN, SDPC, kneighbors
from densepeak.estimators.distances import check_metric
from densepeak.runtime.workers import Workers
from densepeak.search.choice import build_index
from densepeak.search.metric import BOOLEAN, POWERS, Metric

X = np.unique(blobs(260, 4), axis=0)  # sorted, so that ties fall as in a precomputed matrix
NEW = blobs(300, 4)[260:] + 0.1


def city_blocks(a, b, unit=1):
    return np.abs(a - b).sum() / unit


METRICS = [
    *((name, {}) for name in ("l1", "l2", "chebyshev", "sqeuclidean", "braycurtis", "canberra")),
    *((name, {}) for name in ("correlation", "cosine", "nan_euclidean")),
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 2, "w": np.array([1.0, 2, 3, 4])}),
    ("minkowski", {"p": 1.3, "w": np.array([1.0, 0, 3, 4])}),
    ("minkowski", {"p": 1, "w": np.array([1.0, 2, 3, 4])}),
    ("correlation", {"w": np.array([1.0, 2, 3, 0.5])}),
    ("chebyshev", {"w": np.array([1.0, 0, 3, 4])}),
    ("seuclidean", {"V": np.array([1.0, 2, 3, 4])}),
    ("mahalanobis", {"VI": np.eye(4) + 0.3}),
]


def assert_same_fit(one, other, rtol=0):
    assert_array_equal(one.labels_, other.labels_)
    assert_array_equal(one.parent_, other.parent_)
    assert_allclose(one.density_, other.density_, rtol=rtol, atol=rtol)
    assert_allclose(one.delta_, other.delta_, rtol=rtol)


@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_a_metric_equals_its_precomputed_matrix(metric, params, tmp_path):
    D, to_new = (pairwise_distances(A, X, metric=metric, **params) for A in (X, NEW))
    weights = np.arange(len(X)) % 4
    given = DPC(4, metric="precomputed", halo=True).fit(D, sample_weight=weights)
    model = DPC(4, metric=metric, metric_params=params, halo=True).fit(X, sample_weight=weights)
    assert_same_fit(model, given, rtol=1e-6)
    for fitted, train, new in ((model, X, NEW), (given, D, to_new)):
        densepeak.save(fitted, tmp_path / "model")
        loaded = densepeak.load(tmp_path / "model")
        assert_array_equal(loaded.predict(train), model.labels_)
        assert_array_equal(loaded.predict(new), model.predict(NEW))
    distances, ids = kneighbors(X, 5, NEW, metric=metric, metric_params=params)
    assert_array_equal(ids, np.argsort(to_new)[:, :5])
    assert_allclose(distances, np.sort(to_new)[:, :5], rtol=1e-6, atol=1e-15)


@pytest.mark.parametrize("columns", [40, 64, 200])
@pytest.mark.parametrize("metric", [*BOOLEAN, "hamming"])
def test_metrics_of_bits(metric, columns):
    bits = np.random.default_rng(0).random((600, columns)) < 0.3
    D = cdist(bits, bits, metric) + np.diag(np.full(600, np.inf))
    assert_array_equal(kneighbors(bits, 7, metric=metric)[0], np.sort(D)[:, :7])


@pytest.mark.parametrize(("columns", "values"), [(5, 4), (30, 4), (30, 100)])
def test_hamming_between_categories_and_to_unseen_ones(columns, values):
    rng = np.random.default_rng(0)
    rows, new = rng.integers(0, values, (300, columns)), rng.integers(-1, values, (50, columns))
    expected = np.sort(cdist(new, rows, "hamming"))[:, :7]
    assert_array_equal(kneighbors(rows, 7, new, metric="hamming")[0], expected)


def test_jensen_shannon():
    expected = np.sort(cdist(abs(NEW), abs(X), "jensenshannon"))[:, :5]
    assert_array_equal(kneighbors(abs(X), 5, abs(NEW), metric="jensenshannon")[0], expected)
    counts = np.random.default_rng(0).integers(1, 10, (300, 3))
    assert kneighbors(counts, 1, counts * 3, metric="jensenshannon")[0].max() < 1e-7


def test_a_far_row_takes_no_direction_from_mahalanobis():
    rows = np.vstack([X, [1e9] * 4])
    whitened = np.linalg.qr(rows - rows.mean(axis=0))[0] * len(X) ** 0.5
    assert_allclose(kneighbors(rows, 3, metric="mahalanobis")[0], kneighbors(whitened, 3)[0], 1e-5)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_redundant_column_adds_nothing_to_mahalanobis(offset):
    rows = X + offset
    wider = np.column_stack([rows, rows @ [0.3, 1, 0, -7]])
    assert_allclose(*(kneighbors(A, 3, metric="mahalanobis")[0] for A in (rows, wider)), 1e-6)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_constant_column_counts_for_nothing_in_new_rows(metric):
    rows, new = np.insert(X, 1, 7, axis=1), np.insert(NEW, 1, 57, axis=1)
    assert_allclose(kneighbors(rows, 3, new, metric=metric), kneighbors(X, 3, NEW, metric=metric))


@pytest.mark.parametrize("factor", [2.0**-700, 2.0**700])
@pytest.mark.parametrize(
    ("metric", "params", "power"),
    [("minkowski", {"p": 30}, 1), ("seuclidean", {}, 0), ("mahalanobis", {}, 0)],
)
def test_no_power_or_variance_overflows(metric, params, power, factor):
    one, other = (kneighbors(X * f, 5, metric=metric, metric_params=params) for f in (1, factor))
    assert_array_equal(one[0] * factor**power, other[0])
    assert_array_equal(one[1], other[1])


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_an_offset_and_an_outlier_cost_no_digits(metric):
    rows = np.vstack([np.round(X * 1024), [-1e15] * 4])
    params = {"V": np.full(4, 9.0)} if metric == "seuclidean" else {"VI": np.eye(4) / 9}
    found = kneighbors(rows + 2.0**40, 3, metric=metric, metric_params=params)[0]
    assert_allclose(found, kneighbors(rows, 3)[0] / 3, rtol=1e-12)


def test_new_rows_whose_distances_overflow_are_refused():
    with pytest.raises(ValueError, match="overflow"):
        kneighbors(X * 1e-200, 1, X * 1e200, metric="mahalanobis")


@pytest.mark.parametrize("noise", [0, 1e-8])
def test_copies_in_a_precomputed_matrix_are_merged(noise):
    source = np.append(np.arange(len(X)), np.random.default_rng(0).integers(0, 40, 300))
    weights = np.append(np.ones(len(X)), np.arange(300) % 3)
    D = cdist(X[source], X[source])
    D[(D == 0) & ~np.eye(len(D), dtype=bool)] = noise
    given = DPC(4, metric="precomputed").fit(D, sample_weight=weights)
    model = DPC(4).fit(X[source], sample_weight=weights)
    assert_same_fit(given, model, rtol=1e-9)
    assert_array_equal(given.predict(D), model.labels_)
    counted = np.flatnonzero(weights)
    to_itself = sparse.eye_array(len(D), format="csr")[counted] * 1e-9
    assert_array_equal(given.predict(to_itself), model.labels_[counted])


def test_rows_that_are_only_alike_in_their_distances_are_not_copies():
    D = 1 - np.eye(20)
    D[-1, :-1] = D[:-1, -1] = 1e15
    assert_array_equal(kneighbors(D, 3, metric="precomputed")[0][:-1], 1)


@pytest.mark.parametrize("metric", ["russellrao", "dice", "braycurtis"])
def test_equal_rows_are_at_distance_0_whatever_the_metric_says(metric):
    bits = np.random.default_rng(0).random((200, 8)) < 0.3
    assert not bits.any(axis=1).all()  # Dice and Bray-Curtis give NaN between empty rows.
    distances, ids = kneighbors(bits, 1, bits, metric=metric)
    assert not distances.any()
    assert_array_equal(bits[ids[:, 0]], bits)


@pytest.mark.parametrize("metric", ["russellrao", "correlation"])
def test_training_rows_predict_their_own_labels(metric):
    rows = np.random.default_rng(0).integers(0, 4, (200, 4))
    rows = rows[np.ptp(rows, axis=1) > 0]  # Many different rows have correlation 1.
    model = KRDBSCAN(2, metric=metric).fit(rows)
    assert_array_equal(model.predict(rows), model.labels_)


def test_a_huge_row_of_weight_0_is_as_if_left_out():
    model = DPC(4).fit([*X * 1e-30, [1e300] * 4], sample_weight=[1] * len(X) + [0])
    assert_array_equal(model.density_[:-1], DPC(4).fit(X * 1e-30).density_)


def test_the_callers_weights_and_arguments_may_change_after_a_fit():
    variances, weights = np.ones(4), np.ones(len(X))
    model = KRDBSCAN(8, metric="seuclidean", metric_params={"V": variances}).fit(X)
    given = DPC(4, metric="precomputed").fit(cdist(X, X), sample_weight=weights)
    before = model.predict(NEW)
    variances[0], weights[:] = 1e-6, 0
    assert_array_equal(model.predict(NEW), before)
    assert given._rows.weights.all()


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_manhattan_and_chebyshev_on_many_rows_equal_scipys_tree(metric):
    rows = np.round(blobs(100_000), 2)
    expected = KDTree(rows).query(rows, 4, p=POWERS[metric])[0][:, 1:]
    assert_array_equal(kneighbors(rows, 3, metric=metric)[0], expected)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_spread_is_estimated_once_from_the_weighted_rows(metric):
    weights = np.arange(len(X)) % 3
    copies = X.repeat(weights, axis=0)
    D = np.sort(pairwise_distances(copies, metric=metric))[:, 1:6]
    assert_allclose(kneighbors(copies, 5, metric=metric)[0], D, rtol=1e-9)
    constant = np.column_stack([copies, np.full(len(copies), 0.1)])
    assert_allclose(kneighbors(constant, 5, metric=metric)[0], D, rtol=1e-9)
    weighted = DPC(4, metric=metric).fit(X, sample_weight=weights)
    shuffled = DPC(4, metric=metric).fit(copies[::-1])
    assert_array_equal(weighted.density_.repeat(weights), shuffled.density_[::-1])
    assert_array_equal(weighted.predict(X[:1]), weighted.labels_[:1])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_function_with_arguments(form, tmp_path):
    model = DPC(3, metric=city_blocks, metric_params={"unit": 2}).fit(form(X[:24]))
    assert_same_fit(model, DPC(3, metric="manhattan").fit(X[:24] / 2), rtol=1e-9)
    assert_array_equal(model.predict(X[:5]), model.labels_[:5])
    with pytest.raises(ValueError, match="cannot be saved"):
        densepeak.save(model, tmp_path / "model")


@pytest.mark.parametrize(
    ("metric", "params"), [("l2", None), ("minkowski", None), ("minkowski", {"p": 2})]
)
def test_other_names_of_the_euclidean_metric(metric, params):
    assert check_metric(metric, params, None, X, 1.0) == Metric()


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_precomputed_distances_of_any_size(scale):
    D = cdist(X, X)
    one, other = (DPC(4, metric="precomputed").fit(D * factor) for factor in (1, scale))
    assert_array_equal(one.density_, other.density_)


def test_precomputed_rounding_errors_are_let_through():
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    D = 1 - unit @ unit.T
    assert D.min() < 0
    assert_same_fit(DPC(4, metric="precomputed").fit(D), DPC(4, metric="cosine").fit(X), rtol=1e-6)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_sparse_rows_give_the_dense_result(metric, form, tmp_path):
    rng = np.random.default_rng(0)
    dense = rng.integers(-2, 4, (400, 12)) * (rng.random((400, 12)) < 0.25)
    dense = dense[dense.any(axis=1)] if metric == "cosine" else dense
    weights = np.arange(len(dense)) % 3
    model = DPC(4, metric=metric, halo=True).fit(form(dense), sample_weight=weights)
    expected = DPC(4, metric=metric, halo=True).fit(dense, sample_weight=weights)
    assert_same_fit(model, expected)
    assert_array_equal(model.cluster_centers_.toarray(), expected.cluster_centers_)
    densepeak.save(model, tmp_path / "model")
    for fitted in (expected, densepeak.load(tmp_path / "model")):
        assert_array_equal(fitted.predict(form(dense)), expected.labels_)
        assert_array_equal(fitted.predict(dense), expected.labels_)
    assert_array_equal(*(kneighbors(A, 9, metric=metric) for A in (dense, form(dense))))


def peak_bytes(function):
    function()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_wide_sparse_rows_are_never_made_dense(metric):
    wide = sparse.csr_array(([1.0] * 4, ([0, 1, 2, 3], [7, 999_999] * 2)), shape=(4, 10**6))
    model = DPC(2, metric=metric)
    assert peak_bytes(lambda: model.fit(wide)) < 10**6
    assert model.labels_[0] == model.labels_[2] != model.labels_[1] == model.labels_[3]


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_given_distances_take_linear_memory(metric):
    rows = blobs(3000)
    table = cdist(rows, rows) if metric == "precomputed" else rows
    model = DPC(4, metric=metric, cutoff=100, n_jobs=1)
    assert peak_bytes(lambda: model.fit(table)) < 8 * 3000**2 / 3


def test_one_hot_rows_take_no_more_memory_than_their_copy():
    rows = np.eye(2000)
    assert peak_bytes(lambda: kneighbors(rows, 3, n_jobs=1)) < 2 * rows.nbytes
    distances, ids = kneighbors(rows, 3)
    assert_array_equal(distances, np.sqrt(2))
    assert ids[0].tolist() == [1999, 1998, 1997]


def test_graph_with_stored_zeros_an_empty_row_and_components():
    edges = [(0, 1, 0), (0, 2, 3), (0, 0, 0), (1, 0, 0), (2, 1, 2), (4, 5, 1), (5, 5, 0), (5, 4, 1)]
    rows, columns, lengths = np.array(edges).T
    graph = sparse.csr_matrix((lengths, columns, np.searchsorted(rows, range(7))), shape=(6, 6))
    before = [part.copy() for part in (graph.data, graph.indices, graph.indptr)]
    distances, ids = kneighbors(graph, 2, metric="precomputed")
    assert ids.tolist() == [[1, 2], [0, -1], [1, -1], [-1, -1], [5, -1], [4, -1]]
    assert distances[:, 0].tolist() == [0, 0, 2, np.inf, 1, 1]
    for part, copy in zip((graph.data, graph.indices, graph.indptr), before, strict=True):
        assert_array_equal(part, copy)


def test_graph_of_a_transformer_gives_the_neighbours_of_its_rows():
    copies = np.vstack([X, np.repeat(X[:1], 12, axis=0)])  # Some do not list themselves.
    graph = KNeighborsTransformer(n_neighbors=8, algorithm="kd_tree").fit_transform(copies)
    assert_allclose(kneighbors(graph, 8, metric="precomputed")[0], kneighbors(copies, 8)[0])
    assert build_index(sparse.csr_array(graph), Metric("precomputed"), Workers()).usable_k() == 8


def test_peaks_of_a_graph_find_their_parents_along_paths():
    graph = sparse.csr_array(KNeighborsTransformer(n_neighbors=4).fit_transform(X))
    density = np.random.default_rng(0).random(len(X))
    found = build_index(graph, Metric("precomputed"), Workers(2)).nearest_denser(density)
    paths = np.where(density > density[:, None], shortest_path(graph, directed=False), np.inf)
    assert_allclose(found.reduced, paths.min(axis=1))
    assert_array_equal(found.ids, np.where(found.reduced < np.inf, paths.argmin(axis=1), -1))
    assert (found.ids < 0).sum() == 4


def test_a_graph_of_new_rows_on_a_dense_fit():
    model = DPC(4, metric="precomputed").fit(cdist(X, X))
    graph = KNeighborsTransformer(n_neighbors=3).fit(X).transform(NEW)
    graph = sparse.vstack([graph, sparse.csr_array((1, len(X)))])
    assert model.predict(graph).tolist() == [*model.predict(cdist(NEW, X)), -1]


def test_tags():
    def tags(model):
        found = get_tags(model).input_tags
        return found.pairwise, found.sparse

    assert tags(DPC()) == tags(DPC(metric="l1")) == (False, True)
    assert tags(DPC(metric="precomputed")) == (True, False)
    assert tags(SDPC()) == tags(DPC(metric="chebyshev")) == tags(DPC(box_size=1)) == (False, False)


SQUARE = cdist(X[:9], X[:9])


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ({"metric": "euclid"}, X, "metric must be .*'euclidean'"),
        ({"metric": ["l1"]}, X, "metric must be"),
        ({"metric_params": {"p": 3}}, X, "'p', which does not apply .* takes none"),
        ({"metric": "minkowski", "metric_params": 3}, X, "metric_params must be a dict"),
        ({"metric": "minkowski", "metric_params": {"p": 0}}, X, "p in metric_params"),
        ({"metric": "chebyshev", "metric_params": {"q": 1}}, X, "'q', .* it takes w"),
        ({"metric": "seuclidean", "metric_params": {"V": [1]}}, X, r"V .* shape \(4,\)"),
        ({"metric": "hamming", "metric_params": {"w": [1, -1, 1, 1]}}, X, "w .* negative"),
        ({"metric": "minkowski", "metric_params": {"p": 0.01, "w": [1e-4] * 4}}, X, "so small"),
        ({"metric": "manhattan", "box_size": 1}, X, "box_size needs"),
        ({"metric": "manhattan"}, [[1e308], [-1e308]], "overflow"),
        ({"metric": "correlation"}, [[1, 2], [1, 1]], "row 1 is constant"),
        ({"metric": "jensenshannon"}, [[1, 2], [0, 0]], "row 1 is negative or all zeros"),
        ({"metric": "sqeuclidean"}, [[1e200], [0]], "overflow"),
        ({"metric": "seuclidean", "metric_params": {"V": [1, 0, 1, 1]}}, X, "V .* positive"),
        ({"metric": "seuclidean", "metric_params": {"V": [1e-300]}}, [[0], [1e200]], "overflow"),
        ({"metric": "mahalanobis", "metric_params": {"VI": -np.eye(4)}}, X, "semi-definite"),
        ({"metric": "minkowski", "metric_params": {"w": [1, np.nan, 1, 1]}}, X, "w .* finite"),
        ({"metric": lambda a, b: -1}, X[:3], "gives -1"),
        ({"metric": "precomputed"}, X, "square"),
        ({"metric": "precomputed"}, -SQUARE, "Negative values .* row 0, column 1"),
        ({"metric": "precomputed"}, np.exp(-SQUARE), "not similarities"),
        ({"metric": "precomputed"}, np.triu(SQUARE), "symmetric"),
        ({"metric": "precomputed"}, sparse.csr_array(SQUARE), "sparse precomputed graph"),
        ({"metric": "precomputed", "cutoff": 1}, sparse.csr_array(SQUARE), "neighbour method"),
        ({"metric": "chebyshev"}, sparse.csr_array(X), "sparse X needs"),
        ({"box_size": 1}, sparse.csr_array(X), "sparse X needs"),
        ({}, sparse.csr_array([[0, 1], [0, 0], [0, np.nan]]), "NaN at row 2, column 1"),
        ({}, [[0, 1], [-np.inf, 0]], "infinity at row 1, column 0"),
        ({"metric": "cosine"}, [[1, 0], [0, 0]], "row 1 is all zeros"),
        ({"metric": "cosine"}, sparse.csr_array([[1, 0], [0, 0]]), "row 1 is all zeros"),
        ({"metric": "haversine"}, [[120, 0]], "swapped"),
    ],
)
def test_bad_input_is_named(options, table, message):
    with pytest.raises(ValueError, match=message):
        DPC(**options).fit(table)


@pytest.mark.usefixtures("backend")
class TestOnEachBackEnd:
    @pytest.mark.parametrize("columns", [1, 64])
    def test_a_large_offset(self, columns):
        rows = np.pad(1.7e9 + np.array([[0], [1], [5]]), [(0, 0), (0, columns - 1)])
        assert DPC(kernel="cutoff", cutoff=2).fit(rows).density_.tolist() == [1, 1, 0]

    @pytest.mark.parametrize("factor", [1e-6, 1e6, 2.0**-900, 2.0**900])
    def test_units_do_not_matter(self, factor):
        assert_array_equal(DPC().fit_predict(X * factor), DPC().fit_predict(X))

    def test_cosine_groups_by_direction(self):
        labels = DPC(2, metric="cosine").fit_predict([[1, 0], [100, 1], [0, 1], [1, 100]])
        assert labels[0] == labels[1] != labels[2] == labels[3]

    def test_any_form_of_array(self):
        whole = np.round(X)
        frozen = whole.copy()
        frozen.flags.writeable = False
        forms = pd.DataFrame(whole), whole.astype("f4"), whole.astype(int), whole.copy("F"), frozen
        for table in forms:
            assert_same_fit(DPC(4).fit(table), DPC(4).fit(whole))

    def test_a_far_row_is_noise(self):
        model = DPC(4, halo=True).fit(X)
        assert model.predict([X[0], X[1], [1e3] * 4]).tolist() == [*model.labels_[:2], -1]


def test_across_the_date_line():
    distances, _ = kneighbors([[0, 179.9], [0, -179.9]], 1, metric="haversine")
    assert distances.round(1).tolist() == [[22.2], [22.2]]


@pytest.mark.parametrize("second", [9.9, -0.1])
def test_across_a_periodic_box(second):
    model = DPC(kernel="cutoff", cutoff=0.5, box_size=10).fit([[0.1], [second], [5]])
    assert model.density_.tolist() == [1, 1, 0]
