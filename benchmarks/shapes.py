"""Awkward shapes of data, each a function of (rows, columns)."""

import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.data import blobs


def _random():
    return np.random.default_rng(1)


def uniform(n, d):
    return _random().random((n, d))


def heavy_tailed(n, d):
    return _random().standard_cauchy((n, d))


def manifold(n, d):
    """A curved sheet, with a little noise in every direction."""
    random = _random()
    sheet = np.sin(random.random((n, 2)) @ random.normal(0, 3, (2, d)))
    return sheet + random.normal(0, 1e-4, (n, d))


def lattice(n, d):
    side = max(2, int(np.ceil(n ** (1 / d))))
    return np.column_stack([np.arange(n) // min(side**axis, n) % side for axis in range(d)]) * 0.1


def sorted_rows(n, d):
    X = blobs(n, d)
    return X[X[:, 0].argsort()]


def duplicates(n, d):
    return blobs(max(n // 100, 20), d)[_random().integers(0, max(n // 100, 20), n)]


def outlier(n, d):
    X = blobs(n, d)
    X[n // 2] = 1e15
    return X


def many_clusters(n, d):
    count = min(10_000, n // 20)
    half = 10 * count ** (1 / d)
    return make_blobs(n, d, centers=count, center_box=(-half, half), random_state=1)[0]


SHAPES = [
    blobs,
    uniform,
    heavy_tailed,
    manifold,
    lattice,
    sorted_rows,
    duplicates,
    outlier,
    many_clusters,
]
