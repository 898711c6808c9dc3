"""Spark and Dask with a worker for each core, from Parquet files to the sum of the labels.

`python -m benchmarks.spreading` has the figures that are not times.
"""

import atexit
import functools
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import size
from benchmarks.harness import Case, Contender
from densepeak import DPC, KRDBSCAN, DensityPeaks, NDKMeans, distributed
from densepeak.distributed.engines.connect import dask_client, spark_session

_BLOBS, _SPREAD = 20, 4.0
_open = ExitStack()
close = atexit.register(_open.close)


@functools.cache
def parquet_blobs(n):
    """A folder of 20 Gaussian blobs in three columns, some touching, a million rows a file."""
    folder, rng = Path(_open.enter_context(tempfile.TemporaryDirectory())), np.random.default_rng(0)
    centers, files = rng.uniform(0, 100, (_BLOBS, 3)), max(2, n // 10**6)
    for number in range(files):
        rows = centers[rng.integers(0, _BLOBS, n // files)] + rng.normal(
            0, _SPREAD, (n // files, 3)
        )
        frame = pd.DataFrame(rows, columns=["x", "y", "z"])
        frame.to_parquet(folder / f"{number:04}.parquet", use_dictionary=False)
    return str(folder)


def counting_peaks(n, neighbors=100):
    """DPC with the cutoff that gives a row of `parquet_blobs` about this many neighbours."""
    density = n / _BLOBS / (4 * np.pi * _SPREAD**2) ** 1.5
    return DPC(_BLOBS, kernel="cutoff", cutoff=(neighbors / density * 3 / 4 / np.pi) ** (1 / 3))


@functools.cache
def _started(connect):
    return _open.enter_context(connect())


def in_memory(folder):
    return np.ascontiguousarray(pd.read_parquet(folder).to_numpy())


def on_dask(folder):
    import dask.dataframe as dd

    _started(dask_client)
    return dd.read_parquet(folder)


def on_spark(folder):
    return _started(spark_session).read.parquet(folder)


def label_sum(rows, column="cluster"):
    if hasattr(rows, "compute"):
        return rows[column].sum().compute()
    return rows.agg({column: "sum"}).first()[0]


def spread_fit(estimator, data):
    with distributed.fit(estimator, data) as result:
        return label_sum(result.labelled), getattr(result, "inertia_", None)


def beside_one_machine(estimator, *engines):
    def same(model, answer):
        return model.labels_.sum() == answer[0]

    run = functools.partial(spread_fit, estimator)
    readers = {"Dask": on_dask, "Spark": on_spark}
    spread = (Contender(engine, run, readers[engine], same) for engine in engines)
    return [Contender("one machine", estimator.fit, in_memory), *spread]


def mllib(k, data):
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler

    vectors = VectorAssembler(inputCols=data.columns, outputCol="features").transform(data)
    model = KMeans(k=k, seed=0).fit(vectors)
    return label_sum(model.transform(vectors), "prediction"), model.summary.trainingCost


def against_mllib(k):
    def inertia(ours, theirs):
        return f"inertia {theirs[1] / ours[1]:.3f} times densepeak's"

    return [
        Contender("NDKMeans on Spark", functools.partial(spread_fit, NDKMeans(k)), on_spark),
        Contender("MLlib KMeans", functools.partial(mllib, k), on_spark, inertia),
    ]


def cases():
    for n in (2 * 10**6, 20 * 10**6):
        data, large = functools.partial(parquet_blobs, n), n > 2 * 10**6
        for engine in ("Dask", "Spark"):
            contenders = beside_one_machine(counting_peaks(n), engine)
            yield Case(f"DPC on {engine}, cutoff kernel, {size(n, 3)}", data, contenders, large)
        for k in (20, 100):
            yield Case(f"k-means, k = {k}, {size(n, 3)}", data, against_mllib(k), large or k > 20)
    data = functools.partial(parquet_blobs, 2 * 10**6)
    for estimator in (DensityPeaks(), KRDBSCAN(16)):
        yield Case(
            f"{estimator} on Dask, 2M x 3", data, beside_one_machine(estimator, "Dask"), large=True
        )
