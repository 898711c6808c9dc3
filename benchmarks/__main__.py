"""Time densepeak beside its peers, in turn and in one run, and check that the answers agree."""

import importlib
import pkgutil
import re
import sys

import click

from benchmarks import areas
from benchmarks.harness import HEADER, give_blas_its_best_kernels, run_case

AREAS = [module.name for module in pkgutil.iter_modules(areas.__path__)]


@click.command(help=__doc__)
@click.argument("chosen", nargs=-1, type=click.Choice(AREAS))
@click.option("-k", "--match", default="", help="Run the rows whose name matches this pattern.")
@click.option("--repeats", default=5, show_default=True, help="Timed runs of each contender.")
@click.option("--large", is_flag=True, help="Also run the rows that take minutes or gigabytes.")
def main(chosen, match, repeats, large):
    give_blas_its_best_kernels()
    agreed = True
    for area in chosen or AREAS:
        click.echo(f"\n## {area}\n\n{HEADER}")
        for case in importlib.import_module(f"benchmarks.areas.{area}").cases():
            if re.search(match, case.name) and (large or not case.large):
                agreed &= run_case(case, repeats)
    sys.exit(0 if agreed else "some answers disagree")


main()
