"""`densepeak cluster --engine`: Parquet in and Parquet out, on Spark or Dask."""

import importlib.util
import os
import re
import secrets
import shutil
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from densepeak.cli import options
from densepeak.cli.flags import Option, given
from densepeak.cli.methods import OPTIONS, build_estimator, chosen_cut

ENGINES = {
    "engine": Option(
        "--engine", click.Choice(["spark", "dask"]), "Cluster a Parquet file or folder on this."
    ),
    "address": Option(
        "--address", str, "Its master or scheduler. [default: start one on this machine]", "URL"
    ),
    "partitions": Option("--partitions", int, "Groups of nearby rows. [default: by the size]", "N"),
    "partitioner": Option(
        "--partitioner", click.Choice(["z-order", "voronoi"]), "How to make them."
    ),
}
_HERE_ONLY = {
    **options.EXTRAS,
    **options.READING,
    **{name: options.COLUMNS[name] for name in ("truth", "scale")},
    "init": OPTIONS["init"],
}
_PACKAGES = {"spark": ["pyspark"], "dask": ["dask", "distributed"]}
_HEAD_ROWS = 10_000  # The columns are chosen by this many rows.


def wants_engine(flags: Mapping[str, Any]) -> bool:
    """Whether to run on an engine. Refuses flags that do not go with the answer."""
    if not flags["engine"]:
        for name in given(flags, ENGINES):
            raise click.UsageError(f"{ENGINES[name].flag} needs --engine")
        return False
    for name in given(flags, _HERE_ONLY):
        raise click.UsageError(f"{_HERE_ONLY[name].flag} does not work with --engine")
    if not flags["output"] or flags["output"].suffix != ".parquet":
        raise click.UsageError("--engine writes a folder of Parquet files: give -o NAME.parquet")
    if flags["output"].exists():
        raise click.UsageError(f"{flags['output']} exists, and --engine writes only a new folder")
    return True


def cluster_on_engine(file: str, method: str, flags: Mapping[str, Any]) -> None:
    engine = flags["engine"]
    if not all(map(importlib.util.find_spec, _PACKAGES[engine])):
        raise click.ClickException(f"--engine {engine} needs: pip install 'densepeak[{engine}]'")

    from densepeak import distributed
    from densepeak.cli import summary

    source = Path(file).resolve(strict=True)
    if source in flags["output"].resolve().parents:
        raise click.UsageError(f"-o {flags['output']} would become part of the input")
    columns = _choose_columns(source, flags)
    estimator = build_estimator(method, flags, options.shows_progress(flags))
    plan = {"sample_weight": columns.weight, **given(flags, ["partitions", "partitioner"])}
    connect = _on_spark if engine == "spark" else _on_dask
    with (
        _new_folder(flags["output"]) as draft,
        _plain_failures(engine),
        connect(source, flags) as (data, write),
    ):
        began = time.perf_counter()
        with distributed.fit(estimator, data, columns.used, **plan) as result:
            if cut := chosen_cut(flags):
                result.recut(**cut)  # type: ignore[attr-defined]
            seconds = time.perf_counter() - began
            added = list(result.labelled.columns)[len(data.columns) :]
            write(result.labelled, [] if flags["details"] else added[1:], draft)

    stats = result.stats
    found = {"file": file, "rows": stats.rows, "rows_skipped": 0, "columns": columns.used}
    found |= {"left_out": columns.left_out, "scale": None, "notes": [_cost(engine, stats)]}
    found |= {"method": method, "seconds": seconds, **summary.describe_choices(result)}
    if hasattr(result, "center_indices_"):
        found["centers"] = result.center_indices_.tolist()
    found |= _count_labels(flags["output"], added[0], result.n_clusters_)
    found |= {"cluster_column": added[0], "wrote": options.targets(flags)}
    summary.show(found | {"stats": stats._asdict()}, flags)


def _choose_columns(source: Path, flags: Mapping[str, Any]) -> Any:
    """As on one machine, but by the first rows."""
    import pyarrow as pa
    from pyarrow import dataset

    from densepeak.files.columns import Choice, read_columns
    from densepeak.files.parquet import from_arrow

    try:
        head = dataset.dataset(source, format="parquet", partitioning="hive").head(_HEAD_ROWS)
    except pa.ArrowInvalid:
        raise ValueError(
            f"--engine reads Parquet, and {source.name} is or holds other files"
        ) from None
    if not len(head):
        raise ValueError(f"{source.name} has no rows")
    choice = Choice(**given(flags, Choice._fields))
    return read_columns(from_arrow(head), choice, flags["metric"] or "euclidean")[0]


@contextmanager
def _on_spark(source: Path, flags: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    from densepeak.distributed.engines.connect import spark_session
    from densepeak.distributed.engines.spark import PANDAS_WARNING

    def write(rows: Any, dropped: list[str], folder: Path) -> None:
        rows.drop(*dropped).write.parquet(f"file://{folder}")

    if not (shutil.which("java") or os.environ.get("JAVA_HOME") or flags["address"]):
        raise click.ClickException("--engine spark needs Java 17 or later")
    warnings.filterwarnings("ignore", PANDAS_WARNING)
    with spark_session(flags["address"], _workers(flags)) as spark:
        literal = re.sub(r"([\\*?\[\]{}])", r"\\\1", str(source))  # Spark takes it as a pattern.
        yield spark.read.parquet(f"file://{literal}"), write


@contextmanager
def _on_dask(source: Path, flags: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    import dask.dataframe as dd

    from densepeak.distributed.engines.connect import dask_client

    def write(rows: Any, dropped: list[str], folder: Path) -> None:
        naming = "part-{:06}.parquet".format
        rows.drop(columns=dropped).to_parquet(folder, write_index=False, name_function=naming)

    with dask_client(flags["address"], _workers(flags)):
        yield dd.read_parquet(source, index=False, dtype_backend="pyarrow", blocksize="64MB"), write


def _workers(flags: Mapping[str, Any]) -> int:
    from densepeak.estimators.options import check_workers

    return check_workers(-1 if flags["n_jobs"] is None else flags["n_jobs"]).threads


@contextmanager
def _new_folder(path: Path) -> Iterator[Path]:
    """Where to write a folder that becomes `path` only if the block ends without an exception."""
    draft = path.resolve().with_name(f"densepeak-{secrets.token_hex(6)}.tmp")
    try:
        yield draft
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _plain_failures(engine: str) -> Iterator[None]:
    """Show an engine's own failure without its stack."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in (*_PACKAGES[engine], "py4j"):
            raise
        lines = [line for line in str(error).splitlines() if line and not line[0].isspace()]
        raise click.ClickException(f"{engine} failed: {' '.join(lines[:3])}") from None


def _cost(engine: str, stats: Any) -> str:
    copies = sum(stats.copies_per_point.values())
    return (
        f"{stats.partitions:,} partitions on {engine}, of up to {stats.largest_partition:,} "
        f"distinct rows; {copies:.2f} copies a row"
    )


def _count_labels(folder: Path, column: str, n_clusters: int) -> dict[str, Any]:
    import numpy as np
    from pyarrow import dataset

    counts = np.zeros(n_clusters + 1, np.int64)
    for batch in dataset.dataset(folder).to_batches(columns=[column], use_threads=False):
        counts += np.bincount(batch[column].to_numpy() + 1, minlength=len(counts))
    noise, *sizes = counts.tolist()
    return {"n_clusters": int(np.count_nonzero(sizes)), "sizes": sizes, "noise": noise}
