"""The engine for some data. Spark and Dask are imported only for data of their own."""

from typing import Any

from densepeak.distributed.engines.base import Engine


def engine_name(data: Any) -> str:
    """Which engine holds the data."""
    package = type(data).__module__.partition(".")[0]
    if package == "pyspark" and hasattr(data, "mapInArrow"):
        return "Spark"
    if package == "dask":
        return "Dask"
    if isinstance(data, list) and data and all(getattr(part, "ndim", 0) == 2 for part in data):
        return "this process"
    raise TypeError(
        f"data must be a Spark DataFrame, or a Dask DataFrame or array; got {type(data).__name__}. "
        "For data in memory, call the estimator's own fit"
    )


def engine_for(data: Any) -> Engine:
    """A new engine on the cluster that holds the data."""
    name = engine_name(data)
    if name == "Spark":
        from densepeak.distributed.engines.spark import SparkEngine

        return SparkEngine(data.sparkSession)
    if name == "Dask":
        from densepeak.distributed.engines.dask import DaskEngine

        return DaskEngine()
    from densepeak.distributed.engines.local import LocalEngine

    return LocalEngine()
