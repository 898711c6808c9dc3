"""The four rules against their brute-force definitions."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from reference import reverse_neighbors as reference
from samples import SAMPLES

from densepeak import ISDBSCAN, KRDBSCAN, RECORD, RNNDBSCAN


def repaired(X, k):
    return reference.krdbscan(X, k, min_cluster_size=min(k, len(X) - 1) + 1, reach=1.25)


def record(X, k):
    varying = np.ptp(X, axis=0) > 0
    return reference.record(X[:, varying] if varying.any() else X, k)


RULES = {
    "krdbscan": (KRDBSCAN, repaired),
    "paper": (partial(KRDBSCAN, min_cluster_size=1, reach=np.inf), reference.krdbscan),
    "rnn": (RNNDBSCAN, reference.rnn_dbscan),
    "is": (ISDBSCAN, reference.is_dbscan),
    "record": (RECORD, record),
}


def by_first_appearance(labels):
    names = {-1: -1}
    return [names.setdefault(label, len(names) - 1) for label in labels]


def assert_as_defined(labels, expected):
    """Where the definition finds no cluster at all, the estimators return one."""
    assert_array_equal(by_first_appearance(labels), expected if expected.max() >= 0 else 0)


@pytest.mark.parametrize("k", [1, 4, 11, 40])
@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("rule", RULES)
def test_each_rule_equals_the_reference(rule, name, k):
    (kind, define), X = RULES[rule], SAMPLES[name][:450]
    assert_as_defined(kind(k).fit_predict(X), define(X, k))


@pytest.mark.parametrize("rule", RULES)
@given(
    X=arrays(
        np.float64,
        st.tuples(st.integers(2, 90), st.integers(1, 4)),
        elements=st.integers(-4, 4).map(lambda value: value / 10),
    ),
    k=st.integers(1, 30),
)
def test_any_small_table_equals_the_reference(rule, X, k):
    kind, define = RULES[rule]
    assert_as_defined(kind(k).fit_predict(X), define(X, k))
