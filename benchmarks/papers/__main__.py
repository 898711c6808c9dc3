"""Repeat the four papers' experiments, and print what is measured beside what was published.

The public sets are read from the folder DENSEPEAK_DATA.
"""

import importlib

import click

from benchmarks.harness import Unavailable

PAPERS = ("sdpc", "krdbscan", "ndk", "dpz")


@click.command(help=__doc__)
@click.argument("chosen", nargs=-1, type=click.Choice(PAPERS))
def main(chosen):
    try:
        for paper in chosen or PAPERS:
            importlib.import_module(f"benchmarks.papers.{paper}").report()
    except Unavailable as reason:
        raise click.ClickException(str(reason)) from None


main()
