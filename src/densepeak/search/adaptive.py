"""An index that sends each query to the tree or to the products, whichever should be faster.

The tree wins where it opens few leaves, as on separated clusters or a surface of few dimensions,
however many columns there are. That also depends on the radius, so one fit may use both.
Rows that are nearly all zeros, as one-hot rows are, defeat both, and are searched as sparse rows.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat
from densepeak.runtime.lanes import WIDTH, store
from densepeak.runtime.workers import Workers
from densepeak.search.gaussian import REACH
from densepeak.search.histogram import Histogram
from densepeak.search.index import Index, Kernel, Neighbors, Standing
from densepeak.search.kdtree.geometry import address, to_box
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.kdtree.tree import Tree, build_tree
from densepeak.search.metric import Metric
from densepeak.search.products.index import ProductIndex
from densepeak.search.products.sketch import rounding_error

_PROBES, _SAMPLE, _NEIGHBORS = 16, 256, 16


class _Probe(NamedTuple):
    """Reduced distances from a few points, one row for each."""

    to_leaves: Floats
    to_neighbors: Floats  # one column
    to_sample: Floats
    blur: Floats  # one column: how far off the products' distances can be
    filled: float  # the mean number of columns that are not zero


class AdaptiveIndex(Index):
    """Of at least two points. Each back end is built when it is first needed."""

    def __init__(self, points: Floats, metric: Metric, workers: Workers) -> None:
        super().__init__(points, metric, workers)
        self.built: dict[type[Index], Index] = {}

    def kernel_sums(
        self, kernel: Kernel, cutoff: float, weights: Floats, queries: Points | None = None
    ) -> Floats:
        gaussian = kernel == "gaussian"
        index = self._within(self.metric.limit(cutoff * (REACH if gaussian else 1)), gaussian)
        return index.kernel_sums(kernel, cutoff, weights, queries)

    def k_nearest(self, k: int, queries: Points | None = None) -> Neighbors:
        return self._for_neighbors().k_nearest(k, queries)

    def nearest_denser(
        self, density: Floats, queries: Points | None = None, standing: Standing | None = None
    ) -> Neighbors:
        index = self._for_neighbors()
        # A scan that is not asked would go on keeping its near pairs.
        self.built = {
            kind: kept for kind, kept in self.built.items() if kept is index or kind is TreeIndex
        }
        return index.nearest_denser(density, queries, standing)

    def nearest(self, queries: Points, among: Ints | None = None) -> Neighbors:
        return self._for_neighbors().nearest(queries, among)

    def densest_across(self, labels: Ints, density: Floats, radius: float) -> Floats:
        return self._within(self.metric.limit(radius)).densest_across(labels, density, radius)

    def count_pairs(
        self,
        edges: tuple[float, float],
        weights: Floats,
        queries: Points | None = None,
        query_weights: Floats | None = None,
    ) -> Histogram:
        return self._within(edges[1]).count_pairs(edges, weights, queries, query_weights)

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        return self._for_neighbors().reduced_distances(queries, among)

    def _get(self, kind: type[Index]) -> Index:
        index = self.built.get(kind) or kind(self.points, self.metric, self.workers)
        index.workers, self.built[kind] = self.workers, index
        return index

    def _for_neighbors(self) -> Index:
        return self._get(self._best_for_neighbors)

    @cached_property
    def _best_for_neighbors(self) -> type[Index]:
        n, d = self.points.shape
        opened, shortlisted = self._shares(self._probe.to_neighbors)
        products = 0.35 + d / 100 + 7000 / n + shortlisted * d / 2
        return self._cheapest(opened * 0.3 * d, products, 2 * shortlisted)

    def _within(self, limit: float, gaussian: bool = False) -> Index:
        d = self.points.shape[1]
        opened, shortlisted = self._shares(limit)
        measuring = shortlisted * (0.15 * d + 8)
        products = 0.3 + d / 100 + (min(measuring, d / 30 + 0.9) if gaussian else measuring)
        tree, measured = opened * (0.15 * d + 1), 0 if gaussian else shortlisted
        return self._get(self._cheapest(tree, products, measured))

    def _cheapest(self, tree: float, products: float, measured: float) -> type[Index]:
        """Costs are in cycles for each pair of points, as measured with AVX-512."""
        filled = self._probe.filled
        sparse = 6 + filled / 2 + measured * (30 + 10 * filled)
        if 2 * sparse < min(tree, products):
            from densepeak.search.given.sparse import SparseIndex

            return SparseIndex
        return TreeIndex if tree < products else ProductIndex

    def _shares(self, limits: Floats | float) -> tuple[float, float]:
        """Of the leaves that the tree would open, and of the pairs that products would measure."""
        probe = self._probe
        shortlisted = np.sqrt(probe.to_sample) <= np.sqrt(limits) + probe.blur
        return float((probe.to_leaves <= limits).mean()), float(shortlisted.mean())

    @cached_property
    def _probe(self) -> _Probe:
        """The whole tree is not built where that is dear and a sample's tree prunes nothing."""
        n, d = self.points.shape
        rows = self.points[np.linspace(0, n - 1, min(_SAMPLE, n // 32 + 32, n)).astype(int)]
        sample = TreeIndex(rows, self.metric, self.workers)
        queries = rows[len(rows) // (2 * _PROBES) :: max(len(rows) // _PROBES, 1)].copy()
        embedded = self.metric.embed(queries)
        to_sample = np.sort(sample.reduced_distances(queries))[:, 1:]
        to_leaves, to_neighbors = self._to_leaves(embedded, sample.tree), to_sample[:, :1]
        if d < 64 or (to_leaves <= to_neighbors).mean() < 0.9:
            whole = self._get(TreeIndex)
            assert isinstance(whole, TreeIndex)
            to_leaves = self._to_leaves(embedded, whole.tree)
            to_neighbors = whole.k_nearest(min(_NEIGHBORS + 1, n), queries).reduced[:, -1:]
        lengths = np.linalg.norm(embedded - np.median(embedded, axis=0), axis=1, keepdims=True)
        return _Probe(
            to_leaves,
            to_neighbors,
            to_sample,
            2 * rounding_error(d) * lengths,
            np.count_nonzero(rows) / len(rows),
        )

    def _to_leaves(self, queries: Floats, tree: Tree) -> Floats:
        """The queries fit in one leaf, which keeps them in their order."""
        return _gaps(build_tree(queries, self.workers), tree)[:, : len(queries)].T


@kernel
def _gaps(queries: Tree, tree: Tree) -> Floats:
    """From each leaf's box to the queries of one leaf."""
    leaves, d, _ = tree.blocks.shape
    gaps, block = np.empty((leaves, WIDTH)), flat(queries.blocks)
    for leaf in range(leaves):
        low, high = address(flat(tree.low), d, leaf), address(flat(tree.high), d, leaf)
        store(gaps, leaf * WIDTH, to_box(block, block, low, high, d, None)[0])
    return gaps
