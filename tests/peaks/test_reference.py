"""DPC and SDPC against the brute-force definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from reference import peaks as reference
from samples import SAMPLES, blobs

from densepeak import DPC, SDPC


def assert_same_peaks(model, expected):
    assert model.cutoff_ == expected.dc
    assert_array_equal(model.density_, expected.rho)
    assert_array_equal(model.delta_, expected.delta)
    assert_array_equal(model.parent_, expected.parent)
    assert_array_equal(model.center_indices_, expected.centers)


@pytest.fixture
def rounded_gaussian(monkeypatch):
    """Make the reference round each term, as the definition of the density does."""

    def density(D, dc, kernel):
        if kernel == "cutoff":
            return (dc > D).sum(axis=1) - 1.0
        return np.round(np.exp(-((D / dc) ** 2)) * 2**32).sum(axis=1) / 2**32 - 1

    monkeypatch.setattr(reference, "kernel_density", density)


@pytest.mark.parametrize("percent", [0.01, 2, 35, 100])
@pytest.mark.parametrize("name", SAMPLES)
def test_cutoff_kernel_equals_the_reference(name, percent):
    X = SAMPLES[name]
    expected = reference.dpc(X, 5, percent, "cutoff")
    model = DPC(5, kernel="cutoff", cutoff_percent=percent, halo=True).fit(X)
    assert_same_peaks(model, expected)
    assert_array_equal(model.halo_, expected.halo)
    assert_array_equal(model.labels_, np.where(expected.halo, -1, expected.labels))


@pytest.mark.parametrize("name", SAMPLES)
def test_gaussian_density_is_within_the_rounding_of_its_terms(name):
    X = SAMPLES[name]
    expected, model = reference.dpc(X, 4), DPC(4).fit(X)
    assert model.cutoff_ == expected.dc
    assert_allclose(model.density_, expected.rho, rtol=0, atol=len(X) * 2.0**-33)


@pytest.mark.usefixtures("rounded_gaussian")
@pytest.mark.parametrize("name", SAMPLES)
def test_gaussian_kernel_gives_the_reference_tree(name):
    X = SAMPLES[name]
    expected, model = reference.dpc(X, 4), DPC(4).fit(X)
    assert_array_equal(model.parent_, expected.parent)
    assert_array_equal(model.delta_, expected.delta)
    assert_array_equal(model.labels_, expected.labels)


@given(
    arrays(
        np.float64,
        st.tuples(st.integers(2, 90), st.integers(1, 4)),
        elements=st.integers(-4, 4).map(lambda value: value / 10),
    ),
    st.sampled_from([0.5, 2, 20, 80]),
)
def test_any_small_table_equals_the_reference(X, percent):
    count = min(3, len(np.unique(X, axis=0)))
    expected = reference.dpc(X, count, percent, "cutoff")
    model = DPC(count, kernel="cutoff", cutoff_percent=percent).fit(X)
    assert_same_peaks(model, expected)
    assert_array_equal(model.labels_, expected.labels)


@pytest.mark.usefixtures("rounded_gaussian")
@pytest.mark.parametrize(
    ("ratio", "scale", "assign", "restore"),
    [(0.7, 1.0, "retained", 3.0), (0.7, 1.0, "center", np.inf), (0.95, 1.4, "retained", 0.5)],
)
@pytest.mark.parametrize("name", SAMPLES)
def test_sdpc_equals_the_reference(name, ratio, scale, assign, restore):
    X = SAMPLES[name]
    expected = reference.sdpc(X, 4, ratio, scale, 2.0, assign, restore)
    options = {"cell_scale": scale, "assign": assign, "restore_cutoffs": restore}
    model = SDPC(4, screen_ratio=ratio, **options).fit(X)
    assert model.cutoff_ == expected.dc
    assert_array_equal(model.retained_, expected.kept)
    assert_allclose(model.density_, expected.rho, rtol=0, atol=1e-8)
    assert_array_equal(model.delta_, expected.delta)
    assert_array_equal(model.parent_, expected.parent)
    assert_array_equal(model.labels_, expected.labels)


def test_sdpc_screens_nothing_when_too_few_rows_would_be_left():
    X = np.vstack([np.zeros((50, 2)), blobs(30)])
    model = SDPC(5, screen_ratio=0.99, restore_cutoffs=np.inf).fit(X)
    assert model.retained_.all()
    assert model.n_clusters_ == 5


def test_worked_example():
    model = DPC(2, kernel="cutoff", cutoff=1.5, halo=True).fit([[0], [1], [2], [10], [11], [13]])
    assert model.density_.tolist() == [1, 2, 1, 1, 1, 0]
    assert model.parent_.tolist() == [1, -1, 1, 2, 3, 4]
    assert model.delta_.tolist() == [1, 12, 1, 8, 1, 2]
    assert model.center_indices_.tolist() == [1, 3]
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert not model.halo_.any()
