import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from samples import SAMPLES, blobs, duplicates
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from spread import EVERY_METHOD, MIXED, TOUCHING, assert_same, count_calls, fit_both, in_parts

from densepeak import DPC, SDPC, distributed, plot
from densepeak.distributed.engines.base import Task
from densepeak.distributed.methods import dpc
from densepeak.distributed.stages import pointers
from densepeak.estimators import base

PARTITIONERS = ["z-order", "voronoi"]


@pytest.mark.parametrize("partitioner", PARTITIONERS)
@pytest.mark.parametrize("partitions", [1, 2, 7, 200])
@pytest.mark.parametrize("name", ["blobs-7d", "lattice", "duplicates"])
def test_the_partitions_change_nothing(name, partitions, partitioner):
    for estimator in (DPC(), DPC(5, kernel="cutoff", halo=True)):
        fit_both(estimator, SAMPLES[name], partitions=partitions, partitioner=partitioner)


@pytest.mark.parametrize("partitioner", PARTITIONERS)
@pytest.mark.parametrize("partitions", [1, 2, 7, 200])
@pytest.mark.parametrize("name", ["geonames_cities", "skin"])
def test_real_data(dataset, name, partitions, partitioner):
    X = dataset(f"large/{name}")[0][:, ::-1]  # latitude first
    estimator = DPC(kernel="cutoff", halo=True) if name == "skin" else DPC(metric="haversine")
    fit_both(estimator, X, partitions=partitions, partitioner=partitioner)


@given(
    arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 3)), elements=st.integers(-3, 3)),
    st.integers(1, 9),
    st.sampled_from(PARTITIONERS),
    st.sampled_from([DPC(kernel="cutoff", cutoff=2**0.5, halo=True), DPC(), SDPC(halo=True)]),
)
def test_small_data_full_of_ties(X, partitions, partitioner, estimator):
    fit_both(estimator, X, partitions=partitions, partitioner=partitioner)


@pytest.mark.parametrize("partitions", [1, 2, 7, 200])
def test_a_chain_has_one_answer(partitions):
    chain = np.arange(100.0)[:, None]
    result, _ = fit_both(DPC(2, kernel="cutoff", cutoff=1.5), chain, partitions=partitions)
    assert len(result.labelled) == 100


@pytest.mark.parametrize("rows", [3, 40])
def test_pointers_are_followed_by_doubling_when_one_task_cannot_hold_them(monkeypatch, rows):
    monkeypatch.setattr(pointers, "TABLE_ROWS", rows)
    fit_both(DPC(2, kernel="cutoff", cutoff=1.5), np.arange(400.0)[:, None], partitions=60)
    fit_both(DPC(4), TOUCHING, partitions=30)


def test_the_sampled_cutoff_is_the_same():
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, (30_000, 2))
    fit_both(DPC(3, kernel="cutoff"), X, rng.integers(1, 4, len(X)), partitions=5)


@pytest.mark.parametrize("partitioner", PARTITIONERS)
@pytest.mark.parametrize(
    ("options", "X"),
    [
        ({"metric": "cosine"}, np.round(blobs(500, 3) / 3) * np.arange(1, 501)[:, None] + 0.0),
        ({"metric": "haversine"}, np.round(np.random.default_rng(0).uniform(-9, 9, (600, 2))) * 10),
        ({"metric": "haversine"}, TOUCHING * [1, 12]),
        ({"box_size": [20, 30]}, TOUCHING),
        ({"metric": "l1"}, np.round(TOUCHING)),
        ({"metric": "chebyshev"}, np.round(TOUCHING)),
        ({}, TOUCHING * 1e200),
        ({}, TOUCHING * 1e-200),
    ],
    ids=["cosine", "poles", "date-line", "periodic", "manhattan", "chebyshev", "huge", "tiny"],
)
def test_metrics(options, X, partitioner):
    fit_both(DPC(4, halo=True, **options), X, partitions=7, partitioner=partitioner)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
@pytest.mark.parametrize("estimator", [e for e in EVERY_METHOD if "metric" in vars(e)], ids=repr)
def test_every_method_measures_in_other_spaces(estimator, metric):
    estimator = clone(estimator).set_params(metric=metric)
    result, model = fit_both(estimator, MIXED, partitions=7, partitioner="voronoi")
    assert_array_equal(result.predict(in_parts(TOUCHING))["cluster"], model.predict(TOUCHING))


