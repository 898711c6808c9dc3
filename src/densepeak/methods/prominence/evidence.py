"""How strongly a border speaks for two clusters rather than one.

There are two ways to be apart. A valley is a border that lies lower, or is narrower, than the
groups on both sides. A seam is one across which points are not each other's neighbours: a thin gap,
or a step in density. Each score adds up a few ratios that are free of units. The coefficients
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

    valley: float = 5.27
    drop: float = 8.17  # the lower peak stands above the saddle
    dip: float = 6.14  # the lower group, on average, stands above the border
    neck: float = 4.98  # the border is shorter than the narrower group is wide
    firm: float = 0.21  # those three count by this power of that width, and a neck by twice it
    thin: float = 2.26  # how fast they fade towards a line, which one chance gap cuts
    wide: float = 4.84  # chance seldom lays a valley across a wide group
    lopsided: float = 4.54  # the peaks differ in height
    strip: float = 8.68  # density waxes and wanes along a strip that is one shape
    squat: float = 1.91  # the log of length over width from which a shape is a strip
    few: float = 54.11  # a small group's heights are uncertain

    seam: float = 7.61
    sharp_drop: float = 4.02  # as `drop`, in the sharp heights
    sharp_dip: float = 7.2  # as `dip`
    step: float = 6.45  # the groups differ in height
    gap: float = 1.24  # few of the edges across are to the closest neighbours
    one_way: float = 3.37  # few of them are mutual
    rough: float = 8.25  # random spacing leaves chance gaps, which even spacing does not
    seam_thin: float = 15.21  # along a line, chance leaves gaps
    seam_few: float = 12.86  # as `few`

    many: float = 2.93  # a large table has many places for a chance split
    lean: float = 0.34  # how much a score counts against a saddle's height in picking a partner
    par: float = 4.58  # the score at which a split is as likely right as wrong
    sure: float = 18.3  # a score beyond doubt
    crowd: float = 0.84  # doubtful splits are the likelier, the more of them there are
    clearance: float = 2.49  # what a gap between the scores kept and those dropped is worth
    contrast: float = 0.24  # par follows the best score by this much, above and below `sure`
    support: float = 0.31  # what further splits count against there being a single cluster


COEFFICIENTS = Coefficients()
_EVEN = 0.29  # The roughness granted to a perfect lattice; random points add 0.35.
_SHORT_LISTS = 8.0  # A score, for each factor of e by which a graph's lists are too short.
_ROW_EDGES = 55.0  # In the plane, the edges across a border for each point along it.
_TYPICAL_CUT = 300.0  # The edges through the middle of a basin.
_WIDEST = 5000.0  # Edges. A wider group is no more certain.
_NO_STRIP = 1000.0  # No strip has this many edges across; up to half, it counts in full.
_SAG = 0.5  # The most that a border's level counts below its saddle.


def for_table(c: Coefficients, gauge: Gauge) -> Coefficients:
    """With all scores lowered for a large table, and for a graph whose lists are too short."""
    chance = c.many * (math.log(max(gauge.n_points, 100)) - 6.7)
    if 0 < gauge.k < (wanted := wanted_neighbors(gauge.n_points)):
        chance += _SHORT_LISTS * math.log(wanted / gauge.k)
    if gauge.islands:  # There, small groups and uneven lists are no signs of chance.
        c = c._replace(seam_thin=0.0, seam_few=0.0)
    return c._replace(valley=c.valley - chance, seam=c.seam - chance)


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
    """For two rows of the table of basins and the border between them, given `for_table`."""
    return max(_valley(a, b, border, widths, gauge, c), _seam(a, b, border, c))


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
    spread = (a[BROAD_SPREAD] + b[BROAD_SPREAD]) / size
    local = math.sqrt(gauge.k / NEIGHBORS) / ((spread + 0.01) * gauge.dimension)
    drop = min(a[BROAD_TOP], b[BROAD_TOP]) - border[BROAD_SADDLE]
    dip = min(a[BROAD] / a[SIZE], b[BROAD] / b[SIZE]) - border[BROAD_LEVEL] / border[SAY]
    cut, narrower, wider = full_cut(border[EDGES], gauge.k), min(widths), max(widths)
    firm = (min(narrower, _WIDEST) / 600) ** c.firm
    neck = firm * math.log(narrower / (cut + 10))
    signs = c.drop * (drop * local - 0.4) + c.dip * (dip * local - 0.1) + c.neck * neck
    stripe = min(max(2 - 2 * cut / _NO_STRIP, 0.0), 1.0)
    return float(
        c.valley
        + signs * firm * math.exp(c.thin * (0.5 - min(spread, 1.0)))
        + c.wide * math.log(min(wider, _WIDEST) / 700)
        + c.lopsided * min(abs(a[BROAD_TOP] - b[BROAD_TOP]) * local, 1.0)
        - c.strip * stripe * max(math.log(size * (_ROW_EDGES / wider) ** 2) - c.squat, 0.0)
        - c.few * (1 / math.sqrt(min(a[SIZE], b[SIZE])) - 0.1)
    )


@inline
def _seam(a: Pointer, b: Pointer, border: Pointer, c: Coefficients) -> float:
    size, smaller = a[SIZE] + b[SIZE], min(a[SIZE], b[SIZE])
    one, other = a[HEIGHT] / a[SIZE], b[HEIGHT] / b[SIZE]
    roughness = ((a[ROUGHNESS] + b[ROUGHNESS]) / size + _EVEN) / (0.35 + _EVEN)
    # Long edges from a background that one group took in make a solid border look low.
    level = max(border[LEVEL] / border[SAY], border[SADDLE] - _SAG)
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
    )
