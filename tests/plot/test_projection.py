import numpy as np
import pytest
from samples import blobs
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.neighbors import kneighbors_graph

from densepeak.plot.projection import project

FLAT = blobs(300)
TILTED = FLAT @ np.linalg.qr(np.random.default_rng(0).normal(size=(6, 2)))[0].T


@pytest.mark.parametrize("X", [TILTED, TILTED + 1.7e9, sparse.csr_array(TILTED)])
def test_a_plane_in_many_columns_keeps_its_distances(X):
    np.testing.assert_allclose(pdist(project(X).xy), pdist(FLAT), atol=1e-4)


def test_huge_values_do_not_overflow():
    np.testing.assert_allclose(pdist(project(TILTED * 1e200).xy / 1e200), pdist(FLAT), atol=1e-6)


def test_precomputed_distances_are_laid_out():
    plane = project(squareform(pdist(FLAT)), "precomputed")
    np.testing.assert_allclose(pdist(plane.xy), pdist(FLAT), atol=1e-6)


def test_a_graph_keeps_its_components_apart():
    X = np.vstack([blobs(50, centers=1), blobs(50, centers=1) + 100])
    x = project(kneighbors_graph(X, 8, mode="distance"), "precomputed").xy[:, 0]
    assert abs(x[:50].mean() - x[50:].mean()) > 5 * x[:50].std()


def test_cosine_ignores_length():
    lengths = np.random.default_rng(0).uniform(1, 100, (300, 1))
    expected = project(TILTED, "cosine").xy
    np.testing.assert_allclose(project(TILTED * lengths, "cosine").xy, expected, atol=1e-9)


def test_longitude_runs_across():
    plane = project(np.array([[10.0, 170], [20, 150]]), "haversine", ["lat", "lon"])
    assert plane.names == ("lon", "lat")
    assert plane.xy.tolist() == [[170, 10], [150, 20]]
