"""From a command's flags to a data set and a fitted estimator."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import click
import numpy as np
import pyarrow as pa

from densepeak.cli.flags import given
from densepeak.cli.methods import accepted, build_estimator, chosen_cut
from densepeak.cli.options import read_options
from densepeak.files.columns import Choice
from densepeak.files.dataset import Dataset, make_dataset
from densepeak.files.memory import memory_limit, require_memory
from densepeak.files.options import ReadOptions
from densepeak.files.reading import open_table
from densepeak.files.scaling import Scaling, fit_scaling
from densepeak.files.table import Table
from densepeak.search.metric import BOOLEAN

_ROW_BYTES = 80  # what the leanest method needs for a distinct row
_FEW_NEIGHBORS = 7  # no method chooses fewer on large data
_SAMPLE_ROWS = 50_000
_EDGE_BYTES = 12  # a neighbour's index and distance


class Problem(NamedTuple):
    data: Dataset
    scaling: Scaling | None
    X: Any  # as the estimator sees it


def open_source(file: str, flags: Mapping[str, Any]) -> Table:
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("FILE is -, but nothing is piped to standard input")
    if (flags["n_jobs"] or 0) > 0:
        pa.set_cpu_count(flags["n_jobs"])  # for reading and writing
    return open_table(file, read_options(flags))


def is_scalable(data: Dataset) -> bool:
    """Whether the metric still means the same once the columns are scaled."""
    return data.metric not in ("haversine", "precomputed", *BOOLEAN)


def read_problem(file: str, flags: Mapping[str, Any]) -> Problem:
    choice = Choice(**given(flags, Choice._fields))
    data = make_dataset(open_source(file, flags), choice, flags["metric"])
    if data.weights is not None and not data.weights.any():
        raise ValueError(f"every weight in column {data.columns.weight!r} is 0")
    if not flags["scale"]:
        return Problem(data, None, data.X)
    if not is_scalable(data) or flags["box_size"]:
        what = "a periodic box" if flags["box_size"] else f"{data.metric} distances"
        raise click.UsageError(f"--scale does not apply to {what}")
    scaling = fit_scaling(data.X, flags["scale"], data.weights, data.columns.used)
    return Problem(data, scaling, scaling.apply(data.X))


def fit(method: str, flags: Mapping[str, Any], problem: Problem, verbose: bool = False) -> Any:
    """Fit a method, and then recut it if the flags choose its centres."""
    data = problem.data
    model = build_estimator(method, {**flags, "metric": data.metric}, verbose)
    if flags.get("init") not in (None, "ndk"):
        starts = _starting_centres(flags["init"], problem)
        model.set_params(init=starts, n_clusters=flags["n_clusters"] or len(starts))
    _require_room(method, flags, problem)
    cut = chosen_cut(flags)
    if "centers" in cut:
        cut["centers"] = _fitted_rows(cut["centers"], data)
    with rows_as_in_file(data):
        model.fit(problem.X, sample_weight=data.weights)
        return model.recut(**cut) if cut else model


def _require_room(method: str, flags: Mapping[str, Any], problem: Problem) -> None:
    """Refuse a fit for which even a low estimate of its memory is too much."""
    rows = len(problem.data.rows)
    job, row_bytes = f"{method} on {rows:,} rows", _ROW_BYTES
    if "n_neighbors" in accepted(method):
        row_bytes += _EDGE_BYTES * min(flags["n_neighbors"] or _FEW_NEIGHBORS, rows)
        job += f" with {flags['n_neighbors']:,} neighbours" if flags["n_neighbors"] else ""
    if problem.data.metric == "precomputed":
        require_memory(row_bytes * rows, job)
    elif 2 * problem.X.nbytes + row_bytes * rows > memory_limit():
        row_bytes += problem.X[0].nbytes
        require_memory(problem.X.nbytes + row_bytes * _distinct_rows(problem.X), job)


def _distinct_rows(X: Any) -> float:
    """A low estimate, from how many pairs in a sample of the rows are equal."""
    size = min(len(X), _SAMPLE_ROWS)
    sample = X[np.random.default_rng(0).choice(len(X), size, replace=False)]
    copies = np.unique(sample, axis=0, return_counts=True)[1]
    equal_pairs = (copies * (copies - 1)).sum() / max(1, size * (size - 1))
    return max(len(copies), float(len(X) / (1 + equal_pairs * (len(X) - 1))))


@contextmanager
def rows_as_in_file(data: Dataset) -> Iterator[None]:
    """Make an estimator's complaint about "row 5" point at that row's place in the file."""

    def place(found: re.Match[str]) -> str:
        row = int(found[1])
        return data.table.place(data.rows[row]) if row < len(data.rows) else found[0]

    try:
        yield
    except ValueError as error:
        raise ValueError(re.sub(r"\b[Rr]ow (\d+)\b", place, str(error))) from error


def _starting_centres(file: str, problem: Problem) -> Any:
    table = open_table(file, ReadOptions())
    used = problem.data.columns.used
    starts = make_dataset(table, Choice(used if table.named else table.names), "euclidean")
    if starts.X.shape != (len(table.cells), len(used)):
        raise ValueError(f"--init {file} needs {len(used)} numbers in each row, as the data has")
    return problem.scaling.apply(starts.X) if problem.scaling else starts.X


def _fitted_rows(centers: list[int], data: Dataset) -> list[int]:
    count = len(data.table.cells)
    for row in centers:
        if not 0 <= row < count:
            raise ValueError(f"--centers {row}: the data rows are numbered from 0 to {count - 1}")
        if row not in data.rows:
            raise ValueError(
                f"--centers {row}: that row ({data.table.place(row)}) is not clustered"
            )
    return [int(row) for row in np.searchsorted(data.rows, centers)]
