"""Every query of the scanning back ends, against NumPy and, bit for bit, against the tree."""

import numpy as np
import pytest
from backends import BACKENDS
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs, lattice
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from densepeak.runtime.workers import Workers
from densepeak.search.choice import build_index
from densepeak.search.index import Standing
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.metric import Metric
from densepeak.search.rows import distinct_rows

WORKERS = Workers(2)


def cloud(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def with_outliers(X):
    return X * np.resize([1e9, 1e-9, 1e30, 1e-30, 1e100] + [1] * 95, (len(X), 1))


DATA = {
    "cloud": cloud(450, 41),
    "long rows": cloud(150, 1100),
    "one column": cloud(200, 1),
    "integers": np.round(cloud(400, 9) * 0.7) + 1,
    "lattice": lattice(7, 3, 0.1) + 0.1,
    "duplicates": np.round(blobs(700, 3)),
    "one-hot": np.eye(170),
    "mostly zeros": np.column_stack([np.ones(300), cloud(300, 60) * (cloud(300, 60, 1) > 1.2)]),
    "offset": 1.7e9 + np.round(cloud(300, 64), 2),
    "outliers": with_outliers(cloud(300, 33)),
    "far tight clusters": cloud(300, 20) + 1e7 * np.resize(cloud(3, 20, 1), (300, 20)),
    "tiny": cloud(150, 10) * 1e-55,
    "one row": np.ones((1, 5)),
}


def reduced_matrix(metric, A, B):
    if metric.name in ("euclidean", "cosine"):
        A, B = metric.embed(A), metric.embed(B)
        return sum((A[:, [axis]] - B[:, axis]) ** 2 for axis in range(A.shape[1]))
    return cdist(A, B, metric.name.replace("manhattan", "cityblock"), **dict(metric.params))


def assert_nearest(found, R, k):
    ids = np.argsort(R, axis=1, kind="stable")[:, :k]
    reduced = np.take_along_axis(R, ids, axis=1)
    assert_array_equal(found.reduced.reshape(len(R), k), reduced)
    assert_array_equal(found.ids.reshape(len(R), k), np.where(reduced < np.inf, ids, -1))


def assert_all_queries(index, R, queries, to_queries, weights):
    """R and `to_queries` are the reduced distances from the points and from the queries."""
    n, rng, metric = len(R), np.random.default_rng(1), index.metric
    others, numbers = R + np.diag(np.full(n, np.inf)), np.arange(n)
    for k in {0, min(1, n - 1), min(11, n - 1), n - 1}:
        assert_nearest(index.k_nearest(k), others, k)
        assert_nearest(index.k_nearest(k + 1, queries), to_queries, k + 1)
    assert_array_equal(index.reduced_distances(queries), to_queries)
    among = numbers[::7]
    assert_array_equal(index.reduced_distances(queries, among), to_queries[:, among])
    assert_nearest(index.nearest(queries, among), np.where(numbers % 7, np.inf, to_queries), 1)

    density, labels = rng.integers(0, 20, n) / 4, rng.integers(0, 3, n)

    def denser(level, place):
        return (density > level[:, None]) | (
            (density == level[:, None]) & (numbers < place[:, None])
        )

    to_denser = np.where(denser(density, numbers), R, np.inf)
    standing = Standing(
        rng.integers(0, 21, len(to_queries)) / 4, rng.integers(0, n, len(to_queries))
    )
    found = index.nearest_denser(density, queries, standing)
    assert_nearest(found, np.where(denser(*standing), to_queries, np.inf), 1)
    assert_nearest(index.nearest_denser(density), to_denser, 1)

    D, asked = metric.distance(R), rng.integers(1, 4, len(to_queries)).astype(float)
    positive = np.sort(R[R > 0]) if R.any() else np.ones(1)
    for share in (0.01, 0.3, 0.02, 0.999):
        low, high = positive[int(share / 2 * len(positive))], positive[int(share * len(positive))]
        for args, matrix, left in (((), R, weights), ((queries, asked), to_queries, asked)):
            histogram = index.count_pairs((low, high), weights, *args)
            pairs = np.outer(left.astype(int).astype(object), weights.astype(int).astype(object))
            running = histogram.running_counts()
            assert running[0] == pairs[matrix < low].sum()
            assert running[-1] == pairs[matrix < high].sum()
            assert histogram.largest.max() == matrix[(matrix >= low) & (matrix < high)].max(
                initial=0
            )
        radius = float(metric.distance(high))
        assert_array_equal(index.kernel_sums("cutoff", radius, weights), (radius > D) @ weights - 1)
        within = metric.distance(to_queries) < radius
        assert_array_equal(index.kernel_sums("cutoff", radius, weights, queries), within @ weights)
        with np.errstate(over="ignore"):
            expected = np.exp(-((D / radius) ** 2)) @ weights - 1
        sums = index.kernel_sums("gaussian", radius, weights)
        assert_allclose(sums, expected, rtol=1e-11, atol=weights.sum() * 2.0**-33)
        across = np.where((radius >= D) & (labels != labels[:, None]), density, -np.inf)
        assert_array_equal(index.densest_across(labels, density, radius), across.max(axis=1))
        assert_nearest(index.nearest_denser(density), to_denser, 1)


def problem(X, metric):
    rows = distinct_rows(X, None, metric, WORKERS)
    return rows.points, rows.weights, np.vstack([X[::9], (X[::11] + X[::-11] * 3) / 2.5])


@pytest.mark.parametrize("name", ["euclidean", "cosine"])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("kind", ["products", "given"])
def test_queries_equal_numpy_and_the_tree(kind, data, name):
    metric = Metric(name)
    points, weights, queries = problem(DATA[data], metric)
    index, tree = (build(points, metric, WORKERS) for build in (BACKENDS[kind], TreeIndex))
    R, to_queries = (reduced_matrix(metric, A, points) for A in (points, queries))
    assert_all_queries(index, R, queries, to_queries, weights)
    for cutoff in (metric.distance(np.quantile(R, [0.01, 0.05, 0.6])) + 1e-300).tolist():
        for scale in (1, 2**15 // weights.max(), 3**22):
            for asking in (None, queries):
                args = "gaussian", cutoff, weights * scale, asking
                assert_array_equal(index.kernel_sums(*args), tree.kernel_sums(*args))


@pytest.mark.parametrize("data", ["cloud", "integers", "duplicates", "one row"])
@pytest.mark.parametrize(
    "metric",
    [Metric("manhattan"), Metric("chebyshev"), Metric("hamming"), Metric("canberra")],
    ids=lambda metric: metric.name,
)
def test_other_metrics_and_their_matrices_equal_numpy(metric, data):
    points, weights, queries = problem(DATA[data], metric)
    R, to_queries = (reduced_matrix(metric, A, points) for A in (points, queries))
    assert_all_queries(build_index(points, metric, WORKERS), R, queries, to_queries, weights)
    index = build_index(R, Metric("precomputed"), WORKERS)
    assert_all_queries(index, R, to_queries, to_queries, weights)


@pytest.mark.parametrize("data", ["one column", "lattice", "duplicates", "outliers", "one row"])
@pytest.mark.parametrize(
    "metric",
    [Metric("braycurtis"), *(Metric("minkowski", params=(("p", p),)) for p in (0.5, 1.3, 3))],
    ids=lambda metric: f"{metric.name}{metric.params}",
)
def test_the_tree_of_a_formula_misses_no_pair(metric, data):
    points, weights, queries = problem(DATA[data], metric)
    index = build_index(points, metric, WORKERS)
    R, to_queries = (index.reduced_distances(A) for A in (points, queries))
    assert_allclose(R, np.nan_to_num(reduced_matrix(metric, points, points)), rtol=1e-12)
    assert_all_queries(index, R, queries, to_queries, weights)


def test_a_function_equals_numpy():
    metric = Metric("chebyshev", params=(("w", np.arange(9.0)),))
    points, weights, queries = problem(cloud(600, 9), metric)
    R, to_queries = (reduced_matrix(metric, A, points) for A in (points, queries))
    assert_all_queries(build_index(points, metric, WORKERS), R, queries, to_queries, weights)


@pytest.mark.parametrize("data", ["cloud", "integers", "mostly zeros", "offset", "outliers"])
def test_sparse_manhattan_equals_numpy_and_the_dense_rows(data):
    metric = Metric("manhattan")
    points, weights, queries = problem(DATA[data], metric)
    index, dense = (build(points, metric, WORKERS) for build in (BACKENDS["given"], build_index))
    R, to_queries = (reduced_matrix(metric, A, points) for A in (points, queries))
    assert_all_queries(index, R, queries, to_queries, weights)
    args = "gaussian", float(np.median(R)), weights
    assert_array_equal(index.kernel_sums(*args), dense.kernel_sums(*args))


@pytest.mark.parametrize("kind", ["products", "given"])
@given(
    arrays(
        np.float64,
        st.tuples(st.integers(1, 70), st.integers(1, 12)),
        elements=st.sampled_from([0.0, 0.1, -0.1, 0.3, 1.0, 1e-170, 1e-20, 1e8, -1e14]),
    )
)
def test_any_small_table_equals_numpy(kind, X):
    points, weights, queries = problem(X, Metric())
    index, k = BACKENDS[kind](points, Metric(), WORKERS), min(3, len(points))
    assert_nearest(index.k_nearest(k, queries), reduced_matrix(Metric(), queries, points), k)
    tree = TreeIndex(points, Metric(), WORKERS)
    for kernel in ("gaussian", "cutoff"):
        assert_array_equal(*(each.kernel_sums(kernel, 0.3, weights) for each in (index, tree)))


@pytest.mark.parametrize("kind", ["products", "given"])
@pytest.mark.parametrize("threads", [1, 5])
def test_many_tiles_give_the_bits_of_the_tree(kind, threads):
    """Millions of terms, so that some fall within the products' error of a rounding boundary."""
    points, weights, queries = problem(cloud(2600, 24) + 100 * (kind == "given"), Metric())
    index, tree = (
        build(points, Metric(), Workers(threads)) for build in (BACKENDS[kind], TreeIndex)
    )
    density = index.kernel_sums("gaussian", 5.0, weights)
    assert_array_equal(density, tree.kernel_sums("gaussian", 5.0, weights))
    assert_array_equal(index.nearest_denser(density), tree.nearest_denser(density))
    for asking in (None, queries):
        assert_array_equal(index.k_nearest(16, asking), tree.k_nearest(16, asking))


@pytest.mark.parametrize("kind", ["products", "given"])
def test_queries_far_beyond_the_points(kind):
    points, weights, _ = problem(cloud(200, 20), Metric())
    queries = cloud(6, 20, 1) * np.array([[1e-300], [1e5], [1e13], [1e40], [1e150], [1e300]])
    index, tree = (build(points, Metric(), WORKERS) for build in (BACKENDS[kind], TreeIndex))
    assert_array_equal(index.nearest(queries), tree.nearest(queries))
    assert_array_equal(
        *(each.kernel_sums("gaussian", 4.0, weights, queries) for each in (index, tree))
    )


@given(
    arrays(np.float64, (30, 4), elements=st.sampled_from([0.0, 0.0, -0.0, 1.0, 2.5, -1.0, -3.0]))
)
def test_sparse_rows_collapse_and_sort_as_dense_ones(X):
    stored = csr_array((X.ravel(), np.tile(np.arange(4), 30), np.arange(0, 121, 4)))
    dense = distinct_rows(X, None, Metric(), WORKERS)
    sparse = distinct_rows(stored, None, Metric(sparse=True), WORKERS)
    for found, expected in zip((sparse.points.toarray(), *sparse[1:]), dense, strict=True):
        assert_array_equal(found, expected)
