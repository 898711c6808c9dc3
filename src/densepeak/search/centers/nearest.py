"""The nearest centre of rows that are seen only once."""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, scratch, shifted
from densepeak.runtime.lanes import WIDTH, store
from densepeak.runtime.workers import Workers
from densepeak.search.centers.direct import fill_block, nearest_of_all, pass_cost
from densepeak.search.centers.panels import (
    Panels,
    Singles,
    convert_point,
    decide_exactly,
    lay_out,
    score_tile,
    scoring_frame,
)
from densepeak.search.centers.tiles import PANEL, ROWS
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric

# Scores and a tree pay beyond this many products.
_LITTLE_WORK = 2**21


def nearest_centers(points: Floats, centers: Floats, largest: float, workers: Workers) -> Ints:
    """Ties go to the lower number. No coordinate has a magnitude above `largest`."""
    (n, d), k = points.shape, len(centers)
    labels, much = np.empty(n, np.int32), n * centers.size > _LITTLE_WORK
    grain = WIDTH * (1 + 2**17 // pass_cost(k, d))
    if much and d > 10 and (d > 32 or k > 8):
        middle, scale = scoring_frame(centers, largest)
        panels = lay_out(centers, np.arange(k), middle, scale)
        workers.run(_by_scores, n, points, centers, middle, scale, panels, labels, grain=grain)
    elif much and k > 512:
        return build_index(centers, Metric(), workers).nearest(points).ids
    else:
        workers.run(_by_distances, n, points, centers, labels, grain=grain)
    return labels


@kernel
def _by_distances(start: int, stop: int, points: Floats, centers: Floats, labels: Ints) -> None:
    block, nearest = np.empty(points.shape[1] * WIDTH), scratch(WIDTH, np.float64)
    for first in range(start, stop, WIDTH):
        fill_block(points, first, flat(block))
        store(nearest, 0, nearest_of_all(flat(block), centers))
        for lane in range(min(WIDTH, stop - first)):
            flat(labels)[first + lane] = nearest[lane]


@kernel
def _by_scores(
    start: int,
    stop: int,
    points: Floats,
    centers: Floats,
    middle: Floats,
    scale: float,
    panels: Panels,
    labels: Ints,
) -> None:
    k, d = centers.shape
    singles = Singles(np.empty((ROWS, d + 1), np.float32), np.empty(ROWS))
    scores = np.empty((k + PANEL) * ROWS, np.float32)
    least, most = scratch(PANEL, np.float64), scratch(ROWS, np.float64)
    rows, nearest = scratch(ROWS, np.int64), scratch(ROWS, np.int64)
    for first in range(start, stop, ROWS):
        size = min(ROWS, stop - first)
        for row in range(size):
            rows[row] = row
            convert_point(shifted(points, (first + row) * d), middle, scale, singles, row)
        score_tile(singles, rows, size, panels, flat(scores), nearest, least, most)
        for row in range(size):
            if not most[row] < least[ROWS + row]:
                point = shifted(points, (first + row) * d)
                nearest[row] = decide_exactly(point, centers, flat(scores), row, most[row])
            flat(labels)[first + row] = nearest[row]
