"""A cluster for a program that has none: one on this machine's loopback, or one at an address."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from densepeak.runtime.workers import usable_cores

_LOOPBACK = "127.0.0.1"


@contextmanager
def dask_client(address: str | None = None, workers: int = 0, **options: Any) -> Iterator[Any]:
    """A client of the scheduler at an address, or of new worker processes with these options."""
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        cluster = address or stack.enter_context(
            LocalCluster(
                n_workers=workers or usable_cores(),
                threads_per_worker=1,
                processes=True,
                host=_LOOPBACK,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
                silence_logs=logging.ERROR,
                **options,
            )
        )
        yield stack.enter_context(Client(cluster))


@contextmanager
def spark_session(address: str | None = None, workers: int = 0, **settings: str) -> Iterator[Any]:
    """A session with the master or the Connect server (sc://) at an address, or a local one."""
    from pyspark.sql import SparkSession

    builder = SparkSession.Builder().appName("densepeak")
    if address and address.startswith("sc://"):
        builder = builder.remote(address)
    else:
        # A task is tried up to four times, as on a cluster.
        master = address or f"local[{workers or usable_cores()},4]"
        settings = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"} | settings
        if master.startswith("local"):
            os.environ["SPARK_LOCAL_IP"] = _LOOPBACK
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            local = {
                "spark.driver.host": _LOOPBACK,
                "spark.driver.bindAddress": _LOOPBACK,
                "spark.driver.memory": "2g",
                "spark.ui.enabled": "false",
            }
            settings = local | settings
        builder = builder.master(master)
    session = builder.config(map=settings).getOrCreate()
    try:
        yield session
    finally:
        session.stop()
