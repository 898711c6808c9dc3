"""Flags that several commands share: how to read a file, which columns, what to write."""

import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import click

from densepeak.cli.flags import Numbers, Option, given
from densepeak.files.atomic import check_writable, real_path
from densepeak.files.options import ReadOptions

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_PATH = click.Path(path_type=Path, readable=False)

READING = {
    "encoding": Option("--encoding", str, "Encoding of a text file. [default: utf-8]", "NAME"),
    "separator": Option("--separator", str, "A character, or tab or space. [default: found]", "C"),
    "decimal": Option(
        "--decimal",
        click.Choice(list(_DECIMALS)),
        "Decimal mark. [default: found]",
        "[point|comma]",
    ),
    "header": Option(
        "--header/--no-header", bool, "Whether the table starts with names. [default: found]"
    ),
    "skip_lines": Option("--skip-lines", Numbers(int), "Lines to ignore, counted from 1."),
    "sheet": Option(
        "--sheet", str, "The sheet of a workbook, or array of an .npz or .mat.", "NAME"
    ),
}

COLUMNS = {
    "columns": Option(
        "-c --columns", str, "Columns to cluster on. [default: the numeric ones]", "A,B,...", True
    ),
    "exclude": Option("-x --exclude", str, "Columns to leave out.", "A,B,...", True),
    "weight": Option("--weight", str, "How many times each row counts.", "COLUMN"),
    "truth": Option("--truth", str, "Known classes to score against.", "COLUMN"),
    "scale": Option(
        "--scale", click.Choice(["minmax", "standard"]), "Put the columns on one scale."
    ),
}

OUTPUT = {
    "output": Option(
        "-o --output", _PATH, ".csv, .tsv, .parquet or .xlsx. [default: standard output]", "FILE"
    ),
}

EXTRAS = {
    "report": Option("--report", _PATH, "Write an interactive HTML report.", "FILE"),
    "save_model": Option("--save-model", _PATH, "Save the model for `densepeak predict`.", "FILE"),
}

json_flag = click.option(
    "--json", is_flag=True, help="Print the summary as JSON on standard output."
)
quiet_flag = click.option("-q", "--quiet", is_flag=True, help="Show no summary and no progress.")


def read_options(flags: Mapping[str, Any]) -> ReadOptions:
    options = given(flags, READING)
    if "decimal" in options:
        options["decimal"] = _DECIMALS[options["decimal"]]
    if "separator" in options:
        options["separator"] = _SEPARATORS.get(options["separator"], options["separator"])
    return ReadOptions(**options)


def shows_progress(flags: Mapping[str, Any]) -> bool:
    return sys.stderr.isatty() and not flags["quiet"]


def check_targets(flags: Mapping[str, Any], sources: Collection[str]) -> None:
    """Refuse, before any work, to write where that would fail or destroy an input."""
    from densepeak.files.writing import check_format

    taken = {real_path(source): "an input" for source in sources}
    for name, path in given(flags, [*OUTPUT, *EXTRAS]).items():
        flag = (OUTPUT | EXTRAS)[name].flag
        if name == "output" and path == Path("-"):
            if flags["json"]:
                raise click.UsageError("-o - and --json would both write to standard output")
            continue
        if real_path(path) in taken:
            raise click.UsageError(f"{flag} {path} would overwrite {taken[real_path(path)]}")
        taken[real_path(path)] = f"the file of {flag}"
        check_writable(path)
        if name == "output":
            check_format(path)


def arguments(context: click.Context, without: Collection[str]) -> list[str]:
    """The running command as a list of words, leaving out the named parameters."""
    words = ["densepeak", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        source = context.get_parameter_source(name)
        if name in without or source is not click.core.ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if isinstance(parameter, click.Argument):
            words.append(f"./{value}" if value.startswith("-") and value != "-" else value)
        elif isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[-1])
        else:
            for each in value if parameter.multiple else [value]:
                text = ",".join(map(str, each)) if isinstance(each, list) else str(each)
                words += [parameter.opts[-1], text]
    return words


def targets(flags: Mapping[str, Any]) -> list[str]:
    """The files that the command writes."""
    return [str(path) for path in given(flags, [*OUTPUT, *EXTRAS]).values() if path != Path("-")]
