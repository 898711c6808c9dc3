"""Time each call on awkward shapes of data, to show where its cost is out of line.

Cells are milliseconds: the best of up to three warm runs.
"""

import time
import warnings

import click
import numpy as np

import densepeak
from benchmarks.data import size
from benchmarks.harness import print_table
from benchmarks.shapes import SHAPES

METHODS = {
    "DensityPeaks": {},
    "DPC": {},
    "SDPC": {},
    "DPCKNN": {},
    "FKNNDPC": {},
    "KRDBSCAN": {},
    "RNNDBSCAN": {},
    "ISDBSCAN": {},
    "RECORD": {},
    "NDKMeans": {"n_clusters": 20},
}


def milliseconds(call, *args):
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 0.3:
        began = time.perf_counter()
        call(*args)
        seconds.append(time.perf_counter() - began)
    return f"{1e3 * min(seconds):,.{int(min(seconds) < 0.01)}f}"


def rows(tables, names, everything):
    densepeak.kneighbors(tables[0], 16)
    yield "kneighbors", *(milliseconds(densepeak.kneighbors, X, 16) for X in tables)
    for name in names:
        model = getattr(densepeak, name)(**METHODS[name]).fit(tables[0])
        times = {}
        for X in tables:
            calls = {"fit": (model.fit, X)}
            if everything:
                weights = 1 + np.arange(len(X)) % 5
                calls |= {
                    "fit, weighted": (model.fit, X, None, weights),
                    "predict": (model.predict, X),
                }
                calls |= {"recut": (model.recut, 5)} if hasattr(model, "recut") else {}
            for title, call in calls.items():
                times.setdefault(title, []).append(milliseconds(*call))
        yield from ((f"{name}.{title}", *cells) for title, cells in times.items())


@click.command(help=__doc__)
@click.option("-n", "--rows", "counts", multiple=True, default=[200, 20_000], show_default=True)
@click.option("-d", "--columns", multiple=True, default=[1, 2, 8, 64], show_default=True)
@click.option("-m", "--method", "names", multiple=True, type=click.Choice(list(METHODS)))
@click.option("--everything", is_flag=True, help="Also weights, predict and recut.")
def main(counts, columns, names, everything):
    warnings.simplefilter("ignore")
    header = ["Call", *(shape.__name__.replace("_", " ") for shape in SHAPES)]
    for n in counts:
        for d in columns:
            tables = [np.ascontiguousarray(shape(n, d), float) for shape in SHAPES]
            print_table(size(n, d), header, rows(tables, names or METHODS, everything))


if __name__ == "__main__":
    main()
