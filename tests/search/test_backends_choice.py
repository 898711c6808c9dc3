"""The choice of a back end follows the data, and never shows in an answer."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import blobs

from densepeak import DPC, kneighbors
from densepeak.runtime.workers import Workers
from densepeak.search.choice import build_index
from densepeak.search.given.sparse import SparseIndex
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.metric import Metric
from densepeak.search.products.index import ProductIndex

RNG = np.random.default_rng(0)
DATA = {
    "cloud": (RNG.normal(size=(2500, 70)), ProductIndex),
    "separate blobs": (blobs(4000, 50, centers=20), TreeIndex),
    "a plane in 200 columns": (RNG.normal(size=(9000, 2)) @ RNG.normal(size=(2, 200)), TreeIndex),
    "one-hot": (np.eye(700), SparseIndex),
}


@pytest.mark.parametrize("name", DATA)
def test_neighbours_come_from_the_back_end_that_suits_the_data(name):
    X, expected = DATA[name]
    assert type(build_index(X, Metric(), Workers(2))._for_neighbors()) is expected


def test_no_tree_is_built_where_it_cannot_prune():
    index = build_index(DATA["cloud"][0], Metric(), Workers(2))
    index.k_nearest(3)
    assert list(index.built) == [ProductIndex]


@pytest.mark.parametrize(
    ("shape", "box"), [((50_000, 8), None), ((500, 100), None), ((3000, 50), np.ones(50))]
)
def test_few_columns_few_rows_and_boxes_get_the_tree_with_no_probe(shape, box):
    assert type(build_index(RNG.random(shape), Metric(box=box), Workers(2))) is TreeIndex


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", ["cloud", "separate blobs", "one-hot"])
def test_the_choice_changes_no_answer(name, metric, monkeypatch):
    X = DATA[name][0]

    def answers():
        model = DPC(5, metric=metric, halo=True).fit(X)
        fitted = model.cutoff_, model.density_, model.delta_, model.parent_, model.labels_
        return *fitted, model.predict(X[:99] + 0.1), *kneighbors(X, 9, metric=metric)

    chosen = answers()
    monkeypatch.setattr("densepeak.search.choice.index_in_space", TreeIndex)
    for found, expected in zip(chosen, answers(), strict=True):
        assert_array_equal(found, expected)
