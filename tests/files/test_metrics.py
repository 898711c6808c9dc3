import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from densepeak.metrics import clustering_accuracy


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 6)), min_size=1, max_size=40))
def test_accuracy_is_that_of_the_best_dense_assignment(pairs):
    truth, labels = zip(*pairs, strict=True)
    shared = contingency_matrix(truth, labels)
    best = shared[linear_sum_assignment(shared, maximize=True)].sum()
    assert clustering_accuracy(truth, labels) == best / len(pairs)


def test_classes_may_be_strings():
    assert clustering_accuracy(["a", "a", "b", "b"], [1, 1, 1, 0]) == 0.75


def test_many_groups_need_no_square_table():
    labels = np.arange(10_000)
    assert clustering_accuracy(labels, labels[::-1]) == 1


@pytest.mark.parametrize(("truth", "labels"), [([], []), ([0], [0, 1]), ([[0]], [[0]])])
def test_wrong_shapes(truth, labels):
    with pytest.raises(ValueError, match="shapes"):
        clustering_accuracy(truth, labels)
