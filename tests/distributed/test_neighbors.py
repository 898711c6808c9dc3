"""The methods that work on a graph of neighbours."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from samples import SAMPLES, blobs
from sklearn.base import clone
from spread import MIXED, TOUCHING, assert_same, fit_both, in_parts

from densepeak import (
    DPCKNN,
    FKNNDPC,
    ISDBSCAN,
    KRDBSCAN,
    RECORD,
    RNNDBSCAN,
    DensityPeaks,
    distributed,
    plot,
)

METHODS = [DensityPeaks(), DPCKNN(), KRDBSCAN(6), RNNDBSCAN(6), ISDBSCAN(6)]
NOISY = np.vstack([blobs(1500), np.random.default_rng(0).uniform(-40, 40, (200, 2))])
each_method = pytest.mark.parametrize("estimator", METHODS, ids=repr)


@each_method
@pytest.mark.parametrize(
    ("partitions", "partitioner"), [(1, "z-order"), (2, "voronoi"), (7, "z-order"), (7, "voronoi")]
)
def test_the_partitions_change_nothing(estimator, partitions, partitioner):
    for X in (SAMPLES["blobs-7d"], SAMPLES["lattice"], SAMPLES["decimal-lattice"], MIXED, NOISY):
        fit_both(estimator, X, partitions=partitions, partitioner=partitioner)


@each_method
def test_partitions_smaller_than_a_list(estimator):
    fit_both(estimator, MIXED[:80], partitions=200)


@each_method
@pytest.mark.parametrize(("name", "partitions"), [("geonames_cities", 7), ("skin", 20)])
def test_real_data(dataset, estimator, name, partitions):
    fit_both(estimator, dataset(f"large/{name}")[0], partitions=partitions)


@given(
    arrays(float, st.tuples(st.integers(1, 60), st.integers(1, 3)), elements=st.integers(-4, 4)),
    st.integers(1, 6),
)
def test_small_data_full_of_ties(X, partitions):
    for estimator in METHODS:
        fit_both(estimator, X, partitions=partitions)


@each_method
def test_more_ties_than_a_list_may_hold(estimator):
    fit_both(estimator, np.eye(300), partitions=3)


@each_method
@pytest.mark.parametrize(
    "options", [{"metric": "cosine"}, {"metric": "haversine"}, {"box_size": 40}], ids=str
)
def test_metrics_weights_and_predict(estimator, options):
    X, new = MIXED + 0.5, TOUCHING * 1.2
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    result, model = fit_both(clone(estimator).set_params(**options), X, weights, partitions=5)
    assert_array_equal(result.predict(in_parts(new))["cluster"], model.predict(new))


@pytest.mark.parametrize("estimator", [DensityPeaks(), DPCKNN()], ids=repr)
def test_more_points_than_the_samples_take(estimator):
    rng = np.random.default_rng(0)
    X = np.vstack([blobs(40_000, centers=9), rng.uniform(-40, 40, (4000, 2))])
    fit_both(estimator, X, rng.integers(1, 3, len(X)), partitions=6)


@pytest.mark.parametrize("noise", [True, False])
def test_every_way_to_recut_density_peaks(noise):
    result, model = fit_both(DensityPeaks(3, noise=noise), NOISY, partitions=5)
    cuts = [{"n_clusters": 7}, {"n_clusters": 600}, {"min_prominence": 0.3}, {"min_delta": 5}]
    for cut in [*cuts, {"centers": [3, 1600]}, {}]:
        assert_same(result.recut(**cut), model.recut(**cut))


def test_the_prominence_plot_is_that_of_one_machine():
    axes = [plot.prominence(fit, ax=Figure().subplots()) for fit in fit_both(DensityPeaks(), NOISY)]
    ours, theirs = ([marks.get_offsets().tolist() for marks in ax.collections] for ax in axes)
    assert ours
    assert ours == theirs


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KRDBSCAN(), "n_neighbors must be given on a cluster"),
        (RECORD(5), "RECORD cannot be distributed: its clusters are strongly connected"),
        (FKNNDPC(), "FKNNDPC cannot be distributed: it labels the rows one at a time"),
        (DPCKNN(pca_variance=0.9), "pca_variance below 1 cannot be distributed"),
        (DensityPeaks(noise="no"), "noise must be"),
    ],
)
def test_refusals(estimator, message):
    with pytest.raises(ValueError, match=message):
        distributed.fit(estimator, [np.full((9, 2), np.nan)])


@pytest.mark.parametrize("copies", [1, 5])
def test_a_stray_row_and_heaps_of_copies(copies):
    X = np.vstack([blobs(300, centers=2), [[5000, 5000]]])
    fit_both(DPCKNN(), X.repeat(copies + np.arange(len(X)) % copies, axis=0), partitions=3)


def test_many_small_clusters():
    fit_both(DensityPeaks(), blobs(600, 8, centers=60), partitions=3)
