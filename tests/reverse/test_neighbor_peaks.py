"""DPCKNN and FKNNDPC."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import peaks as reference
from samples import SAMPLES

from densepeak import DPCKNN, FKNNDPC


def assert_same_peaks(model, expected):
    assert_allclose(model.density_, expected.rho, rtol=1e-12)
    assert_array_equal(model.parent_, expected.parent)
    assert_allclose(model.delta_, expected.delta, rtol=1e-12)
    assert_array_equal(model.center_indices_, expected.centers)
    assert_array_equal(model.labels_, expected.labels)


@pytest.mark.parametrize(("k", "unit"), [(1, None), (7, None), (20, 3.0)])
@pytest.mark.parametrize("name", SAMPLES)
def test_dpc_knn_equals_the_reference(name, k, unit):
    X = SAMPLES[name][:450]
    assert_same_peaks(DPCKNN(5, n_neighbors=k, unit=unit).fit(X), reference.dpc_knn(X, 5, k, unit))


@pytest.mark.parametrize(("k", "unit"), [(1, None), (3, None), (7, None), (20, 3.0)])
@pytest.mark.parametrize("name", SAMPLES)
def test_fknn_dpc_equals_the_reference(name, k, unit):
    X = np.unique(SAMPLES[name][:450], axis=0)[::-1]
    expected = reference.fknn_dpc(X, 9, k, unit)
    assert_same_peaks(FKNNDPC(9, n_neighbors=k, unit=unit).fit(X), expected)
