import datetime
import decimal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from spread import EVERY_METHOD, MIXED, after_step, collected, count_calls, fit_both, in_later_waves

from densepeak import DPC, SDPC, distributed
from densepeak.distributed.engines.connect import spark_session
from densepeak.distributed.engines.spark import PANDAS_WARNING, SparkEngine

pytestmark = [
    pytest.mark.usefixtures("small_bytes"),
    pytest.mark.filterwarnings(f"ignore:{PANDAS_WARNING}"),
    # PySpark leaves its sockets to the garbage collector.
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]
# These jobs end before Java's optimising compiler pays.
QUICK = {
    f"spark.{who}.extraJavaOptions": "-XX:TieredStopAtLevel=1" for who in ("driver", "executor")
}


def as_frame(spark, X):
    table = pa.table(list(X.T.copy()), [f"x{axis}" for axis in range(X.shape[1])])
    empty = spark.createDataFrame(table).where("x0 > rand() + 1e9").coalesce(1)
    return empty.union(spark.createDataFrame(table).coalesce(2))


def persisted(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


class TestLocal:
    @pytest.fixture(scope="class")
    @staticmethod
    def spark(java):
        with spark_session(workers=2, **QUICK) as session:
            yield session

    @pytest.mark.parametrize("estimator", EVERY_METHOD, ids=repr)
    def test_every_method_and_nothing_is_left_behind(self, spark, estimator):
        before = persisted(spark), spark.conf.get("spark.sql.adaptive.enabled")
        result, _ = fit_both(estimator, MIXED, spread=lambda X: as_frame(spark, X), partitions=2)
        assert persisted(spark) - before[0]
        result.close()
        assert (persisted(spark), spark.conf.get("spark.sql.adaptive.enabled")) == before

    def test_the_callers_rows_weights_recut_and_predict(self, spark, small_bytes):
        small_bytes(20_000)  # Some steps take inputs from both the driver and the workers.
        rows = [
            (a, decimal.Decimal(int(b)), i % 3, f"{i:03}", datetime.date(2020, 1, 1), [i, None])
            for i, (a, b) in enumerate(MIXED.tolist())
        ]
        schema = "`a.b` double, b decimal(9, 2), w int, cluster string, day date, list array<int>"
        data = spark.createDataFrame(rows, schema)
        model = DPC(4).fit(MIXED, sample_weight=np.arange(len(MIXED)) % 3).recut(6)
        with distributed.fit(DPC(4), data, ["a.b", "b"], 3, sample_weight="w") as result:
            labelled = result.recut(6).labelled
            assert labelled.columns == [*data.columns, "cluster_2", "density", "delta"]
            found = labelled.collect()
            assert [row[:6] for row in found] == rows
            assert_array_equal([row.cluster_2 for row in found], model.labels_)
            assert_array_equal(collected(result.predict(data))["cluster_2"], model.predict(MIXED))

    def test_waves(self, spark, monkeypatch, smallest_waves):
        jobs = count_calls(monkeypatch, SparkEngine, "_run")
        estimator = DPC(4, cutoff=3.0)
        fit_both(estimator, MIXED, spread=lambda X: as_frame(spark, X), partitions=3)[0].close()
        assert in_later_waves(jobs) == {"_copy", "_ask_denser"}

    def test_small_fits_in_two_threads(self, spark, monkeypatch, small_bytes):
        small_bytes(2**22)
        jobs = count_calls(monkeypatch, SparkEngine, "_run")

        def fit(estimator):
            fit_both(estimator, MIXED, spread=lambda X: as_frame(spark, X))[0].close()

        with ThreadPoolExecutor() as pool:
            list(pool.map(fit, [DPC(), SDPC()]))
        assert len(jobs) == 4
        assert spark.conf.get("spark.sql.adaptive.enabled") == "true"
        assert spark.conf.get("spark.sql.shuffle.partitions") == "200"

    def test_bad_columns_are_named(self, spark):
        data = spark.createDataFrame([(1, "x", 2), (2, "y", None)], "a int, name string, gap int")
        with pytest.raises(ValueError, match="column 'name' holds string"):
            distributed.fit(DPC(), data)
        with pytest.raises(ValueError, match="column 'gap' has a null or NaN at row 1"):
            distributed.fit(DPC(), data, ["a", "gap"])
        assert not persisted(spark)


def test_a_killed_executor_changes_nothing(java, monkeypatch):
    killed = []

    def kill():
        started = psutil.Process().children(recursive=True)
        running = (child for child in started if child.status() != psutil.STATUS_ZOMBIE)
        executors = [c for c in running if "CoarseGrainedExecutorBackend" in " ".join(c.cmdline())]
        executors[0].kill()
        killed.append(executors[0])

    with spark_session("local-cluster[2,1,1024]", **QUICK) as spark:
        after_step(monkeypatch, "_ask_denser", kill)
        fit_both(SDPC(4), MIXED, spread=lambda X: as_frame(spark, X), partitions=2)
    assert len(killed) == 1
