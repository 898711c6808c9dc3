"""Densities from the k nearest rows: DPC-KNN (Du et al., 2016) and FKNN-DPC (Xie et al., 2016)."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from densepeak.methods.count import FEW_HEAPS
from densepeak.methods.lists import grain, in_blocks, usable_neighbors
from densepeak.methods.peaks import PeakTree, link_peaks
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.workers import Workers
from densepeak.search.index import Index, Neighbors
from densepeak.search.metric import Metric

# From rows of distances, in units, to one number for each row.
Density: TypeAlias = Callable[[Floats], Floats]


class NearestRows(NamedTuple):
    """The k nearest other rows of each point, which may be copies of one point or of itself."""

    ids: Ints  # -1 where a sparse graph has too few
    distances: Floats  # in units


def knn_neighbors(n_rows: float) -> int:
    """DPC-KNN's default k."""
    return _shrunk(math.floor(3 * math.log(n_rows)), n_rows)


def fuzzy_neighbors(n_rows: float) -> int:
    """FKNN-DPC's default k."""
    return _shrunk(7, n_rows)


def _shrunk(k: int, n_rows: float) -> int:
    """On tiny data, no more than a third of the rows."""
    return max(1, min(k, int(n_rows) // 3))


def weight_octaves(weights: Floats) -> Ints:
    """How many points have a weight from 2**i up to twice that, for each i."""
    return np.bincount(np.frexp(weights)[1] - 1, minlength=64)


def typical_copies(octaves: Ints) -> int:
    """How many copies count as one row under a default k: the median weight's power of two.

    Else, among heaps of more than k copies, every distance would be 0 and every density the same.
    """
    n = octaves.sum()
    return 1 if n <= FEW_HEAPS else 2 ** int(np.searchsorted(np.cumsum(octaves), n / 2))


def thinned(weights: Floats, typical: int) -> Floats:
    """The number of rows that each point counts as."""
    return weights if typical == 1 else np.maximum(weights // typical, 1)


def neighbor_peaks(
    index: Index, weights: Floats, k: int, unit: float | None, density_of: Density
) -> tuple[PeakTree, Neighbors, float]:
    """The decision graph, the rows that its densities come from, and the unit. k is capped."""
    k, metric, workers = usable_neighbors(k, index, weights.sum()), index.metric, index.workers
    rows = count_copies(index.k_nearest(min(k, len(index) - 1)), weights, k, workers)
    unit = float(unit or median_unit(metric.distance(rows.reduced[:, -1]), weights))
    density = measure_rows(rows, metric, unit, density_of, workers)
    return link_peaks(index, density, rows), rows, unit


def count_copies(found: Neighbors, weights: Floats, k: int, workers: Workers) -> Neighbors:
    """From the nearest points of each point to its k nearest rows."""
    if weights.max() == 1 and found.ids.shape[1] == k:
        return found
    n = len(weights)
    rows = Neighbors(np.empty((n, k), np.int32), np.empty((n, k)))
    workers.run(_repeat, n, found, weights, rows, grain=grain(n))
    return rows


@kernel
def _repeat(start: int, stop: int, found: Neighbors, weights: Floats, rows: Neighbors) -> None:
    depth, k = found.ids.shape[1], rows.ids.shape[1]
    for i in range(start, stop):
        point, reduced, left, entry = i, 0.0, flat(weights)[i] - 1, i * depth
        for slot in range(i * k, (i + 1) * k):
            if left == 0 and entry < (i + 1) * depth:
                point, reduced = flat(found.ids)[entry], flat(found.reduced)[entry]
                left, entry = flat(weights)[point] if point >= 0 else np.inf, entry + 1
            flat(rows.ids)[slot], flat(rows.reduced)[slot] = point, reduced
            left -= 1


def median_unit(farthest: Floats, weights: Floats) -> float:
    """The median over the rows of the positive k-th distances, or 1 if there is none."""
    usable = (farthest > 0) & (farthest < np.inf)
    if not usable.any():
        return 1.0
    farthest, weights = farthest[usable], weights[usable]
    if weights.max() == 1:
        return float(np.median(farthest, overwrite_input=True))
    order = np.argsort(farthest)
    ends = np.cumsum(weights[order])
    middle = np.searchsorted(ends, [(ends[-1] - 1) // 2, ends[-1] // 2], side="right")
    return float(farthest[order[middle]].mean())


def measure_rows(
    rows: Neighbors, metric: Metric, unit: float, density_of: Density, workers: Workers
) -> Floats:
    """The density of each point."""
    density = np.empty(len(rows.ids))

    def measure(block: slice) -> None:
        with np.errstate(over="ignore", under="ignore"):
            density[block] = density_of(metric.distance(rows.reduced[block]) / unit)

    in_blocks(measure, rows.ids.shape, workers)
    return density


def in_units(rows: Neighbors, metric: Metric, unit: float, workers: Workers) -> NearestRows:
    """Turn reduced distances into true ones in units, in place."""

    def convert(block: slice) -> None:
        with np.errstate(over="ignore", under="ignore"):
            np.divide(metric.distance(rows.reduced[block]), unit, out=rows.reduced[block])

    in_blocks(convert, rows.ids.shape, workers)
    return NearestRows(*rows)


def knn_density(distances: Floats) -> Floats:
    """DPC-KNN's rho: exp(-mean squared distance)."""
    return np.asarray(np.exp(-(distances**2).mean(axis=1)))


def fuzzy_density(distances: Floats) -> Floats:
    """FKNN-DPC's rho: the sum of exp(-distance)."""
    return np.asarray(np.exp(-distances).sum(axis=1))
