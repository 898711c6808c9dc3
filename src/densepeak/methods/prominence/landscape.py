"""From an index to the landscape of peaks, and from that to centres and labels."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.count import FEW_HEAPS
from densepeak.methods.cutoff import spread_sample
from densepeak.methods.peaks import PeakTree, best_centers, link_peaks, spread_labels
from densepeak.methods.prominence.basins import (
    MASS,
    Borders,
    climb,
    find_basins,
    join_borders,
    tally_basins,
    tally_borders,
)
from densepeak.methods.prominence.evidence import COEFFICIENTS, Coefficients
from densepeak.methods.prominence.merging import merge_basins
from densepeak.methods.prominence.noise import median_heights, plane_rise, smooth_heights
from densepeak.methods.prominence.summits import Peaks, Sample, Summits, find_summits, strongest
from densepeak.methods.prominence.terrain import Gauge, neighbor_count, survey, take_gauge
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.search.index import Index, Neighbors
from densepeak.search.metric import EMBEDDED

GAUGE_SAMPLE = 2**11
DEPTH_SAMPLE = 2**15
_USUAL = 0.9  # The share of points whose copies count in full towards a cluster's level.
REACH = 2.0  # A new row takes a point's label within this many times its middle neighbour.


class Relief(NamedTuple):
    """What is kept of the neighbour lists."""

    gauge: Gauge
    tree: PeakTree  # the decision graph, with heights for densities
    smooth: Floats  # of each point: its height on the scale of depths
    reach: Floats  # of each point
    uphill: Ints  # of each point
    basin: Ints  # of each point
    peaks: Ints  # of each basin
    basins: Floats  # their table
    borders: Borders


class Landscape(NamedTuple):
    """All that a cut needs."""

    links: Ints  # of each point: the higher one whose label it takes; -1 at a top
    smooth: Floats  # of each point: its height on the scale of depths
    noise: Bools  # of each point
    reach: Floats  # of each point: how far a new row may be from it, and still take its label
    peaks: Ints  # the point of each summit
    summits: Summits


def sample_of(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """All the points with their weights, or a sample if there are more than `size`."""
    if len(weights) > size:
        return spread_sample(weights, size)
    return np.arange(len(weights)), weights


def tempered(copies: Floats) -> Floats:
    """A few heavy points must not pass for the clusters, and all others for their background."""
    place = int(_USUAL * len(copies))
    return np.minimum(copies, float(np.partition(copies, place)[place]))


def read_relief(index: Index, weights: Floats) -> Relief:
    """Run the stages that need the neighbour lists."""
    n, workers = len(index), index.workers
    neighbors = index.k_nearest(neighbor_count(n, index.usable_k()))
    sample = sample_of(np.ones(n), GAUGE_SAMPLE)[0]
    lists = Neighbors(neighbors.ids[sample], neighbors.reduced[sample])
    gauge = take_gauge(lists, n, squared=index.metric.name in EMBEDDED)
    terrain = survey(neighbors, None if weights.min() == weights.max() else weights, gauge, workers)
    uphill, roughness = climb(neighbors, terrain, gauge, workers)
    peaks, basin = find_basins(uphill)
    basins = tally_basins(basin, len(peaks), terrain, roughness, weights)
    pieces = tally_borders(neighbors, basin, len(peaks), terrain, gauge, workers)
    tree = link_peaks(index, terrain.height, neighbors)
    del neighbors
    smooth = smooth_heights(terrain, gauge)
    reach = REACH * index.metric.distance(terrain.half_limit)
    return Relief(gauge, tree, smooth, reach, uphill, basin, peaks, basins, join_borders(pieces))


def find_landscape(
    relief: Relief,
    weights: Floats,
    c: Coefficients = COEFFICIENTS,
    depth_sample: tuple[Ints, Floats] | None = None,
) -> Landscape:
    """Merge the basins, and find the automatic centres and the noise. This uses up the borders.

    Given its `depth_sample`, a relief needs no other points than the peaks and their parents.
    """
    tree, smooth, basin, peaks = relief.tree, relief.smooth, relief.basin, relief.peaks
    if not depth_sample and len(weights) <= FEW_HEAPS and weights.min() > 1:
        summits = heap_summits(tree, weights)
        every = np.arange(len(weights))
        return Landscape(tree.parent, smooth, every < 0, relief.reach, every, summits)

    above = tree.parent[peaks]
    cliff = (tree.density[above] - tree.density[peaks]) / relief.gauge.dimension
    sample, copies = depth_sample or sample_of(weights, DEPTH_SAMPLE)
    merges = merge_basins(relief.basins, relief.borders, relief.gauge, c)
    summits = find_summits(
        merges._replace(rise=plane_rise(merges.rise, relief.gauge)),
        Peaks(
            relief.basins[:, MASS],
            smooth[peaks],
            np.where(above < 0, -1, basin[above]),
            tree.delta[peaks],
            cliff,
        ),
        Sample(basin[sample], smooth[sample], tempered(copies)),
        c,
    )
    links = relief.uphill.copy()
    links[peaks] = np.where(summits.into < 0, -1, peaks[summits.into])
    noise = smooth < summits.noise_height.take(basin)
    return Landscape(links, smooth, noise, relief.reach, peaks, summits)


def heap_summits(tree: PeakTree, weights: Floats) -> Summits:
    """A few points that all have copies show no density: each is a cluster."""
    turn = np.argsort(np.argsort(tree.delta, kind="stable"))
    endless = np.full(len(weights), np.inf)
    return Summits(tree.parent, endless, turn, weights, endless > 0, -endless)


def counted_centers(landscape: Landscape, tree: PeakTree, weights: Floats, count: int) -> Ints:
    """`count` points. Once the peaks run out, the decision graph supplies the rest."""
    centers = landscape.peaks[strongest(landscape.summits, count, weights.sum())]
    if len(centers) < count:
        others = best_centers(tree, count)
        centers = np.append(centers, others[~np.isin(others, centers)])[:count]
    return centers


def rank_by_prominence(landscape: Landscape, density: Floats, centers: Ints) -> Ints:
    """These points and the tops, by falling prominence, then density."""
    peaks, summits = landscape.peaks, landscape.summits
    centers = np.union1d(centers, peaks[summits.into < 0])
    place = np.minimum(np.searchsorted(peaks, centers), len(peaks) - 1)
    prominence = np.where(peaks[place] == centers, summits.prominence[place], 0.0)
    return centers[np.lexsort((-density[centers], -prominence))]


def drop_noise(labels: Ints, noise: Bools, noisy_centers: Bools) -> Ints:
    """Label the noise -1, in place. A centre that was picked out of it keeps all its points."""
    stray = np.flatnonzero(noise)
    labels[stray[~noisy_centers[labels[stray]]]] = -1
    return labels


def assign(landscape: Landscape, centers: Ints, with_noise: bool) -> Ints:
    """The points' labels."""
    labels = spread_labels(landscape.links, centers)
    return drop_noise(labels, landscape.noise, landscape.noise[centers]) if with_noise else labels


def firmness(smooth: Floats, labels: Ints, centers: Ints, weights: Floats) -> Floats:
    """Each point's density as a share of its cluster's median, at most 1; 0 for noise."""
    sample, copies = sample_of(weights, DEPTH_SAMPLE)
    inside = labels[sample] >= 0
    sample, copies = sample[inside], copies[inside]
    level = median_heights(smooth[sample], labels[sample], copies, smooth[centers])
    below: Floats = smooth - np.append(level, np.inf).take(labels)
    np.exp(np.minimum(below, 0, out=below), out=below)
    return below
