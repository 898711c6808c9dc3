"""DensityPeaks on rounded columns and heavy rows."""

import numpy as np
import pytest
from samples import blobs
from spread import assert_same, fit_both

from densepeak import DensityPeaks


@pytest.mark.parametrize("partitioner", ["z-order", "voronoi"])
def test_a_rounded_column(partitioner):
    X = blobs(3000)
    X[:, 0] = np.round(X[:, 0])
    assert fit_both(DensityPeaks(), X, partitions=9, partitioner=partitioner)[1].n_clusters_ <= 4


def test_a_histogram():
    X = np.round(np.random.default_rng(0).normal(np.arange(900) % 3 * 7))[:, None]
    result, model = fit_both(DensityPeaks(), X, partitions=4)
    assert model.n_clusters_ == 3
    assert_same(result.recut(5), model.recut(5))


@pytest.mark.parametrize("n", [1000, 34_000])
def test_heavy_rows(n):
    X = np.vstack([blobs(n), [200, 0]])
    result, model = fit_both(DensityPeaks(), X, np.append([1] * (n - 2), [1e12] * 3), partitions=3)
    assert_same(result.recut(6), model.recut(6))


@pytest.mark.parametrize("options", [{}, {"metric": "haversine"}, {"box_size": 30}], ids=str)
def test_near_copies(options):
    X = np.random.default_rng(0).normal(np.repeat(blobs(400), 6, axis=0), 1e-6)
    assert fit_both(DensityPeaks(**options), X, partitions=5)[1].n_clusters_ <= 4
