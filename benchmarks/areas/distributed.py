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
from scipy.spatial.distance import cdist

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


READERS = {"Dask": on_dask, "Spark": on_spark}


def label_sum(rows, column="cluster"):
    if hasattr(rows, "compute"):
        return rows[column].sum().compute()
    return rows.agg({column: "sum"}).first()[0]


def spread_fit(estimator, data):
    with distributed.fit(estimator, data) as result:
        return label_sum(result.labelled), getattr(result, "inertia_", None)


def beside_one_machine(estimator, engine):
    def same(model, answer):
        return model.labels_.sum() == answer[0]

    spread = Contender(engine, functools.partial(spread_fit, estimator), READERS[engine], same)
    return [Contender("one machine", estimator.fit, in_memory), spread]


def mllib(k, data):
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler

    vectors = VectorAssembler(inputCols=data.columns, outputCol="features").transform(data)
    model = KMeans(k=k, seed=0).fit(vectors)
    return label_sum(model.transform(vectors), "prediction"), model.summary.trainingCost


def dask_ml(k, data):
    from dask_ml.cluster import KMeans

    rows = data.to_dask_array(lengths=True).persist()  # The labels need it to stay alive.
    model = KMeans(k, random_state=0).fit(rows)
    # Its own `inertia_` can be a sum of distances that are not squared. This is computed on demand.
    squares = data.map_partitions(_squared_errors, model.cluster_centers_, meta=(None, float))
    return model.labels_.sum().compute(), squares.sum()


def _squared_errors(rows, centers):
    return pd.Series(cdist(rows, centers, "sqeuclidean").min(axis=1))


def against_peer(k, engine):
    def inertia(ours, theirs):
        cost = theirs[1].compute() if engine == "Dask" else theirs[1]
        return f"inertia {cost / ours[1]:.3f} times densepeak's"

    name, peer = {"Dask": ("dask-ml", dask_ml), "Spark": ("MLlib", mllib)}[engine]
    return [
        Contender("NDKMeans", functools.partial(spread_fit, NDKMeans(k)), READERS[engine]),
        Contender(f"{name} KMeans", functools.partial(peer, k), READERS[engine], inertia),
    ]


def cases():
    for engine in READERS:
        for n in (200, 20_000, 2 * 10**6, 20 * 10**6):
            data, large = functools.partial(parquet_blobs, n), n > 2 * 10**6
            contenders = beside_one_machine(counting_peaks(n), engine)
            yield Case(f"DPC on {engine}, cutoff kernel, {size(n, 3)}", data, contenders, large)
            name = f"k-means on {engine}, k = {_BLOBS}, {size(n, 3)}"
            yield Case(name, data, against_peer(_BLOBS, engine), large)
    data = functools.partial(parquet_blobs, 2 * 10**6)
    for estimator in (DensityPeaks(), KRDBSCAN(16)):
        contenders = beside_one_machine(estimator, "Dask")
        yield Case(f"{estimator} on Dask, 2M x 3", data, contenders, large=True)
    yield Case("k-means on Spark, k = 100, 2M x 3", data, against_peer(100, "Spark"), large=True)
