"""A sparse matrix of precomputed distances: a stored entry is an edge, even a zero."""

import heapq
from typing import Any, NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import kernel
from densepeak.search.given.matrix import MatrixIndex
from densepeak.search.index import Neighbors, Standing
from densepeak.search.scan.index import Scan
from densepeak.search.scan.lists import Eligible, is_eligible
from densepeak.search.scan.tiles import Pairs, Tile, Tiling


class _Edges(NamedTuple):
    starts: Ints
    ends: Ints
    lengths: Floats


def is_graph(rows: Points) -> bool:
    return not isinstance(rows, np.ndarray)


class PrecomputedIndex(MatrixIndex):
    """Precomputed distances, of which the points' or the queries' may be a sparse graph."""

    def usable_k(self) -> int:
        """On a graph, as many as nine in ten of the rows with a neighbour have."""
        if not is_graph(self.points):
            return super().usable_k()
        edges = self.points.tocoo()
        listed = np.bincount(edges.row[edges.row != edges.col], minlength=1)
        listed = listed[listed > 0]
        return (
            int(np.quantile(listed, 0.1, method="higher")) if len(listed) else min(1, len(self) - 1)
        )

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        if is_graph(queries):
            edges = (queries if among is None else queries[:, among]).tocoo()
            queries, among = np.full(edges.shape, np.inf), None
            queries[edges.row, edges.col] = edges.data
        return super().reduced_distances(queries, among)

    def nearest_denser(
        self, density: Floats, queries: Points | None = None, standing: Standing | None = None
    ) -> Neighbors:
        """A point that lists no denser one takes the shortest path to one, along edges either way.

        So only the densest point of each component is left without a parent.
        """
        found = super().nearest_denser(density, queries, standing)
        if queries is None and is_graph(self.points):
            graph = tuple(
                _Edges(g.indptr.astype(np.int64), g.indices.astype(np.int32), g.data)
                for g in (self.points, self.points.tocsc())
            )
            eligible = Eligible(density, density, np.arange(len(self), dtype=np.int32))
            peaks = np.flatnonzero(found.ids < 0)
            args = peaks, graph, eligible, found
            self.workers.gather(_follow_paths, len(peaks), lambda: np.full(len(self), -1), *args)
        return found

    def _fold(self, queries: Points | None, *args: Any) -> list[Any]:
        if is_graph(self._prepare(queries)):
            raise ValueError(
                "a sparse precomputed graph lacks most distances, and this method needs them all. "
                "Pass a dense matrix, or use a neighbour method such as DensityPeaks or KRDBSCAN"
            )
        return super()._fold(queries, *args)

    def _scan(self, queries: Points | None) -> Scan:
        scan = super()._scan(queries)
        if not is_graph(scan.asking):
            return scan
        return scan._replace(tiling=_RowTiling(*scan.tiling._replace(width=len(self))))

    def _within(self, asking: Points, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        if not is_graph(asking):
            return super()._within(asking, tile, bounds, room)
        starts = asking.indptr[tile.top : tile.bottom + 1]
        queries, stored = (
            np.repeat(np.arange(tile.top, tile.bottom), np.diff(starts)),
            slice(*starts[[0, -1]]),
        )
        return Pairs.of(queries, asking.indices[stored], np.maximum(asking.data[stored], 0.0) + 0.0)


class _RowTiling(Tiling):
    """Whole rows of a graph, which bring their own pairs."""

    def new_room(self) -> Pairs:
        return Pairs.empty(0)


@kernel
def _follow_paths(
    start: int,
    stop: int,
    settled_by: Ints,
    peaks: Ints,
    graph: tuple[_Edges, _Edges],
    eligible: Eligible,
    found: Neighbors,
) -> None:
    """Dijkstra's search from each of these peaks, until it reaches a denser point."""
    for peak in peaks[start:stop]:
        heap = [(0.0, peak)]
        while heap:
            distance, point = heapq.heappop(heap)
            if is_eligible(eligible, peak, point):
                found.ids[peak], found.reduced[peak] = point, distance
                break
            if settled_by[point] == peak:
                continue
            settled_by[point] = peak
            for edges in graph:
                for at in range(edges.starts[point], edges.starts[point + 1]):
                    if settled_by[edges.ends[at]] != peak:
                        farther = distance + max(edges.lengths[at], 0.0)
                        heapq.heappush(heap, (farther, np.int64(edges.ends[at])))
