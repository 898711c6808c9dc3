"""The nearest eligible points that each query has been offered so far."""

from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, aligned_empty
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import flat, shifted
from densepeak.search.index import Neighbors
from densepeak.search.scan.folds import padded
from densepeak.search.scan.tiles import Pairs
from densepeak.search.shortlist import CHUNK, insert


class Eligible(NamedTuple):
    """The points denser than a query's `Standing`; with no densities, all but its `place`."""

    density: Floats
    level: Floats
    place: Ints

    def of(self, queries: Ints | slice) -> "Eligible":
        level = self.level[queries] if len(self.density) else self.level
        return Eligible(self.density, level, self.place[queries])


class Lists(NamedTuple):
    """A shortlist of `depth` points for each query, after CHUNK entries of padding."""

    ids: Ints
    reduced: Floats
    depth: int
    bounds: Floats  # nothing farther can enter; padded to whole vectors
    eligible: Eligible

    @staticmethod
    def empty(depth: int, eligible: Eligible, bounds: Floats | float = np.inf) -> "Lists":
        reduced = aligned_empty(len(eligible.place), CHUNK + depth + -depth % CHUNK)
        reduced[:] = np.where(np.arange(reduced.shape[1]) < CHUNK, -1.0, np.inf)
        bounds = padded(np.full(len(reduced), bounds), -np.inf)
        return Lists(np.full(reduced.shape, -1, np.int32), reduced, depth, bounds, eligible)

    def entries(self) -> Neighbors:
        """Views of the lists."""
        used = slice(CHUNK, CHUNK + self.depth)
        return Neighbors(self.ids[:, used], self.reduced[:, used])


@inline
def is_eligible(eligible: Eligible, query: int, point: int) -> bool:
    place = flat(eligible.place)[query]
    if not len(eligible.density):
        return bool(point != place)
    density, level = flat(eligible.density)[point], flat(eligible.level)[query]
    return bool((density > level) | ((density == level) & (point < place)))


@kernel
def offer_pairs(pairs: Pairs, lists: Lists) -> None:
    length, bounds = lists.ids.shape[1], flat(lists.bounds)
    for at in range(len(pairs.reduced)):
        query, point, reduced = pairs.queries[at], pairs.points[at], pairs.reduced[at]
        if reduced <= bounds[query] and is_eligible(lists.eligible, query, point):
            nearest = shifted(lists.reduced, query * length + CHUNK)
            numbers = shifted(lists.ids, query * length + CHUNK)
            last = lists.depth - 1
            if reduced != nearest[last] or point < numbers[last]:  # Most of many ties lose.
                insert(nearest, numbers, length - CHUNK, reduced, point)
                bounds[query] = min(bounds[query], nearest[last])
