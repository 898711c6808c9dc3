"""An index of dense rows that shortlists by their sketches."""

from typing import Any, NamedTuple

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.workers import Workers
from densepeak.search.gaussian import Gaussian
from densepeak.search.metric import Metric
from densepeak.search.pairs import measure_pairs, squared_distances
from densepeak.search.products.sift import sift
from densepeak.search.products.sketch import Frame, Sketch, sketch_rows, widen
from densepeak.search.products.sums import add_tile, center_rows
from densepeak.search.scan.candidates import Candidates
from densepeak.search.scan.estimates import EstimateIndex
from densepeak.search.scan.folds import Sums
from densepeak.search.scan.index import Scan
from densepeak.search.scan.terms import Terms
from densepeak.search.scan.tiles import Pairs, Tile


class _Sketched(NamedTuple):
    rows: Floats  # embedded
    sketch: Sketch


class ProductIndex(EstimateIndex):
    """For the Euclidean and cosine metrics, with no periodic box."""

    def __init__(self, points: Points, metric: Metric, workers: Workers) -> None:
        super().__init__(points, metric, workers)
        self.embedded = metric.embed(points)
        self.frame = Frame.around(self.embedded)
        self.own = _Sketched(self.embedded, sketch_rows(self.embedded, self.frame, workers))
        self.side = min(1024, int(2**15 / points.shape[1] ** 0.5) + 1)

    def reduced_distances(self, queries: Points, among: Ints | None = None) -> Floats:
        targets = self.embedded if among is None else self.embedded[among]
        return squared_distances(self.metric.embed(queries), targets, None)

    def _shares_work(self, n_queries: int) -> bool:
        """A scan of a few milliseconds is mostly Python, in which threads wait for each other."""
        return bool(n_queries * len(self) * (self.points.shape[1] + 150) > 2**29)

    def _prepare(self, queries: Points | None) -> _Sketched:
        if queries is None:
            return self.own
        rows = self.metric.embed(queries)
        return _Sketched(rows, sketch_rows(rows, self.frame, self.workers))

    def _widen(self, asking: _Sketched, reduced: Floats, queries: slice) -> Floats:
        return widen(reduced, asking.sketch.lengths[queries], self.frame)

    def _sift(self, asking: _Sketched, tile: Tile, bounds: Floats, room: Pairs) -> Pairs:
        return room.head(sift(tile, asking.sketch, self.own.sketch, bounds, None, room))

    def _shortlist(self, scan: Scan, candidates: Candidates, label: str) -> None:
        def work(tile: Tile, _: None) -> None:
            sift(tile, scan.asking.sketch, self.own.sketch, candidates.bounds, candidates, None)

        scan.tiling.run(work, lambda: None, scan.workers, label)

    def _measure(self, asking: _Sketched, pairs: Pairs) -> Pairs:
        measure_pairs(asking.rows, self.embedded, *pairs)
        return pairs

    def _term_adder(self, asking: Any, sums: Sums, gaussian: Gaussian, weights: Floats) -> Any:
        queries = points = center_rows(self.embedded, self.frame.center, self.workers)
        if asking is not self.own:
            queries = center_rows(asking.rows, self.frame.center, self.workers)
        squares, d = (queries.squares, points.squares), self.embedded.shape[1]
        terms = Terms.begin(sums, gaussian, weights, squares, d)
        return lambda tile, room: room.head(
            add_tile(tile, queries.panels, points.panels, terms, room)
        )
