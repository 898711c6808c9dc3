"""What a distributed fit copies, beside two published schemes, and what memory it takes."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import click
import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import gmean

from benchmarks.areas import distributed as area
from benchmarks.data import blobs, cloud, size
from benchmarks.harness import print_table, status
from benchmarks.shapes import SHAPES, uniform
from densepeak import DPC, distributed
from densepeak.distributed.engines import batches
from densepeak.distributed.engines.base import Work
from densepeak.distributed.engines.connect import dask_client
from densepeak.runtime.workers import Workers
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric

GROUPS, ROWS, NEIGHBORS = 64, 200_000, 100


@click.group(help=__doc__)
def main():
    pass


def z_interval_copies(X, cutoff):
    """DP-z as published: to every group that meets [z(p - cutoff), z(p + cutoff)]."""
    bits, low, span = 64 // X.shape[1], X.min(axis=0), np.ptp(X, axis=0)

    def z(rows):
        steps = (np.clip((rows - low) / span, 0, 1) * (2**bits - 1)).astype(np.uint64)
        values = np.zeros(len(rows), np.uint64)
        for bit in reversed(range(bits)):
            for column in steps.T:
                values = values << 1 | column >> bit & 1
        return values

    cuts = np.sort(z(X))[np.arange(1, GROUPS) * len(X) // GROUPS]
    first, last = (np.searchsorted(cuts, z(X + side * cutoff), "right") for side in (-1, 1))
    return (last - first).mean()


def eddpc_delta_copies(X, density):
    """EDDPC: a cell gets each denser point that its members' local deltas could reach.

    A cell's own densest point has no local delta. What that point would need is not counted.
    """
    pivots = X[np.random.default_rng(0).choice(len(X), GROUPS, replace=False)]
    to_pivots, apart = cdist(X, pivots), cdist(pivots, pivots)
    home, to_home, copies = to_pivots.argmin(axis=1), to_pivots.min(axis=1), 0
    for cell in range(GROUPS):
        own, others = home == cell, home != cell
        reduced = build_index(X[own], Metric(), Workers()).nearest_denser(density[own]).reduced
        delta = np.sqrt(np.where(np.isfinite(reduced), reduced, 0))
        away = to_pivots[others, cell]
        to_bisector = (away**2 - to_home[others] ** 2) / (2 * apart[cell, home[others]])
        near = (away <= (to_home[own] + delta).max()) & (to_bisector <= delta.max())
        copies += np.count_nonzero(near & (density[others] >= density[own].min()))
    return copies / len(X)


def copies_row(X):
    model = DPC(20, kernel="cutoff", cutoff_percent=100 * NEIGHBORS / ROWS).fit(X)
    fixed = DPC(20, kernel="cutoff", cutoff=model.cutoff_)
    both = [distributed.fit(fixed, [X], None, GROUPS, p).stats for p in ("z-order", "voronoi")]
    return [
        *(stats.copies_per_point["density"] for stats in both),
        z_interval_copies(X, model.cutoff_),
        *(stats.copies_per_point["delta"] for stats in both),
        eddpc_delta_copies(X, model.density_),
        *(stats.largest_partition * GROUPS / ROWS for stats in both),
    ]


@main.command()
def copies():
    """Copies per point, not counting the point itself."""

    def show(name, row):
        click.echo(f"| {name} | " + " | ".join(f"{value:.2f}" for value in row) + " |")
        return row

    click.echo(
        "| Data | Density: z-order | voronoi | z-interval | Delta: z-order | voronoi | EDDPC "
        "| Largest group / mean: z-order | voronoi |\n|---" + "|--:" * 8 + "|"
    )
    means = []
    for kind in (uniform, cloud, blobs):
        rows = [show(f"{kind.__name__}, d = {d}", copies_row(kind(ROWS, d))) for d in (2, 3, 8, 16)]
        means.append(show(f"{kind.__name__}, geometric mean", gmean(rows)))
    show("all, geometric mean", gmean(means))


def shape_cells(X, groups):
    """The steps of `DPC()`, its copies per point, and the most megabytes that a task receives."""
    steps, received, call = [], [0], Work.__call__

    def watched(work, number, inputs):
        if not steps or steps[-1] is not work:
            steps.append(work)
        received.append(sum(batches.size(batch) for channel in inputs for batch in channel))
        return call(work, number, inputs)

    with mock.patch.object(Work, "__call__", watched):
        result = distributed.fit(DPC(), np.array_split(X, groups), partitions=groups)
    if not np.array_equal(result.labelled["cluster"], DPC().fit_predict(X)):
        raise click.ClickException("the labels differ from those of one machine")
    copies = sum(result.stats.copies_per_point.values())
    return len(steps), f"{copies:.1f}", f"{max(received) / 1e6:.1f}"


@main.command()
@click.option("--size", "sizes", type=(int, int), multiple=True, help="Rows and columns.")
@click.option("--groups", default=16, show_default=True)
def shapes(sizes, groups):
    """What awkward shapes cost, whatever the engine."""
    sizes = sizes or [(2_000_000, 1), (50_000, 8), (20_000, 64)]
    header = [name for n, d in sizes for name in (f"{size(n, d)}: steps", "copies", "MB")]
    rows = (
        [shape.__name__, *(cell for n, d in sizes for cell in shape_cells(shape(n, d), groups))]
        for shape in SHAPES
    )
    print_table("Shapes", ["Shape", *header], rows)


def _driver_memory(engine, folder, n):
    data = (area.on_dask if engine == "dask" else area.on_spark)(folder)
    with distributed.fit(area.counting_peaks(n), data) as result:
        area.label_sum(result.labelled)
    area.close()
    return status("VmHWM") // 10**6, result.stats


@main.command()
@click.argument("engine", type=click.Choice(["dask", "spark"]))
def driver(engine):
    """The peak memory of the Python driver, each fit in a new process."""
    for n in (2 * 10**6, 20 * 10**6):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            peak, stats = process.submit(_driver_memory, engine, area.parquet_blobs(n), n).result()
        click.echo(f"{n:,} rows: {peak} MB; {stats}")


@main.command()
@click.option("--rows", default=60_000_000, show_default=True)
@click.option("--limit", default=700, show_default=True, help="Of each of two workers, in MB.")
@click.option("--partitions", default=120, show_default=True)
def spill(rows, limit, partitions):
    """A fit on Dask of more data than the workers may hold."""
    import dask.dataframe as dd

    folder = area.parquet_blobs(rows)
    with dask_client(workers=2, memory_limit=f"{limit}MB") as client:
        workers = set(client.nthreads())
        began, data = time.perf_counter(), dd.read_parquet(folder)
        with distributed.fit(area.counting_peaks(rows), data, partitions=partitions) as result:
            total = area.label_sum(result.labelled)
        seconds, lost = time.perf_counter() - began, workers - set(client.nthreads())
    click.echo(f"{rows * 24 // 10**6:,} MB of coordinates in {2 * limit:,} MB: {seconds:.0f} s")
    click.echo(f"{len(lost)} workers were restarted; the labels add up to {total}; {result.stats}")


if __name__ == "__main__":
    main()
