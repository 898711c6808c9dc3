"""The back ends that serve dense rows, by name."""

from scipy.sparse import csr_array

from densepeak.search.given.sparse import SparseIndex
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.products.index import ProductIndex


class DenseAsSparse(SparseIndex):
    """Takes dense rows, and searches them as sparse ones."""

    def __init__(self, points, metric, workers):
        super().__init__(csr_array(points), metric, workers)
        self.points = points

    def _rows(self, X):
        return super()._rows(csr_array(X))


BACKENDS = {"tree": TreeIndex, "products": ProductIndex, "given": DenseAsSparse}
