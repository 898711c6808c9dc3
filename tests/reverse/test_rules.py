"""The four rules against their brute-force definitions."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from reference import reverse_neighbors as reference
from samples import SAMPLES
from scipy.sparse import block_diag, csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.neighbors import KNeighborsTransformer

from densepeak import ISDBSCAN, KRDBSCAN, RECORD, RNNDBSCAN
from densepeak.methods.reverse import querying
from densepeak.methods.reverse.graph import MAX_TIES
from densepeak.runtime.workers import Workers
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric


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


@pytest.mark.parametrize("k", [1, 7, 40])
@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("rule", RULES)
def test_each_rule_equals_the_reference(rule, name, k):
    (kind, define), X = RULES[rule], SAMPLES[name][:350]
    assert_as_defined(kind(k).fit_predict(X), define(X, k))


@pytest.mark.usefixtures("backend")
def test_many_long_runs_of_ties_equal_the_reference():
    corners = (np.arange(900)[:, None] >> np.arange(10) & 1).astype(float)
    assert_as_defined(ISDBSCAN(12).fit_predict(corners), reference.is_dbscan(corners, 12))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_depth_that_pilots_choose_changes_no_label(monkeypatch, weighted):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.integers(0, 4, (500, 5)), rng.normal(9, 1, (100, 5))])
    weights = rng.integers(1, 4, len(X)) if weighted else np.ones(len(X), int)
    expected = repaired(np.repeat(X, weights, axis=0), 12)[np.cumsum(weights) - 1]
    monkeypatch.setattr(querying, "_WORTH_PILOTS", 20)
    monkeypatch.setattr(querying, "_BATCH", 2000)
    assert_as_defined(KRDBSCAN(12).fit_predict(X, sample_weight=weights), expected)


@pytest.mark.parametrize(("tied", "grows"), [(30, False), (400, True)])
def test_longer_lists_fill_the_gaps_between_the_others_before_the_arrays_grow(tied, grows):
    rng = np.random.default_rng(0)
    X = np.unique(np.vstack([rng.random((400, 3)) * 5, -rng.integers(1, 7, (tied, 3))]), axis=0)
    graph = querying.build_graph(build_index(X, Metric(), Workers()), np.ones(len(X)), 4)
    starts, counts, ids, _ = graph.lists
    assert counts.max() > 5
    assert (len(ids) > 5 * len(X)) == grows
    listed = [
        sorted(ids[start : start + count]) for start, count in zip(starts, counts, strict=True)
    ]
    assert listed == [np.flatnonzero(row).tolist() for row in reference.build_graph(X, 4).knn]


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


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("name", ["blobs-7d", "decimal-lattice", "duplicates"])
def test_each_back_end_gives_the_reference(name):
    X = SAMPLES[name][:300]
    for kind, define in RULES.values():
        assert_as_defined(kind(6).fit_predict(X), define(X, 6))


@pytest.mark.parametrize("rule", ["krdbscan", "paper", "rnn", "is"])
def test_given_distances_and_graphs_give_the_reference(rule):
    (kind, define), X = RULES[rule], SAMPLES["blobs"][:300]
    graph = KNeighborsTransformer(n_neighbors=8).fit_transform(X)
    expected = define(X, 8)
    assert_as_defined(kind(8, metric="precomputed").fit_predict(cdist(X, X)), expected)
    capped = kind(50, metric="precomputed").fit(graph)
    assert capped.n_neighbors_ == 8
    assert_as_defined(capped.labels_, expected)


@pytest.mark.parametrize("rule", RULES)
def test_long_runs_of_ties_are_listed_whole(rule):
    kind, define = RULES[rule]
    X = np.vstack([np.eye(90), np.eye(90)[:70] + 5, np.random.default_rng(0).random((30, 90))])
    assert_as_defined(kind(3).fit_predict(X), define(X, 3))


@pytest.mark.parametrize("kind", [KRDBSCAN, RNNDBSCAN, ISDBSCAN, RECORD])
def test_equidistant_rows_are_one_cluster_beyond_the_bound_on_ties(kind):
    model = kind(5).fit(np.eye(MAX_TIES + 40))
    assert not model.labels_.any()
    assert len(model.core_sample_indices_) == MAX_TIES + 40


def test_cores_are_those_of_the_definition():
    X = SAMPLES["duplicates"]
    graph = reference.build_graph(X, 9)
    expected = np.flatnonzero(graph.dense[graph.position])
    assert_array_equal(RNNDBSCAN(9).fit(X).core_sample_indices_, expected)


@pytest.mark.parametrize("kind", [KRDBSCAN, RNNDBSCAN, ISDBSCAN, RECORD])
def test_predict_stops_at_the_stated_reach(kind):
    model = kind(2).fit([[0], [1], [2], [10], [12], [14]])
    assert_allclose(model.reach_, np.array([2, 4]) * getattr(model, "reach", 1))
    near, far = model.reach_ * 0.99, model.reach_ * 1.01
    queries = [[-near[0]], [-far[0]], [14 + near[1]], [14 + far[1]]]
    assert model.predict(queries).tolist() == [0, -1, 1, -1]


@pytest.mark.parametrize("kind", [KRDBSCAN, RNNDBSCAN, ISDBSCAN, RECORD])
def test_a_graph_with_a_stored_zero_an_empty_row_and_two_components(kind):
    block = csr_array(([0.0, 1, 0, 1, 1, 1], [1, 2, 0, 2, 0, 1], [0, 2, 4, 6]))
    graph = block_diag([block, block, csr_array((1, 1))], format="csr")
    for k in (2, None):
        assert kind(k, metric="precomputed").fit_predict(graph).tolist() == [0, 0, 0, 1, 1, 1, -1]


@pytest.mark.parametrize(
    ("rule", "rand", "information"),
    [("paper", 0.37, 0.52), ("rnn", 0.28, 0.43), ("is", 0.25, 0.40), ("record", 0.25, 0.36)],
)
def test_recorded_means_on_wireless(dataset, rule, rand, information):
    X, y = dataset("papers/wireless")
    found = [RULES[rule][0](k).fit_predict(X) for k in (5, 10, 15, 20, 30, 50, 100)]
    for score, expected in (adjusted_rand_score, rand), (normalized_mutual_info_score, information):
        assert np.mean([score(y, labels) for labels in found]) == pytest.approx(expected, abs=0.006)


def test_uniform_noise_in_thirty_dimensions_is_found():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(rng.uniform(-10, 10, 30), v**0.5, (700, 30)) for v in (1, 10, 4)])
    labels = KRDBSCAN(20).fit_predict(np.vstack([X, rng.uniform(X.min(0), X.max(0), (315, 30))]))
    assert (labels[len(X) :] < 0).mean() >= 0.95
    assert (labels[: len(X)] < 0).mean() <= 0.01
