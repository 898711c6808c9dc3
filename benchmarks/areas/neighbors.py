"""Exact nearest neighbours where a tree prunes well."""

from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.data import blobs, public, size, spatially_sorted
from benchmarks.harness import Case, Contender
from densepeak import kneighbors

K = 16


def pykdtree_query(X):
    from pykdtree.kdtree import KDTree

    return KDTree(X).query(X, k=K + 1)


def scipy_query(X):
    return cKDTree(X, balanced_tree=False).query(X, k=K + 1, workers=-1)


def same_distances(ours, theirs):
    """The peers get their rows sorted, and list each row as its own neighbour."""
    return np.allclose(np.sort(ours[0][:, -1]), np.sort(theirs[0][:, -1]), rtol=1e-12)


def cases():
    contenders = [
        Contender("kneighbors", lambda X: kneighbors(X, K)),
        Contender("pykdtree, sorted rows", pykdtree_query, spatially_sorted, same_distances),
        Contender("cKDTree, sorted rows", scipy_query, spatially_sorted, same_distances),
    ]
    for n, d in [(200, 2), (20_000, 2), (10**6, 2), (10**6, 3), (10**6, 5), (200_000, 8)]:
        yield Case(f"blobs, {size(n, d)}", partial(blobs, n, d), contenders)
    for name in ("large/geonames_cities", "large/shuttle", "papers/letter"):
        yield Case(name, partial(public, name), contenders)
    yield Case("blobs, 10M x 3", partial(blobs, 10**7, 3), contenders[:1], large=True)
