"""Grid screening (Xu, Ding, Sun and Liao, 2018): which points SDPC keeps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from densepeak.methods.cutoff import PairSource
from densepeak.methods.grid import occupied_cells
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.lookup import look_up
from densepeak.runtime.workers import Workers
from densepeak.search.extremes import column_range


class Sieve(NamedTuple):
    """Screened points, on one machine or on many."""

    retained: Callable[[], PairSource]
    restore: Callable[[float], None]  # Retain those farther than this from every retained one.


def cell_side(spans: Floats, n_rows: float, scale: float) -> float:
    """scale * (product of the spans / n) ** (1 / d), leaving out constant columns."""
    spans = spans[spans > 0]
    if not len(spans):
        return 1.0
    # In units of a power of two, so that data scaled by one falls into the same cells.
    exponent = math.frexp(spans.max())[1]
    logarithms = np.log(np.maximum(np.ldexp(spans, -exponent), math.ulp(0.0)))
    mean = (logarithms.sum() - math.log(n_rows)) / len(spans)
    return math.ldexp(min(scale * math.exp(mean), 1.0), exponent)  # 1 holds the whole box.


def least_kept(weights: Floats, n_cells: Ints, ratio: float) -> float:
    """The weight from which a cell is kept, given how many cells have each of some rising ones."""
    kept = max(math.floor((1 - ratio) * int(n_cells.sum()) + 0.5), 1)
    return float(weights[::-1][np.searchsorted(np.cumsum(n_cells[::-1]), kept)])


def screen(points: Floats, weights: Floats, ratio: float, scale: float, workers: Workers) -> Bools:
    """The points in the fullest 1 - ratio of the occupied cells, or in one tied with the last."""
    box = column_range(points)
    side = cell_side(box[1] - box[0], weights.sum(), scale)
    grid = occupied_cells(points, weights, workers, box, side)
    least = least_kept(*np.unique(grid.weights, return_counts=True), ratio)
    return look_up(grid.weights >= least, grid.cell_of, False)


def restore_screened(
    sieve: Sieve,
    cutoff: float | Callable[[PairSource], float],
    restore_cutoffs: float,
    n_clusters: int | None,
) -> float:
    """Settle which points are retained. Returns the cutoff, which is given or chosen from them.

    Screening is undone if it leaves no distance to choose from, or fewer points than clusters.
    """
    if callable(cutoff):
        if sieve.retained().n_points == 1:
            sieve.restore(-math.inf)
        cutoff = cutoff(sieve.retained())
    sieve.restore(float(restore_cutoffs) * float(cutoff))
    if sieve.retained().n_points < (n_clusters or 0):
        sieve.restore(-math.inf)
    return float(cutoff)


@kernel
def label_screened(kept: Bools, retained: Ints, hosts: Ints) -> Ints:
    """The labels of all the points, from those of the retained and the host of each other one."""
    labels, n_kept = np.empty(len(kept), np.int32), 0
    for point, is_kept in enumerate(kept):
        flat(labels)[point] = flat(retained)[n_kept if is_kept else flat(hosts)[point - n_kept]]
        n_kept += is_kept
    return labels
