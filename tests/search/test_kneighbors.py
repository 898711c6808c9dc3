import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from reference.peaks import squared_distances
from samples import SAMPLES

from densepeak import kneighbors


def assert_as_all_pairs(X, k, query=None):
    order = np.lexsort(X.T[::-1])
    S = squared_distances(X if query is None else query, X[order])
    if query is None:
        S[order, np.arange(len(X))] = np.inf
    nearest = np.argsort(S, axis=1, kind="stable")[:, : min(k, len(X) - (query is None))]
    distances, indices = kneighbors(X, k, query)
    assert_array_equal(indices, order[nearest])
    assert_array_equal(distances, np.sqrt(np.take_along_axis(S, nearest, axis=1)))


@pytest.mark.parametrize("k", [1, 16, 50])
@pytest.mark.parametrize("name", SAMPLES)
def test_neighbours_are_those_of_all_pairs(name, k):
    X = SAMPLES[name]
    assert_as_all_pairs(X, k)
    assert_as_all_pairs(X, k, np.vstack([X[:40], X[:40] + 0.5]))


@given(
    arrays(np.int8, st.tuples(st.integers(1, 70), st.just(2)), elements=st.integers(0, 3)),
    st.integers(1, 80),
)
def test_copies_and_counts_beyond_the_rows(X, k):
    assert_as_all_pairs(X / 1, k)
    assert_as_all_pairs(X / 1, k, X[:5] + 0.5)


@pytest.mark.parametrize("bad", [0, 2.5, True, None])
def test_a_bad_count_is_named(bad):
    with pytest.raises(ValueError, match="n_neighbors"):
        kneighbors([[0], [1]], bad)


def test_a_query_needs_the_same_columns():
    with pytest.raises(ValueError, match="2 features"):
        kneighbors([[0], [1]], 1, [[0, 0]])


@pytest.mark.parametrize(("unit", "far"), [(1, 1e200), (1e-200, 1), (1e-300, 1e300)])
def test_a_far_query_has_its_distance_and_changes_no_other(unit, far):
    X = np.array([[0.0], [1], [4]]) * unit
    distances, _ = kneighbors(X, 2, [[unit], [far]])
    assert distances.tolist() == [[0, unit], [far, far]]
