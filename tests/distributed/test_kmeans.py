import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import SAMPLES, blobs, duplicates
from sklearn.exceptions import ConvergenceWarning
from spread import fit_both, in_parts

from densepeak import NDKMeans

LARGE = blobs(150_000, 3, centers=7) + np.random.default_rng(0).normal(0, 6, (150_000, 3))


@pytest.mark.parametrize("partitions", [1, 2, 7, 200])
@pytest.mark.parametrize("name", ["blobs-7d", "lattice", "duplicates"])
def test_the_partitions_change_nothing(name, partitions):
    fit_both(NDKMeans(5), SAMPLES[name], partitions=partitions)


@pytest.mark.parametrize(
    "estimator",
    [
        NDKMeans(9),
        NDKMeans(9, refine=False, max_iter=12),
        NDKMeans(3, refine=False, init=np.array([[0, 0, 0], [1e4, 0, 0], [2e4, 0, 0]])),
    ],
    ids=["refined", "paper", "empty-clusters"],
)
@pytest.mark.parametrize("partitioner", ["z-order", "voronoi"])
def test_data_that_the_driver_only_samples(estimator, partitioner):
    fit_both(estimator, LARGE, partitions=7, partitioner=partitioner)


def test_one_group_may_have_most_of_the_sample():
    weights = np.where(LARGE[:, 0] > np.quantile(LARGE[:, 0], 0.9), 1000.0, 0.5)
    fit_both(NDKMeans(9), LARGE, weights, partitions=20)


def test_fractional_weights_of_copies_add_up_alike():
    weights = np.random.default_rng(0).random(700) * (np.arange(700) % 5 > 0)
    fit_both(NDKMeans(6), duplicates(), weights, partitions=7)


def test_predict():
    result, model = fit_both(NDKMeans(6), blobs() * 1e200, partitions=3)
    new = blobs(seed=1) * 1e200
    assert_array_equal(result.predict(in_parts(new))["cluster"], model.predict(new))


def test_more_clusters_than_points():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        fit_both(NDKMeans(3), np.repeat([[0.0], [1.0]], 5, axis=0), partitions=2)


def test_rows_too_close_for_their_squares_are_one_cluster_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="only 2 rows that float64") as caught:
        fit_both(NDKMeans(3), np.array([[0], [1e-200], [1]]), partitions=2)
    assert len(caught) == 2
