"""What each cluster costs, and what it would cost to lose it."""

from typing import NamedTuple

import numpy as np

from densepeak.methods.kmeans.source import LocalSource
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, scratch, shifted
from densepeak.runtime.lanes import WIDTH, broadcast, load, minimum, store, total, where
from densepeak.search.centers.direct import as_blocks, to_row
from densepeak.search.centers.sums import Frame
from densepeak.search.kdtree.geometry import address, to_point
from densepeak.search.shortlist import CHUNK, insert

_HEIRS = 8  # A lost cluster's points go to the nearest of this many centres around it.


class Members(NamedTuple):
    """The points of cluster j are `order[starts[j] : starts[j + 1]]`, rising."""

    order: Ints
    starts: Ints


class Survey(NamedTuple):
    """Sums are in scaled weights."""

    centers: Floats
    members: Members
    errors: Floats  # of each cluster: its share of the inertia
    utilities: Floats  # how much the inertia would rise without its centre
    neighbors: Ints  # the nearest other centre


def take_survey(source: LocalSource, frame: Frame, weights: Floats, centers: Floats) -> Survey:
    """The survey of some centres' clusters. `weights` are the scaled ones."""
    (n, d), k = source.points.shape, len(centers)
    members = _group(source.labels(frame, centers), k)
    found = Survey(centers, members, np.empty(k), np.empty(k), np.empty(k, np.int64))
    args = source.points, weights, as_blocks(centers), found
    source.workers.run(_survey_clusters, k, *args, grain=1 + 2**17 * k // (n * d))
    return found


@kernel
def _group(labels: Ints, k: int) -> Members:
    order, starts = np.empty(len(labels), np.int32), np.zeros(k + 2, np.int64)
    for label in labels:
        flat(starts)[label + 2] += 1
    for label in range(k):
        starts[label + 2] += starts[label + 1]
    for i, label in enumerate(labels):
        flat(order)[flat(starts)[label + 1]] = i
        flat(starts)[label + 1] += 1
    return Members(order, starts)


@kernel
def _survey_clusters(
    start: int, stop: int, points: Floats, weights: Floats, blocks: Floats, found: Survey
) -> None:
    (k, d), order = found.centers.shape, flat(found.members.order)
    gaps, numbers = scratch(16, np.float64), scratch(16, np.int32)
    spare, block = scratch(WIDTH, np.float64), np.zeros((d, WIDTH))
    for cluster in range(start, stop):
        for i in range(CHUNK + _HEIRS):
            gaps[i], numbers[i] = -1.0 if i < CHUNK else np.inf, cluster
        nearest, heirs = shifted(gaps, CHUNK), shifted(numbers, CHUNK)
        for first in range(0, k, WIDTH):
            center = shifted(found.centers, cluster * d)
            store(spare, 0, to_row(shifted(blocks, first * d), center, d))
            for lane in range(min(WIDTH, k - first)):
                if spare[lane] < nearest[_HEIRS - 1] and first + lane != cluster:
                    insert(nearest, heirs, _HEIRS, spare[lane], first + lane)

        errors, utilities, end = broadcast(0.0), broadcast(0.0), found.members.starts[cluster + 1]
        for first in range(found.members.starts[cluster], end, WIDTH):
            size = min(WIDTH, end - first)
            for lane in range(size):
                spare[lane] = flat(weights)[order[first + lane]]
                point = shifted(points, order[first + lane] * d)
                for axis in range(d):
                    flat(block)[axis * WIDTH + lane] = point[axis]
            own = to_point(flat(block), address(flat(blocks), d, cluster), d, None)
            second = broadcast(np.inf)
            for heir in range(min(_HEIRS, k - 1)):
                other = address(flat(blocks), d, heirs[heir])
                second = minimum(to_point(flat(block), other, d, None), second)
            lanes = (1 << size) - 1
            errors = errors + where(lanes, own * load(spare, 0), 0.0)
            utilities = utilities + where(lanes, (second - own) * load(spare, 0), 0.0)
        found.errors[cluster], found.utilities[cluster] = total(errors), total(utilities)
        found.neighbors[cluster] = heirs[0]
