"""Exact sums over the points of each cluster.

A point adds d + 2 terms to its cluster: weight * (coordinate - origin) for each axis, the weight,
and 1. Each term is cut into limbs: whole multiples of fixed powers of two, so short that float64
adds all the points' limbs without rounding. A column thus holds a wide fixed-point integer, with
as many limbs as it takes to lose no bit of any term, however far an outlier lies.

A tally is an array (clusters, limbs, d + 2). Tallies of separate points merge by `+`, in any order.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import Pointer, add_product, flat, float_bits, shifted
from densepeak.runtime.lanes import WIDTH, Lanes, broadcast, load, maximum, store, total, where
from densepeak.search.centers.extent import Extent

_LIGHTEST = 2.0**-400  # A share of the heaviest weight. Lighter points are raised to it.


class Frame(NamedTuple):
    """The fixed-point format of a data set's tallies."""

    origin: Floats  # the point of the bounding box that is nearest to zero
    reach: float  # the greatest distance from it along an axis
    weight_scale: float
    rounders: Floats  # (limbs, d + 2): adding one and taking it away rounds to the limb's unit

    def new_tally(self, k: int) -> Floats:
        return np.zeros((k, *self.rounders.shape))

    def scaled(self, weights: Floats) -> Floats:
        """The weights as they are summed."""
        return scale_weights(weights, self.weight_scale)


def weight_scale(heaviest: float) -> float:
    """The power of two that brings weights up to this one under 1."""
    return 2.0 ** -max(math.frexp(heaviest)[1], -1000)


def scale_weights(weights: Floats, scale: float) -> Floats:
    scaled = weights * scale
    return np.maximum(scaled, _LIGHTEST, out=scaled)


