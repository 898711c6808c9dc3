"""`densepeak compare`."""

import json
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from densepeak.cli import options
from densepeak.cli.errors import in_flags
from densepeak.cli.flags import Sectioned, given, with_flags
from densepeak.cli.methods import METHODS, OPTIONS, inapplicable

if TYPE_CHECKING:
    from densepeak.cli.fitting import Problem

_GEOMETRY = {"metric", "metric_params", "box_size"}  # without these, it is another problem
_WARM_UP_ROWS = 12_000  # enough to reach the kernels that only large data needs


@click.command(cls=Sectioned)
@click.argument("file")
@click.option(
    "-m",
    "--method",
    "methods",
    type=click.Choice(list(METHODS), case_sensitive=False),
    multiple=True,
    metavar="NAME",
    help="A method to run; repeat it for more. [default: all]",
)
@options.json_flag
@with_flags(options.COLUMNS, "Columns")
@with_flags(OPTIONS, "The methods")
@with_flags(options.READING, "Reading FILE")
def compare(file: str, methods: Sequence[str], **flags: Any) -> None:
    """Run every method on FILE, and show the results side by side.

    Each method takes those of the given options that apply to it.
    """
    from densepeak.cli import summary
    from densepeak.cli.fitting import read_problem

    methods = list(dict.fromkeys(methods or METHODS))
    for name in given(flags, OPTIONS):
        if all(name in inapplicable(method, flags) for method in methods):
            raise click.UsageError(f"{OPTIONS[name].flag} applies to none of {', '.join(methods)}")
    problem = read_problem(file, flags)
    truth = problem.data.truth()
    found = summary.describe_data(file, problem.data, flags["scale"])
    scores = summary.SCORES if truth is not None else {}
    titles = ["clusters", "noise", "seconds", *scores.values()]
    if not flags["json"]:
        summary.show_lines(summary.data_lines(found))
        click.echo(_line("method", titles, titles))

    results: list[dict[str, Any]] = []
    for method in methods:
        try:
            model, seconds = _timed_fit(method, flags, problem)
        except (ValueError, MemoryError) as error:
            results.append({"method": method, "error": in_flags(error)})
            line = _line(method, [], []) + f"  not run: {in_flags(error)}"
        else:
            result = summary.describe_labels(model.labels_, truth)
            results.append({"method": method, "seconds": seconds, **result})
            cells = [str(result["n_clusters"]), str(result["noise"]), f"{seconds:.3f}"]
            line = _line(method, cells + [f"{result[name]:.4f}" for name in scores], titles)
        if not flags["json"]:
            click.echo(line)
    if all("error" in result for result in results):
        raise ValueError(f"no method could run: {results[0]['error']}")
    if flags["json"]:
        click.echo(json.dumps(found | {"methods": results}, indent=2))


def _line(method: str, cells: Sequence[str], titles: Sequence[str]) -> str:
    padded = (cell.rjust(max(len(title), 7) + 2) for cell, title in zip(cells, titles, strict=True))
    return method.ljust(max(map(len, METHODS))) + "".join(padded)


def _timed_fit(method: str, flags: Mapping[str, Any], problem: "Problem") -> tuple[Any, float]:
    from densepeak.cli.fitting import fit

    data = problem.data
    unused = inapplicable(method, {**flags, "metric": data.metric})
    if needed := _GEOMETRY.intersection(unused):
        raise ValueError(f"it has no {OPTIONS[min(needed)].flag}")
    own = {**flags, **dict.fromkeys(unused)}

    # A small fit first, so that loading and compiling are not charged to the method.
    few = slice(_WARM_UP_ROWS)
    X = problem.X[few, few] if data.metric == "precomputed" else problem.X[few]
    small = problem._replace(X=X, data=replace(data, rows=data.rows[few], weights=None))
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        fit(method, own, small)

    began = time.perf_counter()
    return fit(method, own, problem), time.perf_counter() - began
