"""The back ends that serve dense rows, by name."""

from densepeak.search.given.sparse import SparseIndex
from densepeak.search.kdtree.index import TreeIndex
from densepeak.search.products.index import ProductIndex

BACKENDS = {"tree": TreeIndex, "products": ProductIndex, "given": SparseIndex}
