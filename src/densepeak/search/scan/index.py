"""The queries of an index, answered from the near pairs of every tile."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.workers import Workers
from densepeak.search.gaussian import Gaussian, gaussian_for
from densepeak.search.histogram import Histogram
from densepeak.search.index import Index, Kernel, Neighbors, Standing
from densepeak.search.scan.folds import (
    Sums,
    add_counts,
    add_gaussian,
    add_weights,
    padded,
    raise_across,
)
from densepeak.search.scan.lists import Eligible, Lists, offer_pairs
from densepeak.search.scan.tiles import EVERY, MIRRORED, Pairs, Tile, Tiling

_KEPT_FOR_EACH, _KEPT_AT_MOST = 256, 2**24  # pairs


class Scan(NamedTuple):
    """One set of queries against all the points."""

    queries: Points | None
    asking: Any  # the queries in the back end's own form
    tiling: Tiling
    workers: Workers


class _Near(NamedTuple):
    """Every pair of a scan up to a reduced distance."""

    scan: Scan
    limit: float
    pairs: dict[Tile, Pairs]


class ScanIndex(Index):
    """A back end says which pairs of a tile are within their queries' bounds.

    Choosing a cutoff, the density and the parents all need the same near pairs. While those are
    few for each point, they are kept from one query to the next, until the parents are found.
    """

    side = 512  # of a tile
    pairing = MIRRORED  # of the points with each other
    _near: _Near | None = None

    def _prepare(self, queries: Points | None) -> Any:
        """The queries, or the points as queries, in the form that `_within` takes."""
        return self.points if queries is None else queries

    @abstractmethod
    def _within(self, asking: Any, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        """At least the pairs of a tile that are <= the bound of a query that they stand for."""

    def kernel_sums(
        self, kernel: Kernel, cutoff: float, weights: Floats, queries: Points | None = None
    ) -> Floats:
        own = weights - 1 if queries is None else np.zeros(queries.shape[0])
        if kernel == "cutoff":
            limit = self.metric.limit(cutoff)
            self._fold(queries, limit, "density", add_weights, lambda: own, limit, weights)
            return own
        sums = Sums(padded(own), padded(np.zeros(len(own))))
        self._sum_gaussian(queries, sums, gaussian_for(self.metric, cutoff), weights)
        return (sums.whole + sums.fraction)[: len(own)]

    def k_nearest(self, k: int, queries: Points | None = None) -> Neighbors:
        place = np.arange(len(self)) if queries is None else np.full(queries.shape[0], -1)
        if not k:
            return Neighbors(np.empty((len(place), 0), np.int32), np.empty((len(place), 0)))
        eligible = Eligible(np.empty(0), np.empty(0), place.astype(np.int32))
        return self._search(self._scan(queries), k, eligible, "neighbours")

    def nearest_denser(
        self, density: Floats, queries: Points | None = None, standing: Standing | None = None
    ) -> Neighbors:
        level, place = standing or (density, np.arange(len(self)))
        eligible = Eligible(density, level, place.astype(np.int32))
        near, self._near = self._near, None
        if near is not None and near.scan.queries is queries:
            lists = Lists.empty(1, eligible, near.limit)
            self._replay(near, offer_pairs, lambda: lists)
            ids, reduced = lists.entries().ids.flatten(), lists.entries().reduced.flatten()
            if len(left := np.flatnonzero(ids < 0)) <= len(ids) // 2:
                if len(left):
                    rest = self._search(
                        self._scan_of(queries, left), 1, eligible.of(left), "nearest"
                    )
                    ids[left], reduced[left] = rest.ids[:, 0], rest.reduced[:, 0]
                return Neighbors(ids, reduced)
        found = self._search(self._scan(queries), 1, eligible, "nearest")
        return Neighbors(found.ids[:, 0], found.reduced[:, 0])

    def densest_across(self, labels: Ints, density: Floats, radius: float) -> Floats:
        found, limit = np.full(len(self), -np.inf), self.metric.limit(radius, closed=True)
        labels = labels.astype(np.int32, copy=False)
        self._fold(None, limit, "halo", raise_across, lambda: found, limit, labels, density)
        return found

    def count_pairs(
        self,
        edges: tuple[float, float],
        weights: Floats,
        queries: Points | None = None,
        query_weights: Floats | None = None,
    ) -> Histogram:
        both = weights if query_weights is None else query_weights, weights
        parts = self._fold(
            queries, edges[1], "cutoff", add_counts, lambda: Histogram.empty(edges), *both
        )
        if queries is None:
            points = np.arange(len(self))
            add_counts(Pairs.of(points, points, np.zeros(len(self))), parts[0], *both)
        return Histogram.merge(parts)

    def _scan(self, queries: Points | None) -> Scan:
        n, pairing = (len(self), self.pairing) if queries is None else (queries.shape[0], EVERY)
        workers = self.workers if self._shares_work(n) else self.workers._replace(threads=1)
        tiling = Tiling.square(n, len(self), pairing, self.side, workers.threads)
        return Scan(queries, self._prepare(queries), tiling, workers)

    def _scan_of(self, queries: Points | None, chosen: Ints) -> Scan:
        return self._scan((self.points if queries is None else queries)[chosen])

    def _shares_work(self, n_queries: int) -> bool:
        """Whether a scan is to run on more than one thread."""
        return True

    def _sum_gaussian(
        self, queries: Points | None, sums: Sums, gaussian: Gaussian, weights: Floats
    ) -> None:
        self._fold(
            queries, gaussian.limit, "density", add_gaussian, lambda: sums, gaussian, weights
        )

    def _search(self, scan: Scan, k: int, eligible: Eligible, label: str) -> Neighbors:
        """The k nearest eligible points of each query."""
        lists = Lists.empty(k, eligible)
        self._fill(scan, self._within, lists.bounds, offer_pairs, lists, label)
        return Neighbors(lists.entries().ids.copy(), lists.entries().reduced.copy())

    def _bounds(self, scan: Scan, reduced: Floats) -> Floats:
        """What `_within` must be given to find the pairs up to each query's reduced distance."""
        return padded(reduced, -np.inf)

    def _fill(
        self,
        scan: Scan,
        within: Callable[..., Pairs],
        bounds: Floats,
        take: Callable[..., None],
        lists: Any,
        label: str,
    ) -> None:
        """Call `take(pairs, lists)` on the pairs within bounds, which it may lower as it goes."""

        def work(tile: Tile, room: Pairs) -> None:
            for side in within(scan.asking, tile, bounds, room).sides(tile.pairing):
                take(side, lists)

        scan.tiling.run(work, scan.tiling.new_room, scan.workers, label)

    def _fold(
        self,
        queries: Points | None,
        limit: float,
        label: str,
        fold: Callable[..., None],
        new_state: Callable[[], Any],
        *args: Any,
    ) -> list[Any]:
        """Call `fold(pairs, state, *args)` on at least the pairs up to a reduced distance."""
        near = self._near
        if near is not None and near.scan.queries is queries and limit <= near.limit:
            return self._replay(near, fold, new_state, *args)
        scan = self._scan(queries)
        near = _Near(scan, limit, {})
        bounds = self._bounds(scan, np.full(scan.tiling.n_queries, limit))
        allowed, counting = min(_KEPT_FOR_EACH * len(self), _KEPT_AT_MOST), threading.Lock()

        def work(tile: Tile, state: tuple[Pairs, Any]) -> None:
            nonlocal allowed
            pairs = self._within(scan.asking, tile, bounds, state[0])
            for side in pairs.sides(tile.pairing):
                fold(side, state[1], *args)
            with counting:
                allowed -= len(pairs.reduced) + 32  # An empty tile takes memory too.
            if allowed >= 0:
                near.pairs[tile] = Pairs.of(*pairs)

        states = scan.tiling.run(
            work, lambda: (scan.tiling.new_room(), new_state()), scan.workers, label
        )
        if allowed >= 0:
            self._near = near
        return [state for _, state in states]

    def _replay(
        self, near: _Near, fold: Callable[..., None], new_state: Callable[[], Any], *args: Any
    ) -> list[Any]:
        def work(tile: Tile, state: Any) -> None:
            for side in near.pairs[tile].sides(tile.pairing):
                fold(side, state, *args)

        return near.scan.tiling.run(work, new_state, near.scan.workers, "")