def frame_for(extent: Extent) -> Frame:
    """The format that holds every sum of these points."""
    low, high = extent.low[:-1], extent.high[:-1]
    origin = np.clip(0.0, low, high)
    scale = weight_scale(extent.high[-1])
    lightest = max(extent.low[-1] * scale, _LIGHTEST)
    # The exponents of the highest and the lowest bit that a term of each column can have.
    weight_bottom = math.frexp(lightest)[1] - 53
    if extent.whole:
        weight_bottom = max(weight_bottom, math.frexp(scale)[1] - 1)
    reach = np.maximum(high - origin, origin - low)
    top = np.append(np.frexp(reach)[1], [0, 1])
    bottom = np.frexp(np.minimum(extent.finest[:-1], 2.0**1000))[1] - 53 + weight_bottom
    bottom = np.append(np.where(reach > 0, bottom, 0), [weight_bottom, 0])
    bits = 51 - extent.n.bit_length()
    limbs = -(-int((top - np.maximum(bottom, -1074)).max()) // bits)
    units = np.maximum(top - bits * np.arange(1, limbs + 1)[:, None], -1074)
    return Frame(origin, float(reach.max()), scale, np.ldexp(1.5, units + 52))


class Ledger(NamedTuple):
    """A tally and its frame, inside a kernel."""

    d: int
    size: int  # of one cluster's part of the tally
    tally: Pointer
    origin: Pointer
    weight_scale: float
    rounders: Pointer


@inline
def open_ledger(tally: Floats, frame: Frame) -> Ledger:
    d, size = len(frame.origin), frame.rounders.size
    return Ledger(
        d, size, flat(tally), flat(frame.origin), frame.weight_scale, flat(frame.rounders)
    )


@inline
def _book(ledger: Ledger, at: int, amount: float, old: int, new: int) -> None:
    ledger.tally[new * ledger.size + at] += amount
    if old >= 0:
        ledger.tally[old * ledger.size + at] -= amount


@inline
def _move_term(ledger: Ledger, column: int, term: float, old: int, new: int) -> None:
    for at in range(column, ledger.size, ledger.d + 2):
        limb = (term + ledger.rounders[at]) - ledger.rounders[at]
        _book(ledger, at, limb, old, new)
        term -= limb
        # With few limbs, a branch that is hard to predict would cost more than it saves.
        if ledger.size > 3 * (ledger.d + 2) and not term:
            break


@inline
def move_point(
    ledger: Ledger, point: Pointer, stride: int, weight: float, old: int, new: int
) -> None:
    """Take a point, whose axes are `stride` apart, out of one cluster (or -1) and into another."""
    d, weight = ledger.d, max(weight * ledger.weight_scale, _LIGHTEST)
    in_vectors = d & -WIDTH if stride == 1 else 0
    for first in range(0, in_vectors, WIDTH):
        terms = (load(point, first) - load(ledger.origin, first)) * weight
        for at in range(first, ledger.size, d + 2):
            limbs = (terms + load(ledger.rounders, at)) - load(ledger.rounders, at)
            gaining, losing = new * ledger.size + at, old * ledger.size + at
            store(ledger.tally, gaining, load(ledger.tally, gaining) + limbs)
            if old >= 0:
                store(ledger.tally, losing, load(ledger.tally, losing) - limbs)
            terms = terms - limbs
            if not (terms != 0.0):  # noqa: SIM202
                break
    for axis in range(in_vectors, d):
        _move_term(ledger, axis, (point[axis * stride] - ledger.origin[axis]) * weight, old, new)
    _move_term(ledger, d, weight, old, new)
    _book(ledger, d + 1, 1.0, old, new)


@inline
def move_lanes(
    ledger: Ledger, block: Pointer, weights: Lanes, lanes: int, old: int, new: int
) -> None:
    """Like `move_point`, for some lanes of a block of points."""
    d, weights = ledger.d, maximum(weights * ledger.weight_scale, _LIGHTEST)
    for column in range(d + 2):
        terms = weights if column == d else broadcast(1.0)
        if column < d:
            terms = (load(block, column * WIDTH) - ledger.origin[column]) * weights
        terms = where(lanes, terms, 0.0)
        for at in range(column, ledger.size, d + 2):
            limbs = (terms + ledger.rounders[at]) - ledger.rounders[at]
            _book(ledger, at, total(limbs), old, new)
            terms = terms - limbs
            if not (terms != 0.0):  # noqa: SIM202
                break


@kernel
def move_one(tally: Floats, frame: Frame, point: Floats, weight: float, old: int, new: int) -> None:
    """Take a point out of one cluster and into another."""
    move_point(open_ledger(tally, frame), flat(point), 1, weight, old, new)


def cluster_sizes(tally: Floats) -> Floats:
    """The number of points in each cluster."""
    return tally[:, 0, -1]


@inline
def cluster_mean(tally: Floats, origin: Floats, cluster: int, mean: Pointer) -> float:
    """Write the mean of a cluster, NaN if it is empty. Returns its scaled weight."""
    n_limbs, d, weight = tally.shape[1], len(origin), 0.0
    for axis in range(d):
        mean[axis] = 0.0
    for limb in range(n_limbs):
        sums = shifted(tally, (cluster * n_limbs + limb) * (d + 2))
        weight += sums[d]
        for axis in range(d):
            mean[axis] += sums[axis]
    for axis in range(d):
        mean[axis] = flat(origin)[axis] + mean[axis] / weight
    return weight


def exact_sum(values: Floats) -> Fraction:
    """The sum of floats that are not negative, with no rounding."""
    table = np.zeros((64, 2), np.int64)
    _add_by_exponent(values, table)
    halves = enumerate(table.view(np.uint64).tolist())
    return Fraction(sum((high << 64 | low) << 32 * row for row, (low, high) in halves), 2**1075)


@kernel
def _add_by_exponent(values: Floats, table: Ints) -> None:
    for value in values:
        bits = float_bits(value)
        exponent = max(bits >> 52, 1)
        add_product(table, exponent >> 5, bits - ((exponent - 1) << 52), 1 << (exponent & 31))
