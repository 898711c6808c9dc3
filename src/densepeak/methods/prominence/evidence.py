"""How strongly a border speaks for two clusters rather than one.

There are two ways to be apart. A valley is a border that lies lower, or is narrower, than the
groups on both sides. A seam is one across which points are not each other's neighbours: a thin gap,
or a step in density. Each score is linear in a few ratios that are free of units. The coefficients
were fitted; docs/benchmarks/quality.md says on what. A score above 0 makes a split a candidate.
The numbers taken off the ratios only centre them, so that a coefficient can be changed alone.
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

    valley: float = 8.0
    drop: float = 8.7  # the lower peak stands above the saddle
    dip: float = 11.3  # the lower group, on average, stands above the border
    neck: float = 4.4  # the border is shorter than the narrower group is wide
    length: float = 2.6  # a long shape has many places for a chance valley
    strip: float = 9.5  # density waxes and wanes along a strip that is one shape
    squat: float = 1.97  # the log of length over width from which a shape is a strip
    broad: float = 1000.0  # no strip has this many edges across; up to half, it counts in full
    few: float = 55.4  # a small group's heights are uncertain
    thin: float = 16.3  # along a line, one chance gap cuts all paths

    seam: float = 6.9
    sharp_drop: float = 3.1  # as `drop`, in the sharp heights
    sharp_dip: float = 6.4  # as `dip`
    sag: float = 0.5  # the most that a border's level counts below its saddle
    step: float = 6.7  # the groups differ in height
    gap: float = 1.1  # few of the edges across are to the closest neighbours
    one_way: float = 3.1  # few of them are mutual
    rough: float = 7.5  # random spacing leaves chance gaps, which even spacing does not
    seam_thin: float = 11.8  # as `thin`
    seam_few: float = 17.7  # as `few`
    many: float = 3.5  # a large table has many places for a chance seam

    lean: float = 0.38  # how much a score counts against a saddle's height in picking a partner
    par: float = 4.2  # the score at which a split is as likely right as wrong
    sure: float = 18.3  # a score beyond doubt
    crowd: float = 1.0  # each further doubtful split is that much more likely to be chance
    clearance: float = 1.41  # what a gap between the scores kept and those dropped is worth
    contrast: float = 0.1  # par follows the best score by this much, above and below `sure`
    support: float = 0.7  # what further splits count against there being a single cluster


COEFFICIENTS = Coefficients()
_EVEN = 0.29  # The roughness granted to a perfect lattice; random points add 0.35.
_SHORT_LISTS = 8.0  # A score, for each factor of e by which a graph's lists are too short.
_ROW_EDGES = 55.0  # In the plane, the edges across a border for each point along it.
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
    cut = full_cut(border[EDGES], gauge.k)
    narrow = min(max(2 - 2 * cut / c.broad, 0.0), 1.0)
    return float(
        c.valley
        + c.drop * (drop * local - 0.6)
        + c.dip * (dip * local - 0.25)
        + c.neck * (math.log(min(widths) / (cut + 10)) - 0.7)
        - c.length * (math.log(size / max(widths)) + 0.6)
        - c.strip * narrow * max(math.log(size * (_ROW_EDGES / max(widths)) ** 2) - c.squat, 0.0)
        - c.few * (1 / math.sqrt(min(a[SIZE], b[SIZE])) - 0.1)
        - c.thin * ((a[SPREAD] + b[SPREAD]) / size - 0.5)
    )


@inline
def _seam(a: Pointer, b: Pointer, border: Pointer, gauge: Gauge, c: Coefficients) -> float:
    size, smaller = a[SIZE] + b[SIZE], min(a[SIZE], b[SIZE])
    one, other = a[HEIGHT] / a[SIZE], b[HEIGHT] / b[SIZE]
    roughness = ((a[ROUGHNESS] + b[ROUGHNESS]) / size + _EVEN) / (0.35 + _EVEN)
    # Long edges from a background that one group took in make a solid border look low.
    level = max(border[LEVEL] / border[SAY], border[SADDLE] - c.sag)
    return float(
        c.seam
        + c.sharp_drop * (min(a[TOP], b[TOP]) - border[SADDLE] - 1)
        + c.sharp_dip * (min(one, other) - level)
        + c.step * (abs(one - other) * math.sqrt(smaller / (smaller + 30)) - 0.5)
        + c.gap * (math.log((0.044 * border[EDGES] + 1) / (border[CLOSEST] + 1)) - 0.5)
        + c.one_way * (math.log((border[EDGES] + 10) / (border[MUTUAL] + 1)) - 2.6)
        - c.rough * math.log(roughness)
        - c.seam_thin * ((a[SPREAD] + b[SPREAD]) / size - 0.5)
        - c.seam_few * (1 / math.sqrt(smaller) - 0.1)
        - c.many * (math.log(max(gauge.n_points, 100)) - 6.7)
    )
