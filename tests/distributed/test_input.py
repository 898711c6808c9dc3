import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import blobs
from sklearn.cluster import KMeans
from spread import fit_both, in_parts

from densepeak import DPC, NDKMeans, distributed
from densepeak.distributed import fitting
from densepeak.distributed.engines.base import Task
from densepeak.distributed.engines.batches import length


def frames(**changed):
    table = pd.DataFrame(blobs(90), columns=["a", "b"]).assign(**changed)
    return [table[:30], table[30:30], table[30:]]


def with_gap(row, value=np.nan):
    return np.where(np.arange(90) == row, value, 1.0)


def test_the_callers_rows_and_columns_come_back():
    data = frames(name=[f"{i:03}" for i in range(90)], cluster="mine")
    rows = distributed.fit(DPC(4), data, ["a", "b"], partitions=3).labelled
    assert list(rows) == ["a", "b", "name", "cluster", "cluster_2", "density", "delta"]
    pd.testing.assert_frame_equal(rows.iloc[:, :4], pd.concat(data))
    assert_array_equal(rows["cluster_2"], DPC(4).fit_predict(blobs(90)))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (frames(name="x"), {}, "column 'name' holds .*, not numbers"),
        (frames(c=with_gap(47)), {}, "column 'c' has a null or NaN at row 47"),
        (frames(c=pd.array(with_gap(3), "Int64")), {}, "column 'c' has a null or NaN at row 3"),
        (frames(c=with_gap(31, np.inf)), {}, "column 'c' has infinity at row 31"),
        (frames(), {"columns": ["a", "z"]}, "there is no column 'z'"),
        (frames(), {"columns": []}, "no column to cluster on"),
        (frames(w=with_gap(40, -1)), {"sample_weight": "w"}, "column 'w' must be .* row 40 has -1"),
        (frames(w=with_gap(40)), {"sample_weight": "w"}, "column 'w' must be .* row 40 has nan"),
        (frames(w=0), {"sample_weight": "w"}, "every weight in column 'w' is 0"),
        (frames(), {"sample_weight": np.ones(90)}, "a column is given by its name"),
        (frames()[1:2], {}, "the data has no rows"),
        (frames(), {"partitions": 0}, "partitions must be an integer"),
        (frames(), {"partitioner": "kd"}, "partitioner must be 'z-order' or 'voronoi'"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        distributed.fit(DPC(), data, **options)


@pytest.mark.parametrize(("estimator", "bits"), [(DPC(), 53), (NDKMeans(2), 1023)])
def test_weights_that_overflow_only_together_are_refused(estimator, bits):
    data = [pd.DataFrame({"a": [float(a)], "w": 2.0 ** (bits - 1)}) for a in range(5)]
    with pytest.raises(ValueError, match=rf"column 'w' must add up to less than 2\*\*{bits}"):
        distributed.fit(estimator, data, sample_weight="w")


def test_a_row_without_a_place_is_numbered_across_the_partitions():
    with pytest.raises(ValueError, match="row 50 has latitude 120"):
        distributed.fit(DPC(metric="haversine"), frames(a=with_gap(50, 120)))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DPC(metric="canberra"), "metric='canberra' cannot be distributed: the partitions"),
        (DPC(metric="minkowski", metric_params={"p": 3}), "cannot be distributed"),
        (DPC(metric="seuclidean"), "cannot be distributed"),
        (DPC(metric="mahalanobis"), "cannot be distributed"),
        (DPC(metric=lambda a, b: 0.0), "cannot be distributed"),
        (DPC(metric="precomputed"), "cannot be distributed"),
        (DPC(kernel="box"), "kernel must be"),
        (NDKMeans(0), "n_clusters must be"),
    ],
)
def test_what_cannot_run_is_refused_before_any_row_is_read(estimator, message):
    with pytest.raises(ValueError, match=message):
        distributed.fit(estimator, frames(c=with_gap(0)))


def test_distances_that_overflow_are_refused():
    with pytest.raises(ValueError, match="overflow"):
        distributed.fit(DPC(metric="manhattan"), frames(c=with_gap(50, 1e308)))


