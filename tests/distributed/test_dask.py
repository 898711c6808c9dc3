import gc
import os
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from spread import (
    EVERY_METHOD,
    MIXED,
    TOUCHING,
    after_step,
    collected,
    count_calls,
    fit_both,
    in_later_waves,
)

from densepeak import DPC, KRDBSCAN, distributed
from densepeak.distributed.engines import base
from densepeak.distributed.engines import dask as engine
from densepeak.distributed.engines.connect import dask_client

pytestmark = pytest.mark.usefixtures("small_bytes")
TABLE = pd.DataFrame(MIXED, columns=["a", "b"])


@pytest.fixture(scope="module")
def client():
    with dask_client(workers=2) as client:
        yield client


def as_array(X):
    return da.from_array(X, chunks=((0, 200, 0, len(X) - 200), 1))


def test_a_fit_needs_a_client():
    with pytest.raises(ValueError, match="there is no Dask client"):
        distributed.fit(DPC(), as_array(MIXED))


@pytest.mark.parametrize("estimator", EVERY_METHOD, ids=repr)
def test_every_method(client, monkeypatch, estimator):
    monkeypatch.setattr("densepeak.distributed.result._SENT_VALUES", 0)
    weights = np.arange(len(MIXED)) % 3
    result, model = fit_both(estimator, MIXED, weights, as_array, partitions=7)
    new = MIXED + 0.4
    assert_array_equal(collected(result.predict(as_array(new)))["cluster"], model.predict(new))


@pytest.mark.parametrize("estimator", EVERY_METHOD, ids=repr)
def test_the_driver_runs_most_of_a_small_fit(client, monkeypatch, small_bytes, estimator):
    small_bytes(2**22)
    jobs = count_calls(monkeypatch, engine.DaskEngine, "_run")
    result, model = fit_both(estimator, MIXED, spread=as_array)
    assert len(jobs) == 2
    assert_array_equal(collected(result.predict(as_array(MIXED)))["cluster"], model.predict(MIXED))


def test_steps_with_inputs_from_both_the_driver_and_the_workers(client, monkeypatch, small_bytes):
    small_bytes(20_000)
    uploads = count_calls(monkeypatch, engine.DaskEngine, "_upload")
    fit_both(DPC(halo=True), MIXED, spread=as_array, partitions=3)
    assert len(uploads) > 2


@pytest.mark.parametrize(
    ("estimator", "steps"), [(DPC(4), {"_copy", "_ask_denser"}), (KRDBSCAN(8), {"_ask"})], ids=repr
)
def test_waves(client, monkeypatch, smallest_waves, estimator, steps):
    jobs = count_calls(monkeypatch, engine.DaskEngine, "_run")
    fit_both(estimator, MIXED, spread=as_array, partitions=3)
    assert in_later_waves(jobs) == steps


def test_a_step_that_outgrows_the_driver_moves_to_the_workers(client, monkeypatch, small_bytes):
    small_bytes(2**22)
    monkeypatch.setattr(base, "DRIVER_BYTES", 10**5)
    jobs = count_calls(monkeypatch, engine.DaskEngine, "_run")
    fit_both(KRDBSCAN(30), MIXED, spread=as_array, partitions=3)
    assert "_ask" in [work.function.__name__ for _, work, _ in jobs]


def test_predict_sends_its_model_once_and_without_a_warning(client, small_bytes):
    small_bytes(2**22)
    result, model = fit_both(DPC(4), TOUCHING, spread=as_array)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": TOUCHING.nbytes}):
        rows = result.predict(da.from_array(TOUCHING[:9] + 0.4)).compute()
    assert_array_equal(rows["cluster"], model.predict(TOUCHING[:9] + 0.4))


def test_batches_that_travel_in_bundles(client, monkeypatch):
    monkeypatch.setattr(engine, "DIRECT_BATCHES", 1)
    fit_both(DPC(4), MIXED, spread=as_array, partitions=5, partitioner="voronoi")


def test_a_crowded_channel_holds_only_what_a_worker_can_spill(client, monkeypatch):
    def deal(task, frame):
        rows = frame.numbers(["x0"]).ravel()
        for to in range(9):
            task.send("rows", to, rows[to::9])

    def take(task, rows):
        return rows

    def shuffles(dask_scheduler):
        return [key for key in dask_scheduler.tasks if "shuffle" in str(key)]

    monkeypatch.setattr(engine, "DIRECT_BATCHES", 1)
    dask, rows = engine.DaskEngine(), np.arange(9.0 * 9 * 100)
    dask.partitions = 9
    channel = dask.step(deal, dask.read(da.from_array(rows[:, None], chunks=900)))["rows"]
    assert not client.run_on_scheduler(shuffles)
    assert [len(batches) for batches in channel.stored.values()] == [3] * 9
    for to, received in dask.step(take, channel).reports.items():
        assert_array_equal(received, rows[to::9])


def test_a_batch_does_not_keep_its_senders_output_alive():
    output = np.arange(100)
    batch = engine._batch((None, {("rows", 0): {"values": output[:3]}}), ("rows", 0))
    assert_array_equal(batch["values"], [0, 1, 2])
    assert not np.shares_memory(batch["values"], output)


def test_the_labelled_rows_outlive_their_result(client):
    labelled = distributed.fit(DPC(4), as_array(MIXED)).labelled
    gc.collect()
    client.submit(int, pure=False).result()  # By now the scheduler knows what was released.
    assert_array_equal(labelled.compute()["cluster"], DPC(4).fit_predict(MIXED))


def test_a_frame_keeps_its_index_and_types(client):
    table = TABLE.assign(name="007", when=pd.Timestamp(2020, 1, 1), maybe=pd.NA)
    table = table.astype({"maybe": "Int32", "a": "float32"}).set_axis(TABLE.index * 2)
    data = dd.from_pandas(table, npartitions=3)
    labelled = distributed.fit(DPC(4), data, ["a", "b"]).labelled
    rows = labelled.compute()
    assert labelled.divisions == data.divisions
    assert dict(labelled.dtypes) == dict(rows.dtypes)
    pd.testing.assert_frame_equal(rows[table.columns], data.compute())
    assert_array_equal(rows["cluster"], DPC(4).fit_predict(table[["a", "b"]]))


def test_bad_columns_are_named(client):
    data = dd.from_pandas(TABLE.assign(name="x", gap=TABLE["a"].mask(TABLE.index == 700)), 3)
    with pytest.raises(ValueError, match="column 'name' holds"):
        distributed.fit(DPC(), data)
    with pytest.raises(ValueError, match="column 'gap' has a null or NaN at row 700"):
        distributed.fit(DPC(), data, ["a", "gap"])


def test_closing_frees_the_workers(client):
    def held():
        return client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.tasks))

    gc.collect()
    before = held()
    with distributed.fit(DPC(halo=True), as_array(MIXED), partitions=4) as result:
        result.labelled.compute()
        assert held() - before
    deadline = time.monotonic() + 30
    while held() - before and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not held() - before


def test_a_killed_worker_changes_nothing(client, monkeypatch):
    workers = set(client.run(os.getpid).values())

    def kill():
        holding = client.has_what()
        os.kill(client.run(os.getpid)[max(holding, key=lambda w: len(holding[w]))], signal.SIGKILL)

    after_step(monkeypatch, "_ask_denser", kill)
    fit_both(DPC(halo=True), MIXED, spread=as_array, partitions=7)
    assert workers - set(client.run(os.getpid).values())
