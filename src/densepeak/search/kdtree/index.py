"""The queries of an index, answered by the tree's kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.lanes import WIDTH
from densepeak.runtime.workers import Workers
from densepeak.search.gaussian import LIGHT, gaussian_for
from densepeak.search.histogram import Histogram
from densepeak.search.index import Index, Kernel, Neighbors, Standing
from densepeak.search.kdtree.denser import Heights, Regions, densest_across, nearest_denser
from densepeak.search.kdtree.nearest import nearest_point
from densepeak.search.kdtree.neighbors import k_nearest, new_room
from densepeak.search.kdtree.sums import (
    Sums,
    Weights,
    collect_sums,
    count_pairs,
    count_within,
    sum_gaussian,
)
from densepeak.search.kdtree.tree import Tree, build_tree, lone_leaves
from densepeak.search.metric import Metric
from densepeak.search.pairs import squared_distances

_SCATTERED = 64  # With this many points for each query, a leaf of queries is far from compact.


class TreeIndex(Index):
    """Queries from outside get a tree of their own or, if they are few, a leaf each."""

    def __init__(self, points: Points, metric: Metric, workers: Workers) -> None:
        super().__init__(points, metric, workers)
        self.embedded = metric.embed(points)
        self.tree = build_tree(self.embedded, workers)

    def kernel_sums(
        self, kernel: Kernel, cutoff: float, weights: Floats, queries: Points | None = None
    ) -> Floats:
        asking, n = self._tree_of(queries)
        n_leaves, counting, own = len(asking.blocks), kernel == "cutoff", queries is None
        shape = self.metric.limit(cutoff) if counting else gaussian_for(self.metric, cutoff)
        whole, fraction = np.zeros(len(asking.ids)), np.zeros(0 if counting else len(asking.ids))
        sums, rounded = Sums(whole, fraction, np.zeros(n_leaves, np.int32)), np.empty(n)
        mutual = own and bool(counting or weights.max() <= LIGHT)
        args = self.tree, asking, self.metric.space, shape, self._weigh(weights), mutual, sums
        add_up = count_within if counting else sum_gaussian
        self._run(add_up, asking, *args, label="density")
        self.workers.run(collect_sums, n, asking.ids, sums, float(own), rounded, grain=2**16)
        return rounded

    def k_nearest(self, k: int, queries: Points | None = None) -> Neighbors:
        asking, n = self._seekers(queries)
        found = Neighbors(np.empty((n, k), np.int32), np.empty((n, k)))
        if k:
            args = self.tree, asking, self.metric.space, queries is None, found
            n_leaves, room, grain = len(asking.blocks), partial(new_room, k), self._grain(asking)
            self.workers.gather(k_nearest, n_leaves, room, *args, grain=grain, label="neighbours")
        return found

    def nearest_denser(
        self, density: Floats, queries: Points | None = None, standing: Standing | None = None
    ) -> Neighbors:
        asking, n = self._seekers(queries)
        heights = self._heights(density)
        if standing is None:
            standing = Standing(heights.density, self.tree.ids)
        else:
            place = asking.by_position(standing.place.astype(np.int32, copy=False), 0)
            standing = Standing(asking.by_position(standing.density, np.nan), place)
        found = Neighbors(np.empty(n, np.int32), np.empty(n))
        args = self.tree, asking, self.metric.space, heights, standing, found
        self._run(nearest_denser, asking, *args, label="nearest")
        return found

    def nearest(self, queries: Points, among: Ints | None = None) -> Neighbors:
        if among is not None:
            return super().nearest(queries, among)
        asking, n = self._seekers(queries)
        found = Neighbors(np.empty(n, np.int32), np.empty(n))
        args = self.tree, asking, self.metric.space, found
        self._run(nearest_point, asking, *args, label="nearest")
        return found

    def densest_across(self, labels: Ints, density: Floats, radius: float) -> Floats:
        tree, found = self.tree, np.empty(len(self))
        ordered = tree.by_position(labels.astype(np.int32, copy=False), 0)
        extremes = (tree.by_node(ordered, extreme, 0) for extreme in (np.minimum, np.maximum))
        limit = self.metric.limit(radius, closed=True)
        args = tree, self.metric.space, limit, self._heights(density), Regions(ordered, *extremes)
        self._run(densest_across, tree, *args, found, label="halo")
        return found

    def count_pairs(
        self,
        edges: tuple[float, float],
        weights: Floats,
        queries: Points | None = None,
        query_weights: Floats | None = None,
    ) -> Histogram:
        asking, _ = self._tree_of(queries)
        weighed = self._weigh(weights)
        asked = (
            weighed.by_position if query_weights is None else asking.by_position(query_weights, 0)
        )
        args = self.tree, asking, self.metric.space, weighed, asked
        n_leaves, empty = len(asking.blocks), partial(Histogram.empty, edges)
        grain = self._grain(asking)
        parts = self.workers.gather(
            count_pairs, n_leaves, empty, *args, grain=grain, label="cutoff"
        )
        return Histogram.merge(parts)

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        targets = self.embedded if among is None else self.embedded[among]
        return squared_distances(self.metric.embed(queries), targets, self.metric.space)

    def _run(self, query: Callable[..., None], asking: Tree, *args: Any, label: str) -> None:
        self.workers.run(query, len(asking.blocks), *args, grain=self._grain(asking), label=label)

    def _grain(self, asking: Tree) -> int:
        """A leaf of queries, or WIDTH lone ones; or all, if even unpruned they are little work."""
        if len(asking.blocks) * self.embedded.size <= 2**16:
            return len(asking.blocks)
        return WIDTH if asking.ids[1] < 0 else 1

    def _seekers(self, queries: Points | None) -> tuple[Tree, int]:
        """Queries for what is nearest, which must each meet their near points first."""
        if queries is not None and _SCATTERED * len(queries) <= len(self):
            return lone_leaves(self.metric.embed(queries)), len(queries)
        return self._tree_of(queries)

    def _tree_of(self, queries: Points | None) -> tuple[Tree, int]:
        if queries is None:
            return self.tree, len(self)
        return build_tree(self.metric.embed(queries), self.workers), len(queries)

    def _weigh(self, weights: Floats) -> Weights:
        ordered = self.tree.by_position(weights, 0)
        return Weights(ordered, self.tree.by_node(ordered, np.add, 0))

    def _heights(self, density: Floats) -> Heights:
        ordered = self.tree.by_position(density, np.nan)
        return Heights(ordered, self.tree.by_node(ordered, np.fmax, np.nan))
