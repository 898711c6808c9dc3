"""The nearest centre of rows that are seen only once."""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, lowest_bit, scratch, shifted
from densepeak.runtime.lanes import WIDTH, smallest
from densepeak.runtime.workers import Workers
from densepeak.search.centers.direct import as_blocks, to_row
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

_WIDE, _LITTLE_WORK = 10, 2**21  # Scores pay beyond these many columns and products.


def nearest_centers(points: Floats, centers: Floats, largest: float, workers: Workers) -> Ints:
    """Ties go to the lower number. No coordinate has a magnitude above `largest`."""
    (n, d), k = points.shape, len(centers)
    labels, grain = np.empty(n, np.int32), ROWS * (1 + 2**17 // centers.size)
    if d > _WIDE and n * centers.size > _LITTLE_WORK:
        middle, scale = scoring_frame(centers, largest)
        panels = lay_out(centers, np.arange(k), middle, scale)
        workers.run(_by_scores, n, points, centers, middle, scale, panels, labels, grain=grain)
    elif k > 512 and n * centers.size > _LITTLE_WORK:
        return build_index(centers, Metric(), workers).nearest(points).ids
    else:
        workers.run(_by_distances, n, points, as_blocks(centers), labels, grain=grain)
    return labels


@kernel
def _by_distances(start: int, stop: int, points: Floats, blocks: Floats, labels: Ints) -> None:
    n_blocks, d, _ = blocks.shape
    for i in range(start, stop):
        least, label = np.inf, 0
        for block in range(n_blocks):
            squares = to_row(shifted(blocks, block * d * WIDTH), shifted(points, i * d), d)
            nearest = smallest(squares)
            number = block * WIDTH + lowest_bit(squares == nearest)
            label = number if nearest < least else label
            least = min(least, nearest)
        flat(labels)[i] = label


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
