"""How strongly a border speaks for two clusters rather than one.

There are two ways to be apart. A valley is a border that lies lower, or is narrower, than the
groups on both sides. A seam is one across which points are not each other's neighbours: a thin gap,
or a step in density. Each score is linear in a few ratios that are free of units. The coefficients
were fitted, and docs/density-peaks.md says on what. A score above 0 makes a split a candidate.
"""

import math
from typing import NamedTuple

from densepeak.methods.prominence.basins import (
    BROAD,
    BROAD_LEVEL,
    BROAD_SADDLE,
    BROAD_SPREAD,
    BROAD_TOP,
    CLOSEST,
    EDGES,
    HEIGHT,
    LEVEL,
    MUTUAL,
    ROUGHNESS,
    SADDLE,
    SAY,
    SIZE,
    SPREAD,
    TOP,
)
from densepeak.methods.prominence.terrain import NEIGHBORS, Gauge, wanted_neighbors
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import Pointer


class Coefficients(NamedTuple):
    """What each sign of a split is worth, and what each chance of being fooled costs."""

    valley: float = 8.03
    drop: float = 9.85  # the lower peak stands above the saddle
    dip: float = 11.65  # the lower group, on average, stands above the border
    neck: float = 3.98  # the border is shorter than the narrower group is wide
    length: float = 2.97  # a long shape has many places for a chance valley
    few: float = 51.14  # a small group's heights are uncertain
    thin: float = 16.18  # along a line, one chance gap cuts all paths

    seam: float = 6.69
    sharp_drop: float = 2.86  # as `drop`, in the sharp heights
    sharp_dip: float = 6.84  # as `dip`
    step: float = 7.91  # the groups differ in height
    gap: float = 1.47  # few of the edges across are to the closest neighbours
    one_way: float = 3.41  # few of them are mutual
    rough: float = 7.15  # random spacing leaves chance gaps, which even spacing does not
    seam_thin: float = 9.94  # as `thin`
    seam_few: float = 21.55  # as `few`
    many: float = 4.09  # a large table has many places for a chance seam

    lean: float = 0.27  # how much a score counts against a saddle's height in picking a partner
    par: float = 4.43  # the score at which a split is as likely right as wrong
    sure: float = 18.0  # a score beyond doubt
    clearance: float = 1.45  # what a gap between the scores kept and those dropped is worth


COEFFICIENTS = Coefficients()
_EVEN = 0.29  # The roughness granted to a perfect lattice; random points add 0.35.
_SHORT_LISTS = 8.0
_TYPICAL_CUT = 300.0  # The edges through the middle of a basin.


@inline
def full_cut(edges: float, k: int) -> float:
    """The edges that would cross a border in the plane if the lists had their full length."""
    return edges if k == NEIGHBORS else edges * (NEIGHBORS / k) * math.sqrt(NEIGHBORS / k)


@inline
def width(cubes: float, squares: float) -> float:
    """A group's cross-section in edges: a soft maximum of the borders that were merged into it."""
    return (cubes + 1e4 * _TYPICAL_CUT) / (squares + 1e4)


@inline
def split_score(
    a: Pointer,
    b: Pointer,
    border: Pointer,
    widths: tuple[float, float],
    gauge: Gauge,
    c: Coefficients,
) -> float:
    """For two rows of the table of basins, and the border between them."""
    score = max(_valley(a, b, border, widths, gauge, c), _seam(a, b, border, gauge, c))
    # A graph that lists fewer neighbours than were wanted has more chance breaks.
    wanted = wanted_neighbors(gauge.n_points)
    return score - _SHORT_LISTS * math.log(wanted / gauge.k) if gauge.k < wanted else score


@inline
def _valley(
    a: Pointer,
    b: Pointer,
    border: Pointer,
    widths: tuple[float, float],
    gauge: Gauge,
    c: Coefficients,
) -> float:
    size = a[SIZE] + b[SIZE]
    # Heights assume one dimension everywhere; these groups may have another.
    local = 1 / (((a[BROAD_SPREAD] + b[BROAD_SPREAD]) / size + 0.01) * gauge.dimension)
    local *= math.sqrt(gauge.k / NEIGHBORS)
    drop = min(a[BROAD_TOP], b[BROAD_TOP]) - border[BROAD_SADDLE]
    dip = min(a[BROAD] / a[SIZE], b[BROAD] / b[SIZE]) - border[BROAD_LEVEL] / border[SAY]
    return float(
        c.valley
        + c.drop * (drop * local - 0.6)
        + c.dip * (dip * local - 0.25)
        + c.neck * (math.log(min(widths) / (full_cut(border[EDGES], gauge.k) + 10)) - 0.7)
        - c.length * (math.log(size / max(widths)) + 0.6)
        - c.few * (1 / math.sqrt(min(a[SIZE], b[SIZE])) - 0.1)
        - c.thin * ((a[SPREAD] + b[SPREAD]) / size - 0.5)
    )


@inline
def _seam(a: Pointer, b: Pointer, border: Pointer, gauge: Gauge, c: Coefficients) -> float:
    size, smaller = a[SIZE] + b[SIZE], min(a[SIZE], b[SIZE])
    one, other = a[HEIGHT] / a[SIZE], b[HEIGHT] / b[SIZE]
    roughness = ((a[ROUGHNESS] + b[ROUGHNESS]) / size + _EVEN) / (0.35 + _EVEN)
    return float(
        c.seam
        + c.sharp_drop * (min(a[TOP], b[TOP]) - border[SADDLE] - 1)
        + c.sharp_dip * (min(one, other) - border[LEVEL] / border[SAY])
        + c.step * (abs(one - other) * math.sqrt(smaller / (smaller + 30)) - 0.5)
        + c.gap * (math.log((0.044 * border[EDGES] + 1) / (border[CLOSEST] + 1)) - 0.5)
        + c.one_way * (math.log((border[EDGES] + 10) / (border[MUTUAL] + 1)) - 2.6)
        - c.rough * math.log(roughness)
        - c.seam_thin * ((a[SPREAD] + b[SPREAD]) / size - 0.5)
        - c.seam_few * (1 / math.sqrt(smaller) - 0.1)
        - c.many * (math.log(max(gauge.n_points, 100)) - 6.7)
    )
