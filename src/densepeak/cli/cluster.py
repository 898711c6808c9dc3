"""`densepeak cluster`."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from densepeak.cli import options
from densepeak.cli.engines import ENGINES, cluster_on_engine, wants_engine
from densepeak.cli.flags import Sectioned, given, with_flags
from densepeak.cli.methods import (
    CUTS,
    DEFAULT_METHOD,
    METHODS,
    OPTIONS,
    build_estimator,
    chosen_cut,
)

if TYPE_CHECKING:
    from densepeak.cli.fitting import Problem


@click.command(cls=Sectioned)
@click.argument("file")
@click.option(
    "-m",
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default=DEFAULT_METHOD,
    metavar="NAME",
    help=f"{', '.join(METHODS)}. [default: {DEFAULT_METHOD}]",
)
@with_flags(options.OUTPUT | options.EXTRAS)
@click.option("--details", is_flag=True, help="Add density, delta and the like to each row.")
@options.json_flag
@options.quiet_flag
@with_flags(options.COLUMNS, "Columns")
@with_flags(OPTIONS, "The method")
@with_flags(CUTS, "Centres of the peak methods, in place of -k")
@with_flags(options.READING, "Reading FILE")
@with_flags(ENGINES, "On a cluster")
def cluster(file: str, method: str, **flags: Any) -> None:
    """Write the rows of FILE with a `cluster` column.

    FILE is a CSV, TSV or whitespace table (- for standard input), Parquet, xlsx, npy, npz, ARFF,
    MATLAB .mat, or a list of `i j distance` lines. Clusters are numbered from 0, and noise is -1.
    A summary goes to standard error.
    """
    chosen_cut(flags)
    run = cluster_on_engine if wants_engine(flags) else _cluster_here
    options.check_targets(flags, [file, *given(flags, ["init"]).values()])
    build_estimator(method, flags)  # refuses a wrong flag before a long read
    run(file, method, flags)


def _cluster_here(file: str, method: str, flags: dict[str, Any]) -> None:
    from densepeak.cli import results, summary
    from densepeak.cli.fitting import fit, read_problem
    from densepeak.files.atomic import atomic_write

    problem = read_problem(file, flags)
    data = problem.data
    truth = data.truth()
    results.check_room(data, flags)

    began = time.perf_counter()
    model = fit(method, flags, problem, options.shows_progress(flags))
    seconds = time.perf_counter() - began

    added = {"cluster": data.spread(model.labels_)}
    if flags["details"]:
        added |= results.details(model, data, problem.X)
    found = summary.describe_data(file, data, flags["scale"])
    found |= {"method": method, "seconds": seconds, **summary.describe_model(model, data)}
    found |= summary.describe_labels(model.labels_, truth)
    found |= results.describe_output(data, flags)

    with ExitStack() as files:
        if flags["save_model"]:
            from densepeak.files.models import SavedModel, write_model

            named = data.table.named and data.metric != "precomputed"
            saved = SavedModel(model, data.columns.used, named, problem.scaling)
            write_model(saved, files.enter_context(atomic_write(flags["save_model"])))
        if flags["report"]:
            page = _report(file, model, problem)
            files.enter_context(atomic_write(flags["report"])).write(page.encode(errors="replace"))
        results.write_rows(data, added, flags, files)
    summary.show(found, flags)


def _report(file: str, model: Any, problem: "Problem") -> str:
    from densepeak.report import render_report

    # The page completes this command with the centres that are picked on it.
    replaced = ["report", "json", *CUTS, *(["n_clusters"] if hasattr(model, "recut") else [])]
    return render_report(
        model,
        problem.X,
        title="standard input" if file == "-" else Path(file).name,
        columns=problem.data.columns.used,
        rows=problem.data.rows,
        command=options.arguments(click.get_current_context(), without=replaced),
        original=problem.data.X if problem.scaling else None,
    )
