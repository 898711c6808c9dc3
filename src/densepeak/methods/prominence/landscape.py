"""From the relief to the landscape of peaks, and from that to centres and labels."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.count import FEW_HEAPS
from densepeak.methods.peaks import PeakTree, best_centers, spread_labels
from densepeak.methods.prominence.basins import MASS, SIZE, Slopes
from densepeak.methods.prominence.evidence import COEFFICIENTS, Coefficients
from densepeak.methods.prominence.grain import sample_of, usual_weight
from densepeak.methods.prominence.heaps import heap_summits, histogram_summits
from densepeak.methods.prominence.merging import merge_basins
from densepeak.methods.prominence.noise import find_heaps, median_heights
from densepeak.methods.prominence.relief import Relief
from densepeak.methods.prominence.summits import Peaks, Sample, Summits, find_summits, strongest
from densepeak.runtime.arrays import Bools, Floats, Ints

DEPTH_SAMPLE = 2**15


class Skyline(NamedTuple):
    """All that the choice and the order of centres need."""

    peaks: Ints  # the point of each summit, in rising order
    summits: Summits


class Landscape(NamedTuple):
    """All that a cut needs."""

    links: Ints  # of each point: the higher one whose label it takes; -1 at a top
    smooth: Floats  # of each point: its height on the scale of depths
    noise: Bools  # of each point
    reach: Floats  # of each point: how far a new row may be from it, and still take its label
    peaks: Ints  # the point of each summit
    summits: Summits

    @property
    def skyline(self) -> Skyline:
        return Skyline(self.peaks, self.summits)


def find_landscape(relief: Relief, slopes: Slopes, c: Coefficients = COEFFICIENTS) -> Landscape:
    """Find the automatic centres and the noise. This uses up the borders."""
    peaks, summits = find_skyline(relief, sample_of(relief.marks.weights, DEPTH_SAMPLE), c)
    links = slopes.uphill.copy()
    links[peaks] = np.where(summits.into < 0, -1, peaks[summits.into])
    floor = summits.noise_height[np.searchsorted(peaks, relief.peaks)]
    noise = slopes.smooth < floor.take(relief.marks.basin)
    return Landscape(links, slopes.smooth, noise, slopes.reach, peaks, summits)


def find_skyline(
    relief: Relief, depth_sample: tuple[Ints, Floats], c: Coefficients = COEFFICIENTS
) -> Skyline:
    """The summits are the basins' peaks, or all the points of a table that is mostly copies."""
    (tree, weights, _, basin), cells = relief.marks, relief.grain.cells
    if cells is None and relief.gauge.n_points <= FEW_HEAPS and weights.min() > 1:
        return Skyline(np.arange(len(weights)), heap_summits(tree, weights))
    summits = _merged_summits(relief, depth_sample, c)
    if cells is not None:
        # Lists of distinct points are too long to see a mode that is a few cells wide.
        modes = histogram_summits(cells, weights, summits.noise_height[basin])
        if np.count_nonzero(modes.automatic) > np.count_nonzero(summits.automatic):
            return Skyline(np.arange(len(weights)), modes)
    return Skyline(relief.peaks, summits)


def _merged_summits(relief: Relief, depth_sample: tuple[Ints, Floats], c: Coefficients) -> Summits:
    grain, gauge, (tree, _, smooth, basin), peaks, basins, borders = relief
    (sample, copies), above = depth_sample, tree.parent[peaks]
    merges = merge_basins(basins, borders, gauge, c)
    return find_summits(
        # Chance varies the spacing of points alike in all dimensions, and so their heights more.
        merges._replace(rise=merges.rise * min(2 / gauge.dimension, 1)),
        Peaks(
            mass=basins[:, MASS],
            height=smooth[peaks],
            above=np.where(above < 0, -1, basin[above]),
            distance=tree.delta[peaks],
            cliff=(tree.density[above] - tree.density[peaks]) / gauge.dimension,
            heap=find_heaps(basins[:, SIZE], basins[:, MASS] / grain.usual),
        ),
        # A few heavy points must not pass for the clusters, and all others for their background.
        Sample(basin[sample], smooth[sample], np.minimum(copies, usual_weight(copies))),
        c,
    )


def counted_centers(skyline: Skyline, tree: PeakTree, total_mass: float, count: int) -> Ints:
    """`count` points. Once the peaks run out, the decision graph supplies the rest."""
    centers = skyline.peaks[strongest(skyline.summits, count, total_mass)]
    if len(centers) < count:
        others = best_centers(tree, count)
        centers = np.append(centers, others[~np.isin(others, centers)])[:count]
    return centers


def rank_by_prominence(skyline: Skyline, density: Floats, centers: Ints) -> Ints:
    """These points and the tops, by falling prominence, then density."""
    peaks, summits = skyline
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
