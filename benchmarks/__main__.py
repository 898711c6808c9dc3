"""Time densepeak beside its peers, in turn and in one run, and check that the answers agree."""

import importlib
import os
import pkgutil
import re
import sys
from pathlib import Path

import click

from benchmarks import areas

AREAS = [module.name for module in pkgutil.iter_modules(areas.__path__)]


@click.command(help=__doc__)
@click.argument("chosen", nargs=-1, type=click.Choice(AREAS))
@click.option("-k", "--match", default="", help="Run the rows whose name matches this pattern.")
@click.option("--repeats", default=5, show_default=True, help="Timed runs of each contender.")
@click.option("--large", is_flag=True, help="Also run the rows that take minutes or gigabytes.")
def main(chosen, match, repeats, large):
    give_blas_its_best_kernels()
    from benchmarks.harness import HEADER, run_case

    agreed = True
    for area in chosen or AREAS:
        click.echo(f"\n## {area}\n\n{HEADER}")
        for case in importlib.import_module(f"benchmarks.areas.{area}").cases():
            if re.search(match, case.name) and (large or not case.large):
                agreed &= run_case(case, repeats)
    sys.exit(0 if agreed else "some answers disagree")


def give_blas_its_best_kernels():
    """The OpenBLAS that faiss bundles does not recognise recent CPUs. It reads this on import.

    A value in the environment is replaced: "Haswell" there makes faiss up to 1.8 times as slow.
    """
    cpu = Path("/proc/cpuinfo")
    if cpu.exists() and "avx512vl" in cpu.read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"


main()
