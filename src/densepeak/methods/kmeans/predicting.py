"""New rows beside fitted centres. `largest` is the greatest magnitude in the table."""

import math

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.workers import Workers
from densepeak.search.centers.direct import as_blocks, center_distances, own_errors
from densepeak.search.centers.nearest import nearest_centers
from densepeak.search.centers.sums import exact_sum, weight_scale
from densepeak.search.metric import Metric, safe_scale


def label_rows(table: Floats, largest: float, centers: Floats, workers: Workers) -> Ints:
    """The nearest centre of each row, ties to the lower number."""
    reach = float(np.abs(centers).max())
    if largest > (far := reach * 2.0**100):
        # Such a row is as far from one centre as from another, and must not set the scale.
        table, largest = table.clip(-far, far), far
    points, centers, scale = _in_range(table, largest, centers)
    return nearest_centers(points, centers, max(largest, reach) * scale, workers)


def distances_to(table: Floats, largest: float, centers: Floats, workers: Workers) -> Floats:
    """The distance from each row to each centre."""
    points, centers, scale = _in_range(table, largest, centers)
    found, grain = np.empty((len(points), len(centers))), 1 + 2**20 // centers.size
    workers.run(center_distances, len(points), points, as_blocks(centers), found, grain=grain)
    return found if scale == 1.0 else found / scale


def inertia_of(
    table: Floats, largest: float, weights: Floats | None, centers: Floats, workers: Workers
) -> float:
    """The weighted sum of the squared distances to the nearest centres."""
    labels = label_rows(table, largest, centers, workers)
    points, centers, scale = _in_range(table, largest, centers)
    errors, exponent = own_errors(points, centers, labels, workers), -2 * int(math.log2(scale))
    if weights is not None:
        factor = weight_scale(weights.max())
        errors *= weights * factor
        exponent -= int(math.log2(factor))
    with np.errstate(over="ignore"):
        return float(np.ldexp(float(exact_sum(errors)), exponent))


def _in_range(table: Floats, largest: float, centers: Floats) -> tuple[Floats, Floats, float]:
    """Rows and centres, both times a scale at which their squares are in range."""
    centers = np.array(centers, np.float64, order="C")
    metric = Metric(scale=safe_scale(max(largest, np.abs(centers).max())))
    return metric.embed(table), metric.embed(centers), metric.scale
