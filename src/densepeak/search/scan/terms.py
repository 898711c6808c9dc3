"""Gaussian sums from float64 products, with the bits that the one distance gives.

Let u = 2**-53 and S = |x|**2 + |y|**2, for rows of d terms that may have been centred. Whatever
the order of addition, S and 2 x.y are each computed to within d u S. The one distance is within
(d + 2) u of its true value, which is at most 2 S. Centring and the last steps add under 12 u S. So

    |S - 2 x.y - reduced| <= (4 d + 16) u S,

apart from underflow. A term is sure if it rounds to one multiple of 2**-32 over that whole range.
"""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import Pointer, flat, lowest_bit
from densepeak.runtime.lanes import (
    WIDTH,
    absolute,
    broadcast,
    load,
    maximum,
    multiply_add,
    store,
    total,
    where,
)
from densepeak.search.gaussian import Gaussian, carry, round_terms, steepest_slope, unrounded_terms
from densepeak.search.scan.folds import Sums, deposit, padded
from densepeak.search.scan.tiles import MIRRORED, Pairs, Tile, put

UNDERFLOW = 1e-300  # more than a reduced distance can lose to it
STRIP = WIDTH * WIDTH  # A lane's sum over this many points stays exact.


def product_error(d: int) -> float:
    """The factor of S in the bound."""
    return (4 * d + 16) * 2.0**-53


class Terms(NamedTuple):
    """Sums under way. No weight may be above LIGHT."""

    sums: Sums
    gaussian: Gaussian
    weights: Floats
    query_squares: Floats
    point_squares: Floats
    doubt: float  # A term is uncertain by a share of at most doubt * S + least_doubt.
    least_doubt: float

    @staticmethod
    def begin(
        sums: Sums, gaussian: Gaussian, weights: Floats, squares: tuple[Floats, Floats], d: int
    ) -> "Terms":
        # exp(t) - 1 <= 2 t up to t = 1. Beyond, a share of 2 of even the least term is too much.
        slope = 2 * steepest_slope(gaussian, 2.01 * sum(float(part.max()) for part in squares))
        doubts = slope * product_error(d), slope * UNDERFLOW + 2.0**-45
        return Terms(sums, gaussian, weights, padded(squares[0]), padded(squares[1]), *doubts)


@inline
def add_strip(terms: Terms, strip: Tile, products: Pointer, unsure: Pairs, count: int) -> int:
    """Add the sure terms of at most WIDTH queries and STRIP points; list the others from `count`.

    The rows of `products` are STRIP apart. Returns the new count.
    """
    sums, mirrored = terms.sums, strip.pairing == MIRRORED
    for query in range(strip.top, strip.bottom):
        square, row = flat(terms.query_squares)[query], (query - strip.top) * STRIP - strip.left
        first = max(strip.left, query + 1) if mirrored else strip.left
        weight, added = flat(terms.weights)[query] if mirrored else 0.0, broadcast(0.0)
        for column in range(first & -WIDTH, strip.right, WIDTH):
            squares = load(terms.point_squares, column) + square
            estimate = multiply_add(load(products, row + column), -2.0, squares)
            unrounded = unrounded_terms(terms.gaussian, maximum(estimate, 0.0))
            rounded = round_terms(unrounded)
            doubt = multiply_add(squares, terms.doubt, terms.least_doubt)
            sure = multiply_add(unrounded, doubt, absolute(unrounded - rounded)) < 2.0**-33
            if sure != (1 << WIDTH) - 1 or column < first or column + WIDTH > strip.right:
                valid = (1 << min(strip.right - column, WIDTH)) - (1 << max(first - column, 0))
                rounded, valid = where(sure & valid, rounded, 0.0), valid & ~sure
                while valid:
                    put(unsure, count, query, column + lowest_bit(valid), np.nan)
                    valid, count = valid & (valid - 1), count + 1
            added = multiply_add(rounded, load(terms.weights, column), added)
            if mirrored:
                fraction = multiply_add(rounded, weight, load(sums.fraction, column))
                store(sums.fraction, column, fraction)
        whole, fraction = carry(broadcast(0.0), added)
        deposit(sums, query, total(whole), total(fraction))
    if mirrored:
        for column in range(strip.left, strip.right, WIDTH):
            whole, fraction = carry(load(sums.whole, column), load(sums.fraction, column))
            store(sums.whole, column, whole)
            store(sums.fraction, column, fraction)
    return count
