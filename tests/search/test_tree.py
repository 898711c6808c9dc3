"""Every query of the kd-tree against all pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from reference.peaks import squared_distances
from samples import SAMPLES, blobs

from densepeak.runtime.workers import Workers
from densepeak.search.index import Standing
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.metric import Metric
from densepeak.search.rows import distinct_rows

random = np.random.default_rng(0)
INPUTS = {
    **SAMPLES,
    "one-leaf-and-a-point": blobs(33),
    "one-group-and-a-point": blobs(32 * 32 + 1, 3),
    "heavy-tailed": random.standard_cauchy((1500, 3)) ** 3,
    "one-hot": np.eye(300),
    "far-from-zero": 1.7e9 + random.integers(0, 40, (900, 2)),
}


def index_of(X):
    rows = distinct_rows(np.ascontiguousarray(X, float), None, Metric(), Workers(2))
    return TreeIndex(rows.points, Metric(), Workers(2)), rows


@pytest.fixture(scope="module", params=INPUTS)
def indexed(request):
    index, rows = index_of(INPUTS[request.param])
    queries = np.vstack([rows.points[::7], rows.points[::11] + 0.5])
    return index, rows.weights, queries


def assert_k_nearest(index, k, queries=None):
    S = squared_distances(index.points if queries is None else queries, index.points)
    if queries is None:
        np.fill_diagonal(S, np.inf)
    expected = np.argsort(S, axis=1, kind="stable")[:, :k]
    found = index.k_nearest(k, queries)
    assert_array_equal(found.ids, expected)
    assert_array_equal(found.reduced, np.take_along_axis(S, expected, axis=1))


@pytest.mark.parametrize("k", [1, 7, 16, 33, 130, 10**6])
def test_k_nearest(indexed, k):
    index, _, queries = indexed
    assert_k_nearest(index, min(k, len(index) - 1))
    assert_k_nearest(index, min(k, len(index)), queries)


@pytest.mark.parametrize("k", [1, 16, 130])
def test_a_few_scattered_queries(indexed, k):
    index, _, queries = indexed
    few = queries[np.linspace(0, len(queries) - 1, len(index) // 64 or 1).astype(int)]
    assert_k_nearest(index, min(k, len(index)), few)
    S, among = squared_distances(few, index.points), np.arange(0, len(index), k)
    assert_array_equal(index.nearest(few).ids, S.argmin(axis=1))
    assert_array_equal(index.nearest(few, among).ids, among[S[:, among].argmin(axis=1)])


@given(
    arrays(np.int8, st.tuples(st.integers(1, 200), st.integers(1, 5)), elements=st.integers(0, 5)),
    st.integers(1, 40),
)
def test_k_nearest_among_ties(X, k):
    index, _ = index_of(X / 10)
    assert_k_nearest(index, min(k, len(index) - 1))


@pytest.mark.parametrize("share", [0.02, 0.6])
def test_kernel_sums_for_outside_queries(indexed, share):
    index, weights, queries = indexed
    D = np.sqrt(squared_distances(queries, index.points))
    cutoff = np.quantile(D[D > 0], share, method="lower")
    assert_array_equal(
        index.kernel_sums("cutoff", cutoff, weights, queries), (cutoff > D) @ weights
    )
    gaussian = index.kernel_sums("gaussian", cutoff, weights, queries)
    expected = np.exp(-((D / cutoff) ** 2)) @ weights
    assert_allclose(gaussian, expected, rtol=0, atol=weights.sum() * 2.0**-33)


def test_gaussian_sums_are_exact_under_huge_weights():
    index, _ = index_of(blobs(200))
    weights = np.floor(2 ** np.random.default_rng(0).uniform(0, 44, 200))
    one_by_one = [
        TreeIndex(point[None], Metric(), Workers()).kernel_sums(
            "gaussian", 2.0, np.ones(1), index.points
        )
        for point in index.points
    ]
    terms = (np.array(one_by_one) * 2**32).astype(np.int64).astype(object)
    exact = weights.astype(np.int64).astype(object) @ terms - 2**32
    assert index.kernel_sums("gaussian", 2.0, weights).tolist() == [s / 2**32 for s in exact]


def test_nearest_denser_for_outside_queries(indexed):
    index, _, queries = indexed
    draw = np.random.default_rng(1).integers
    density = draw(0, 5, len(index)).astype(float)
    standing = Standing(draw(0, 6, len(queries)).astype(float), draw(0, len(index), len(queries)))
    level, place = standing.density[:, None], standing.place[:, None]
    denser = (density > level) | ((density == level) & (np.arange(len(index)) < place))
    S = np.where(denser, squared_distances(queries, index.points), np.inf)
    found = index.nearest_denser(density, queries, standing)
    assert_array_equal(found.reduced, S.min(axis=1))
    assert_array_equal(found.ids, np.where(denser.any(axis=1), S.argmin(axis=1), -1))


def test_pair_counts_are_exact_beyond_64_bits(indexed):
    index, weights, _ = indexed
    weights = weights * (10**10 + 1)
    S = squared_distances(index.points, index.points)
    low, high = np.quantile(S, [0.1, 0.4], method="lower").tolist()
    running = index.count_pairs((low, high), weights).running_counts()
    exact = weights.astype(np.int64)
    for edge, count in ((low, running[0]), (high, running[-1])):
        assert count == exact.astype(object) @ ((edge > S) @ exact).astype(object)


@given(
    arrays(
        np.float64,
        st.tuples(st.integers(1, 300), st.integers(1, 4)),
        elements=st.sampled_from(
            [-1e308, -1.0, -0.0, 0.0, 5e-324, 1.0, 1 + 2e-16, 1 + 5e-16, 1e308]
        ),
    )
)
def test_distinct_rows_are_those_of_numpy(X):
    rows = distinct_rows(X, None, Metric(), Workers(2))
    options = {"return_index": True, "return_inverse": True, "return_counts": True}
    points, first, inverse, counts = np.unique(X + 0.0, axis=0, **options)
    assert_array_equal(rows.points, points)
    assert_array_equal(rows.first, first)
    assert_array_equal(rows.inverse, inverse.ravel())
    assert_array_equal(rows.weights, counts)
