"""Time each call on awkward shapes of data, to show where its cost is out of line.

Cells are milliseconds: the best of up to five warm runs. A peer is timed if -m names it.
"""

import time
import warnings
from functools import partial

import click
import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

import densepeak
from benchmarks.areas.density_peaks import fast_hdbscan
from benchmarks.areas.high_dimension import faiss_flat
from benchmarks.areas.neighbors import K, pykdtree_query
from benchmarks.data import size
from benchmarks.harness import give_blas_its_best_kernels, print_table
from benchmarks.shapes import SHAPES

CLUSTERS = 20
METHODS = (
    *("kneighbors", "DensityPeaks", "DPC", "SDPC", "DPCKNN", "FKNNDPC"),
    *("KRDBSCAN", "RNNDBSCAN", "ISDBSCAN", "RECORD", "NDKMeans"),
)
PEERS = {
    "pykdtree": pykdtree_query,
    "faiss": faiss_flat,
    "fast_hdbscan": fast_hdbscan,
    "KMeans": KMeans(CLUSTERS, random_state=0).fit,
}


def milliseconds(call, X):
    seconds = []
    # A first run on a new shape may compile or load a kernel.
    while len(seconds) < 5 and sum(seconds) < (0.3 if len(seconds) > 1 else 3.0):
        began = time.perf_counter()
        call(X)
        seconds.append(time.perf_counter() - began)
    best = 1e3 * min(seconds)
    return f"{best:,.{(best < 10) + (best < 1)}f}"


def calls_of(name, jobs, everything):
    """Titles and functions of a table, to be called in this order."""
    if name in PEERS:
        return {name: PEERS[name]}
    if name == "kneighbors":
        return {name: partial(densepeak.kneighbors, n_neighbors=K, n_jobs=jobs)}
    model = getattr(densepeak, name)(CLUSTERS if name == "NDKMeans" else None, n_jobs=jobs)
    calls = {name: model.fit}
    if everything:
        calls[f"{name}, weighted"] = lambda X: model.fit(X, None, 1 + np.arange(len(X)) % 5)
        calls[f"{name}.predict"] = model.predict
        if hasattr(model, "recut"):
            calls[f"{name}.recut"] = lambda X: model.recut(5)
    return calls


def rows(tables, calls):
    for call in calls.values():
        call(tables[0][:20_000])
    times = [[milliseconds(call, X) for call in calls.values()] for X in tables]
    return zip(calls, *times, strict=True)


@click.command(help=__doc__)
@click.option("-n", "--rows", "counts", multiple=True, default=[200, 20_000], show_default=True)
@click.option("-d", "--columns", multiple=True, default=[1, 2, 8, 64], show_default=True)
@click.option("-m", "--method", "names", multiple=True, type=click.Choice([*METHODS, *PEERS]))
@click.option("--everything", is_flag=True, help="Also weights, predict and recut.")
@click.option("--one-thread", is_flag=True, help="For fast_hdbscan, set NUMBA_NUM_THREADS=1 too.")
def main(counts, columns, names, everything, one_thread):
    give_blas_its_best_kernels()
    warnings.simplefilter("ignore")
    header = ["Call", *(shape.__name__.replace("_", " ") for shape in SHAPES)]
    calls = [calls_of(name, 1 if one_thread else -1, everything) for name in names or METHODS]
    for name in set(names) & PEERS.keys():
        PEERS[name](SHAPES[0](200, 2))  # Only loaded libraries can be limited.
    with threadpool_limits(1 if one_thread else None):
        for n in counts:
            for d in columns:
                tables = [np.ascontiguousarray(shape(n, d), float) for shape in SHAPES]
                print_table(size(n, d), header, (row for c in calls for row in rows(tables, c)))


if __name__ == "__main__":
    main()
