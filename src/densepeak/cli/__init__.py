"""The `densepeak` command. Heavy libraries are imported only once a command runs."""

import gc
import signal
import sys

import click

from densepeak import __version__
from densepeak.cli.cluster import cluster
from densepeak.cli.compare import compare
from densepeak.cli.errors import Commands
from densepeak.cli.predict import predict


@click.group(
    cls=Commands,
    commands=[cluster, compare, predict],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="densepeak")
def commands() -> None:
    """Find the clusters in a table of numbers.

    \b
    Start with:
      densepeak cluster data.csv -o clustered.csv --report report.html
    """


def main() -> None:
    # Leaving by an exception removes unfinished files, which the default action would not.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports and tables make millions of objects and next to no cycles worth searching for.
    gc.set_threshold(200_000)
    try:
        commands(prog_name="densepeak")
    finally:
        gc.freeze()
