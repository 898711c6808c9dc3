"""The Gaussian kernel exp(-(distance / cutoff)**2), with sums that do not depend on order.

Each term is rounded to a multiple of 2**-32, so it vanishes beyond 4.78 cutoffs. A sum is held
as a whole part and a fraction, in which such terms add without rounding.
"""

import math
import sys
from typing import NamedTuple

from densepeak.runtime.compiler import inline
from densepeak.runtime.lanes import (
    TO_WHOLE,
    Lanes,
    add_exponent,
    floor,
    fused_multiply_add,
    maximum,
    minimum,
    multiply_add,
    root,
)
from densepeak.search.metric import EARTH_RADIUS, Metric

REACH = 4.783  # in cutoffs; a term beyond it is under 2**-33
LIGHT = 2.0**15  # A fraction stays exact while it takes up to 32 terms of at most this weight.

_TO_GRID = 1.5 * 2.0**20  # Adding this rounds to a multiple of 2**-32.
_SQUARED, _PLAIN, _CHORD = range(3)


class Gaussian(NamedTuple):
    """The kernel at one cutoff, as a function of the reduced distance."""

    limit: float  # the reduced distance from which terms are 0
    factor: float  # turns a square into an exponent of 2, or a plain distance into its root
    form: int  # what a reduced distance is: a distance's square, a multiple of it, a squared chord
    halvings: int  # how often an arc is halved before its series is summed


def gaussian_for(metric: Metric, cutoff: float) -> Gaussian:
    """The kernel of a metric at a cutoff."""
    limit = metric.limit(REACH * cutoff)
    form, halvings, unit = _SQUARED, 0, cutoff * metric.scale
    if metric.name not in ("euclidean", "haversine"):
        factor = math.sqrt(math.log2(math.e)) * metric.distance(1.0) / cutoff
        return Gaussian(limit, min(factor, sys.float_info.max), _PLAIN, halvings)
    if metric.name == "haversine":
        arc = min(REACH * cutoff / EARTH_RADIUS, math.pi)
        halvings = max(0, math.frexp(arc * 8)[1])
        form, unit = _CHORD, cutoff / EARTH_RADIUS / 2**halvings
    factor = min(math.log2(math.e) / unit / unit if unit else math.inf, sys.float_info.max)
    return Gaussian(limit, -factor, form, halvings)


def steepest_slope(gaussian: Gaussian, farthest: float) -> float:
    """How fast the logarithm of `unrounded_terms` can fall up to this reduced distance; no arcs."""
    if gaussian.form == _PLAIN:
        return 2 * math.log(2) * gaussian.factor * min(math.sqrt(34), farthest * gaussian.factor)
    return -math.log(2) * gaussian.factor


@inline
def gaussian_terms(gaussian: Gaussian, reduced: Lanes) -> Lanes:
    """The rounded kernel of each reduced distance; 0 for NaN."""
    return round_terms(unrounded_terms(gaussian, reduced))


@inline
def round_terms(terms: Lanes) -> Lanes:
    return (terms + _TO_GRID) - _TO_GRID


@inline
def unrounded_terms(gaussian: Gaussian, reduced: Lanes) -> Lanes:
    """A continuous approximation of the kernel that levels off at 2**-34."""
    if gaussian.form == _CHORD:
        reduced = _squared_arc(reduced, gaussian.halvings)
    exponent = reduced * gaussian.factor
    if gaussian.form == _PLAIN:
        exponent = exponent * (0.0 - exponent)
    exponent = maximum(exponent, -34.0)
    carrier = exponent + TO_WHOLE
    x = exponent - (carrier - TO_WHOLE)
    # 2**x for |x| <= 1/2 to within 2e-12, interpolated at Chebyshev points that include the ends
    power = multiply_add(x, 1.3259646250270472e-06, 1.5316461574910638e-05)
    power = multiply_add(x, power, 0.00015403436509581447)
    power = multiply_add(x, power, 0.0013333422647083518)
    power = multiply_add(x, power, 0.00961812918357997)
    power = multiply_add(x, power, 0.05550410976105039)
    power = multiply_add(x, power, 0.2402265069573744)
    power = multiply_add(x, power, 0.6931471805350286)
    power = multiply_add(x, power, 1.0)
    return add_exponent(power, carrier)


@inline
def _squared_arc(chord: Lanes, halvings: int) -> Lanes:
    """The square of the arc over a squared chord of the unit circle, after halving it."""
    chord = minimum(4.0, chord)
    for _ in range(halvings):
        chord = chord / (2.0 + root(4.0 - chord))
    series = multiply_add(chord, 1 / 3150, 1 / 560)
    series = multiply_add(chord, series, 1 / 90)
    series = multiply_add(chord, series, 1 / 12)
    return chord * multiply_add(chord, series, 1.0)


@inline
def add_heavy(whole: Lanes, fraction: Lanes, terms: Lanes, weights: Lanes) -> tuple[Lanes, Lanes]:
    """Add terms * weights to a sum, exactly, for weights of any size."""
    product = terms * weights
    lost = fused_multiply_add(terms, weights, 0.0 - product)
    units = floor(product)
    return whole + units, fraction + ((product - units) + lost)


@inline
def carry(whole: Lanes, fraction: Lanes) -> tuple[Lanes, Lanes]:
    """Bring a sum's fraction back under 1."""
    units = floor(fraction)
    return whole + units, fraction - units
