"""From an index to the basins and their borders: all the stages that need the neighbour lists.

`survey`, `climb` and the tallies each look one edge away. An engine calls them on patches of the
graph, and exchanges their results in between.
"""

from typing import NamedTuple

from densepeak.methods.peaks import PeakTree, link_peaks
from densepeak.methods.prominence.basins import (
    Borders,
    Slopes,
    climb,
    find_basins,
    join_borders,
    tally_basins,
    tally_borders,
)
from densepeak.methods.prominence.grain import (
    Grain,
    capped,
    even_sample,
    has_steps,
    read_grain,
    unrounded,
    with_near_copies,
)
from densepeak.methods.prominence.terrain import Gauge, neighbor_count, survey, take_gauge
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.index import Index, Neighbors


class Marks(NamedTuple):
    """What the choice of centres reads of the points."""

    tree: PeakTree  # the decision graph, with heights for densities
    weights: Floats  # capped
    smooth: Floats
    basin: Ints


class Relief(NamedTuple):
    """What is kept of the neighbour lists."""

    grain: Grain
    gauge: Gauge
    marks: Marks  # of all points, or at least of the peaks, their parents and the depth sample
    peaks: Ints  # the mark of each basin's peak
    basins: Floats  # their table
    borders: Borders


def read_relief(index: Index, weights: Floats) -> tuple[Relief, Slopes]:
    n, metric, workers = len(index), index.metric, index.workers

    def search(k: int, queries: Floats) -> Floats:
        return index.k_nearest(k, queries).reduced[:, -1]

    def list_neighbors(grain: Grain) -> Neighbors:
        measured = index
        if grain.rounding:
            measured = build_index(unrounded(index.points, grain.rounding, metric), metric, workers)
        return measured.k_nearest(neighbor_count(n, index.usable_k()))

    sample = even_sample(n)
    points = index.points[sample] if has_steps(metric) else None
    grain = read_grain(points, weights[sample], n, metric, search)
    weights, neighbors = capped(weights, grain.usual), list_neighbors(grain)
    if coarser := with_near_copies(grain, points, neighbors.reduced[sample], n, metric, search):
        del neighbors
        grain, neighbors = coarser, list_neighbors(coarser)

    gauge = take_gauge(Neighbors(neighbors.ids[sample], neighbors.reduced[sample]), n, metric)
    terrain = survey(neighbors, None if weights.min() == weights.max() else weights, gauge, workers)
    slopes = climb(neighbors, terrain, gauge, metric, workers)
    peaks, basin = find_basins(slopes.uphill)
    basins = tally_basins(basin, len(peaks), terrain, slopes.roughness, weights)
    pieces = tally_borders(neighbors, basin, len(peaks), terrain, gauge, workers)
    tree = link_peaks(index, terrain.height, None if grain.rounding else neighbors)
    del neighbors
    marks = Marks(tree, weights, slopes.smooth, basin)
    return Relief(grain, gauge, marks, peaks, basins, join_borders(pieces)), slopes
