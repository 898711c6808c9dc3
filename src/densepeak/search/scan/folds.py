"""What the queries within a radius make of a batch of pairs. The order of pairs never matters."""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import flat, scratch
from densepeak.runtime.lanes import WIDTH, broadcast, load, store
from densepeak.search.gaussian import Gaussian, add_heavy, gaussian_terms
from densepeak.search.histogram import Histogram, count_below, count_between
from densepeak.search.scan.tiles import Pairs


class Sums(NamedTuple):
    """Exact Gaussian sums of the queries. Both arrays are padded to whole vectors."""

    whole: Floats
    fraction: Floats  # under 1


def padded(values: Floats, filler: float = 0.0) -> Floats:
    """A copy that fills whole vectors."""
    return np.append(values, np.full(-len(values) % WIDTH, filler))


@inline
def deposit(sums: Sums, query: int, whole: float, fraction: float) -> None:
    fraction += flat(sums.fraction)[query]
    units = np.floor(fraction)
    flat(sums.whole)[query] += whole + units
    flat(sums.fraction)[query] = fraction - units


@kernel
def add_gaussian(pairs: Pairs, sums: Sums, gaussian: Gaussian, weights: Floats) -> None:
    wholes, fractions = scratch(WIDTH, np.float64), scratch(WIDTH, np.float64)
    zero = broadcast(0.0)
    for first in range(0, len(pairs.reduced), WIDTH):
        size = min(WIDTH, len(pairs.reduced) - first)
        for lane in range(WIDTH):
            at = first + min(lane, size - 1)
            wholes[lane] = flat(weights)[flat(pairs.points)[at]]
            fractions[lane] = flat(pairs.reduced)[at]
        terms = gaussian_terms(gaussian, load(fractions, 0))
        whole, fraction = add_heavy(zero, zero, terms, load(wholes, 0))
        store(wholes, 0, whole)
        store(fractions, 0, fraction)
        for lane in range(size):
            deposit(sums, flat(pairs.queries)[first + lane], wholes[lane], fractions[lane])


@kernel
def add_weights(pairs: Pairs, sums: Floats, limit: float, weights: Floats) -> None:
    queries, points, reduced = flat(pairs.queries), flat(pairs.points), flat(pairs.reduced)
    for at in range(len(pairs.reduced)):
        flat(sums)[queries[at]] += flat(weights)[points[at]] * (reduced[at] < limit)


@kernel
def add_counts(pairs: Pairs, histogram: Histogram, query_weights: Floats, weights: Floats) -> None:
    queries, points, reduced = flat(pairs.queries), flat(pairs.points), flat(pairs.reduced)
    for at in range(len(pairs.reduced)):
        one, other = flat(query_weights)[queries[at]], flat(weights)[points[at]]
        if reduced[at] < histogram.low:
            count_below(histogram, one, other)
        elif reduced[at] < histogram.high:
            count_between(histogram, reduced[at], one, other)


@kernel
def raise_across(pairs: Pairs, found: Floats, limit: float, labels: Ints, density: Floats) -> None:
    for at in range(len(pairs.reduced)):
        query, point = pairs.queries[at], pairs.points[at]
        if pairs.reduced[at] < limit and labels[query] != labels[point]:
            found[query] = max(found[query], density[point])