@pytest.mark.parametrize("estimator", [DPC(4, halo=True), SDPC(4, halo=True)], ids=repr)
@pytest.mark.parametrize("heaviest", [3, 2**40])
def test_weights(estimator, heaviest):
    X = np.round(TOUCHING)
    weights = np.random.default_rng(0).integers(0, 3, len(X)) * (heaviest // 3)
    weights[:300] = 0  # a whole partition of the input
    fit_both(estimator, X, weights, partitions=7)


@pytest.mark.parametrize("partitions", [1, 7, 200])
@pytest.mark.parametrize(
    "estimator",
    [
        SDPC(),
        SDPC(4, halo=True, cell_scale=2),
        SDPC(4, halo=True, assign="center", restore_cutoffs=np.inf),
        SDPC(800, screen_ratio=0.9, cell_scale=3),
    ],
    ids=repr,
)
def test_sdpc(estimator, partitions):
    _, model = fit_both(estimator, TOUCHING, partitions=partitions)
    assert model.retained_.all() == (estimator.n_clusters == 800)


@pytest.mark.parametrize("estimator", [DPC(halo=True), SDPC()], ids=repr)
def test_recut_repeats_no_search(estimator, monkeypatch):
    result, model = fit_both(estimator, TOUCHING, partitions=7)
    monkeypatch.delattr(dpc, "_measure")
    searching = result.stats.seconds["delta"]
    rows = np.flatnonzero(model.delta_ > 0)[[3, 40]]
    for cut in ({"n_clusters": 9}, {"min_density": 5, "min_delta": 4}, {"centers": rows}, {}):
        assert_same(result.recut(**cut), model.recut(**cut))
    assert result.stats.seconds["delta"] == searching


def test_sdpc_searches_the_retained_rows_with_one_index(monkeypatch):
    built = count_calls(monkeypatch, base, "build_index")
    model = SDPC(4, halo=True, restore_cutoffs=np.inf).fit(TOUCHING).recut(3)
    assert len(built) == 1
    assert_array_equal(pickle.loads(pickle.dumps(model)).recut(5).labels_, model.recut(5).labels_)
    assert len(built) == 2


def test_recut_refuses_what_the_estimator_refuses():
    result, _ = fit_both(DPC(), np.tile(blobs(50), (2, 1)), partitions=2)
    with pytest.raises(ValueError, match="recut takes one of"):
        result.recut(2, min_delta=1)
    with pytest.raises(ValueError, match="row 100, outside 0 to 99"):
        result.recut(centers=[100])
    with pytest.raises(ValueError, match="row 50, which repeats an earlier row"):
        result.recut(centers=[50])
    with pytest.warns(ConvergenceWarning, match="only 50 distinct rows"):
        assert result.recut(51).n_clusters_ == 50


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("estimator", [DPC(4), *EVERY_METHOD], ids=repr)
def test_predict(monkeypatch, estimator, in_place):
    monkeypatch.setattr("densepeak.distributed.result._SENT_VALUES", 2**22 * in_place)
    result, model = fit_both(estimator, duplicates(), partitions=7)
    new = np.vstack([duplicates() + 0.5, np.round(TOUCHING), [[1e6, 0], [1e300, 0]]])
    assert_array_equal(result.predict(in_parts(new, 4))["cluster"], model.predict(new))


@pytest.mark.parametrize("estimator", EVERY_METHOD, ids=repr)
def test_a_small_fit_labels_new_rows_where_they_lie(monkeypatch, estimator):
    result, model = fit_both(estimator, MIXED)
    sent = count_calls(monkeypatch, Task, "send")
    assert_array_equal(result.predict(in_parts(TOUCHING))["cluster"], model.predict(TOUCHING))
    assert not sent


def test_the_decision_graph_shows_every_point_once():
    X = blobs(5000)
    result = distributed.fit(DPC(4), in_parts(X), partitions=5)
    ax = plot.decision_graph(result, ax=Figure().subplots())
    mesh, *markers = ax.collections
    assert "4 centres" in ax.get_title(loc="left") + ax.get_title()
    assert 0 < mesh.get_array().sum() < len(X)
    assert mesh.get_array().sum() + sum(len(m.get_offsets()) for m in markers) == len(X)