def test_new_rows_whose_distances_overflow_are_refused():
    result = distributed.fit(DPC(metric="manhattan"), [blobs(60)])
    with pytest.raises(ValueError, match="overflow"):
        result.predict([np.array([[1e308, 0]])])


@pytest.mark.parametrize("estimator", [DPC(4), NDKMeans(4)], ids=repr)
def test_a_huge_row_of_weight_zero_changes_nothing(estimator):
    X, weights = np.vstack([blobs(60), [[1e308, 0]]]), np.append(np.ones(60), 0)
    fit_both(estimator, X, weights, lambda X: [X[:60], X[60:]], partitions=3)


def test_768_columns():
    fit_both(DPC(4), blobs(120, 768), partitions=3)


def test_wide_rows_make_smaller_groups(monkeypatch):
    monkeypatch.setattr(fitting, "_MOST_VALUES", 1200)
    sizes = [distributed.fit(DPC(4), [blobs(600, d)]).stats.partitions for d in (2, 8)]
    assert sizes == [1, 4]


def test_other_kinds_of_argument_are_refused():
    with pytest.raises(TypeError, match="estimator must be one of"):
        distributed.fit(KMeans(), frames())
    with pytest.raises(TypeError, match="call the estimator's own fit"):
        distributed.fit(DPC(), blobs())


def test_predict_goes_by_the_columns_names():
    result = distributed.fit(DPC(4), frames())
    swapped = [part[["b", "a"]] for part in frames()]
    assert_array_equal(result.predict(swapped)["cluster"], result.labelled["cluster"])
    with pytest.raises(ValueError, match="no column 'b'"):
        result.predict([part[["a"]] for part in frames()])
    with pytest.raises(ValueError, match="have 3 columns, and the fit had 2"):
        distributed.fit(DPC(4), in_parts(blobs())).predict(in_parts(blobs(d=3)))


def test_data_that_changes_under_the_fit_gets_no_labels():
    X = blobs()
    result = distributed.fit(DPC(4), [X])
    X[:] = X[::-1].copy()
    with pytest.raises(ValueError, match="partition 0 of the data changed"):
        _ = result.labelled


def test_a_closed_result_keeps_its_numbers():
    with distributed.fit(DPC(4), in_parts(blobs()), partitions=4) as result:
        pass
    assert (result.n_clusters_, result.stats.rows, result.stats.partitions) == (4, 600, 4)
    for use in (lambda: result.labelled, result.recut, lambda: result.predict(in_parts(blobs()))):
        with pytest.raises(ValueError, match="this result is closed"):
            use()


@pytest.mark.parametrize("partitioner", ["z-order", "voronoi"])
@pytest.mark.parametrize(
    "extra", [np.ones((1_000_000, 2)), [[1e150, -1e150]]], ids=["copies", "far"]
)
def test_no_task_is_overloaded(monkeypatch, extra, partitioner):
    received, send = {}, Task.send

    def counting(task, channel, to, batch):
        if channel != "leaders":  # These stay with the caller's rows.
            received[channel, to] = received.get((channel, to), 0) + length(batch)
        send(task, channel, to, batch)

    def spread(X):
        return [X[:0], *in_parts(X, 9), X[:0]]

    monkeypatch.setattr(Task, "send", counting)
    X = np.random.default_rng(0).permutation(np.vstack([blobs(16_000), extra]))
    options = {"partitions": 16, "partitioner": partitioner}
    result, _ = fit_both(DPC(4, kernel="cutoff", cutoff=0.1), X, spread=spread, **options)
    assert result.stats.largest_partition < (1200 if partitioner == "z-order" else 2000)
    assert max(received.values()) < 4000


def test_copying_is_announced(capsys):
    result = distributed.fit(DPC(4, cutoff=100, verbose=True), in_parts(blobs()), partitions=8)
    assert result.stats.copies_per_point["density"] == 7
    assert "about 7.00 copies" in capsys.readouterr().err
