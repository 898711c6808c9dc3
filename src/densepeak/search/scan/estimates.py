"""Scans in which a cheap estimate shortlists the pairs, and the one distance decides."""

from abc import abstractmethod
from typing import Any

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.search.gaussian import LIGHT, Gaussian
from densepeak.search.index import Neighbors
from densepeak.search.scan.candidates import Candidates, nominate_pairs
from densepeak.search.scan.folds import Sums, add_gaussian, padded
from densepeak.search.scan.index import Scan, ScanIndex
from densepeak.search.scan.lists import Eligible, Lists, offer_pairs
from densepeak.search.scan.tiles import Pairs, Tile


class EstimateIndex(ScanIndex):
    """A pair whose reduced distance is at most r must have an estimate of at most `_widen(r)`."""

    @abstractmethod
    def _widen(self, asking: Any, reduced: Floats, queries: slice) -> Floats:
        """The greatest estimates of pairs that are this far from these queries."""

    @abstractmethod
    def _sift(self, asking: Any, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        """Like `_within`, with estimates for distances."""

    @abstractmethod
    def _measure(self, asking: Any, pairs: Pairs) -> Pairs:
        """Overwrite the estimates with the reduced distances."""

    @abstractmethod
    def _term_adder(self, asking: Any, sums: Sums, gaussian: Gaussian, weights: Floats) -> Any:
        """A function of (tile, room) that adds the terms it is sure of, and returns the others."""

    def _within(self, asking: Any, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        return self._measure(asking, self._sift(asking, tile, bounds, room))

    def _bounds(self, scan: Scan, reduced: Floats) -> Floats:
        return padded(self._widen(scan.asking, reduced, slice(None)), -np.inf)

    def _shortlist(self, scan: Scan, candidates: Candidates, label: str) -> None:
        """Nominate every pair that is within the candidates' bounds."""
        self._fill(scan, self._sift, candidates.bounds, nominate_pairs, candidates, label)

    def _search(self, scan: Scan, k: int, eligible: Eligible, label: str) -> Neighbors:
        """Shortlist a few more than k, and measure those that may be among the k nearest.

        A query is crowded if a point that was left out may be too. Such queries are scanned again,
        out to the k-th distance that they have found.
        """
        candidates, n = Candidates.empty(k + 4 + k // 4, eligible), scan.tiling.n_queries
        self._shortlist(scan, candidates, label)
        found, crowded = Neighbors(np.empty((n, k), np.int32), np.empty((n, k))), np.empty(n, bool)

        def decide(start: int, stop: int) -> None:
            for first in range(start, stop, grain):
                rows = slice(first, min(first + grain, stop))
                best, (ids, estimates) = (
                    Lists.empty(k, eligible.of(rows)),
                    candidates.in_order(rows),
                )
                self._offer_listed(scan, first, ids[:, :k], ids[:, :k] >= 0, best)
                widest = self._widen(scan.asking, best.entries().reduced[:, -1], rows)
                possible = (estimates[:, k:] <= widest[:, None]) & (ids[:, k:] >= 0)
                self._offer_listed(scan, first, ids[:, k:], possible, best)
                found.ids[rows], found.reduced[rows] = best.entries()
                left_out = candidates.bounds[rows]
                crowded[rows] = (left_out <= widest) & (left_out < np.inf)

        grain = 1 + min(2**14 // k, n // (4 * scan.workers.threads) + 64)
        scan.workers.run(decide, n, grain=grain)
        if len(again := np.flatnonzero(crowded)):
            if 2 * len(again) > n:  # Taking them all needs no copy, and may halve the pairs.
                again = np.arange(n)
            else:
                scan = self._scan_of(scan.queries, again)
            bounds = self._bounds(scan, found.reduced[again, -1])
            lists = Lists.empty(k, eligible.of(again))
            self._fill(scan, self._within, bounds, offer_pairs, lists, label)
            found.ids[again], found.reduced[again] = lists.entries()
        return found

    def _offer_listed(self, scan: Scan, first: int, ids: Ints, chosen: Any, lists: Lists) -> None:
        """Offer the chosen points of queries `first` and on to lists that begin with that query."""
        queries = np.repeat(np.arange(len(ids), dtype=np.int32), chosen.sum(axis=1))
        pairs = Pairs(queries + first, ids[chosen], np.empty(len(queries)))
        offer_pairs(self._measure(scan.asking, pairs)._replace(queries=queries), lists)

    def _sum_gaussian(
        self, queries: Points | None, sums: Sums, gaussian: Gaussian, weights: Floats
    ) -> None:
        """Measure the pairs within reach if they are few. Otherwise work from products."""
        asking = self.points if queries is None else queries
        some = asking[np.linspace(0, asking.shape[0] - 1, 23).astype(int)]
        among = np.linspace(0, len(self) - 1, 59).astype(int)
        share = (self.reduced_distances(some, among) < gaussian.limit).mean()
        if share < 0.08 or weights.max() > LIGHT:
            super()._sum_gaussian(queries, sums, gaussian, weights)
            return
        scan = self._scan(queries)
        add_sure = self._term_adder(scan.asking, sums, gaussian, padded(weights))

        def work(tile: Tile, room: Pairs) -> None:
            for side in self._measure(scan.asking, add_sure(tile, room)).sides(tile.pairing):
                add_gaussian(side, sums, gaussian, weights)

        scan.tiling.run(work, scan.tiling.new_room, scan.workers, "density")
