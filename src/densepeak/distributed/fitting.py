"""`fit`: check the request, plan the groups, place the points, and run the method."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from densepeak.distributed.engines.base import Channel
from densepeak.distributed.engines.choice import engine_for
from densepeak.distributed.result import Result
from densepeak.distributed.stages import source
from densepeak.distributed.stages.partitioners import PARTITIONERS
from densepeak.distributed.stages.placing import place
from densepeak.estimators.distances import check_metric
from densepeak.estimators.options import check_choice, check_count
from densepeak.search.metric import Metric

_RESULTS = {
    "DensityPeaks": "prominence.ProminenceResult",
    "DPC": "dpc.DPCResult",
    "SDPC": "sdpc.SDPCResult",
    "DPCKNN": "neighbor_peaks.DPCKNNResult",
    "KRDBSCAN": "reverse.ReverseResult",
    "RNNDBSCAN": "reverse.ReverseResult",
    "ISDBSCAN": "reverse.ReverseResult",
    "NDKMeans": "kmeans.KMeansResult",
}
_REFUSED = {
    "FKNNDPC": "it labels the rows one at a time, from one queue",
    "RECORD": "its clusters are strongly connected components, which groups cannot find apart",
}
_METRICS = ("euclidean", "cosine", "haversine", "manhattan", "chebyshev")
# Of a partition, when their number is not given.
_FEWEST_ROWS, _MOST_VALUES = 20_000, 2**24


def fit(
    estimator: Any,
    data: Any,
    columns: Sequence[Any] | None = None,
    partitions: int | None = None,
    partitioner: Literal["z-order", "voronoi"] = "z-order",
    *,
    sample_weight: Any = None,
) -> Result:
    """Cluster data that a Spark or Dask cluster holds.

    The labels are those of `estimator.fit` on the same rows. The caller opens and closes the
    session or the client.

    Parameters
    ----------
    estimator : a densepeak estimator
        Only its parameters are read. `n_jobs` is ignored: the engine runs a task on each core.
    data : Spark DataFrame, Dask DataFrame or Dask array
        An array's columns are named x0, x1 and so on.
    columns : list of names, or of positions in an array, optional
        The columns to cluster on. By default, all but the weights.
    partitions : int, optional
        How many groups of nearby points to make. By default one for each million rows (for each
        250,000 in the methods that list neighbours) or for each 128 MB of coordinates, or as many
        as `data` has, whichever is most.
    partitioner : {"z-order", "voronoi"}, default="z-order"
        How to make them. "voronoi" copies less in many dimensions.
    sample_weight : name or position, optional
        A column of weights.

    Returns
    -------
    Result
    """
    result = _result_for(estimator)
    check_choice("partitioner", partitioner, tuple(PARTITIONERS))
    if partitions is not None:
        check_count("partitions", partitions)
    engine = engine_for(data)
    if estimator.verbose:
        engine.announce = lambda line: print(line, file=sys.stderr)
    used, weight = source.choose_columns(engine.column_kinds(data), columns, sample_weight)
    metric = _metric(estimator, len(used), 1.0)
    result.check(len(used))
    try:
        with engine.stage("plan"):
            rows = source.read(engine, data, used, weight, result.whole_weights, metric)
            most = min(result.partition_rows, -(-_MOST_VALUES // len(used)))
            engine.partitions = groups = int(partitions or _default_partitions(rows.frames, most))
            rows, (sample, largest) = source.survey(engine, rows, _sample_size(groups, len(used)))
            metric = _metric(estimator, len(used), largest)
            rows = rows._replace(form=rows.form._replace(metric=metric))
            plan = PARTITIONERS[partitioner](metric.embed(sample), groups)
        with engine.stage("place"):
            placement = place(engine, rows, sample, plan)
        result.run(placement)
    except BaseException:
        engine.close()
        raise
    return result


def _result_for(estimator: Any) -> Result:
    kind = type(estimator)
    names = [base.__name__ for base in kind.__mro__ if base.__module__.startswith("densepeak.")]
    for name in names:
        if name in _REFUSED:
            raise ValueError(f"{name} cannot be distributed: {_REFUSED[name]}")
        if name in _RESULTS:
            module, _, home = _RESULTS[name].partition(".")
            method = getattr(import_module(f"densepeak.distributed.methods.{module}"), home)
            result: Result = method(clone(estimator))
            return result
    raise TypeError(f"estimator must be one of {', '.join(_RESULTS)}; got {estimator!r}")


def _metric(estimator: Any, width: int, largest: float) -> Metric:
    name = getattr(estimator, "metric", "euclidean")
    params, box = (getattr(estimator, option, None) for option in ("metric_params", "box_size"))
    example, precomputed = np.ones((1, width)), isinstance(name, str) and name == "precomputed"
    metric = Metric(name) if precomputed else check_metric(name, params, box, example, largest)
    if metric.name not in _METRICS or metric.params or metric.axes is not None:
        raise ValueError(
            f"metric={name!r} cannot be distributed: the partitions are bounded in a few "
            f"spaces only. These can: {', '.join(_METRICS)}"
        )
    metric.standardize(example)
    return metric


def _default_partitions(frames: Channel, most: int) -> int:
    return max(-(-frames.rows // most), min(len(frames.sizes), frames.rows // _FEWEST_ROWS))


def _sample_size(groups: int, width: int) -> int:
    """1,024 rows for each group, or as few as 128 where the groups or the columns are many."""
    return min(max(1024 * groups, 2**13), max(128 * groups, min(2**18, _MOST_VALUES // width)))
