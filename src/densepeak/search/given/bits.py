"""The Boolean metrics and the Hamming distance, by counting the bits that two rows share."""

import numpy as np

from densepeak.runtime.arrays import Floats, Ints, Points
from densepeak.runtime.compiler import inline, kernel
from densepeak.runtime.instructions import count_bits, flat, shifted
from densepeak.runtime.workers import Workers
from densepeak.search.given.function import FunctionIndex
from densepeak.search.metric import BOOLEAN, Metric

_KINDS = (*BOOLEAN, "hamming")
_DICE, _JACCARD, _ROGERS, _SOKAL, _YULE = map(
    _KINDS.index, ("dice", "jaccard", "rogerstanimoto", "sokalsneath", "yule")
)


class BitIndex(FunctionIndex):
    """A row has a bit for each column and each of `values`, set where it holds that value."""

    def __init__(self, points: Points, metric: Metric, workers: Workers, values: Floats) -> None:
        self.values = values
        super().__init__(points, metric, workers)

    def _operands(self, rows: Points) -> Ints:
        packed = np.hstack([np.packbits(rows == value, axis=1) for value in self.values])
        return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.int64)

    def _between(self, A: Ints, B: Ints, equal: tuple[Ints, ...]) -> Floats:
        kind = _KINDS.index(self.metric.name)
        matrix = _measure(A, np.ascontiguousarray(B.T), kind, float(self.points.shape[1]))
        matrix[equal] = 0
        return matrix


@inline
def _distance(kind: int, both: float, one: float, other: float, d: float) -> float:
    """From the numbers of bits that are set in both rows, in one alone and in the other alone."""
    differing = one + other
    if kind == _DICE:
        return differing / (2 * both + differing)
    if kind == _JACCARD:
        return differing / (both + differing)
    if kind == _ROGERS:
        return 2 * differing / (d + differing)
    if kind == _SOKAL:
        return 2 * differing / (both + 2 * differing)
    if kind == _YULE:
        return 2 * one * other / max(both * (d - both - differing) + one * other, 1.0)
    return (d - both) / d  # Russell and Rao's; over the bits of all values, Hamming's


@kernel
def _measure(rows: Ints, by_word: Ints, kind: int, d: float) -> Floats:
    """The matrix from `rows` to the rows that are the columns of `by_word`."""
    words, n = by_word.shape
    matrix, counts = np.empty((len(rows), n)), np.zeros((2, n), np.int64)
    sizes, shared = flat(counts), shifted(counts, n)
    for word in range(words):
        for j in range(n):
            sizes[j] += count_bits(flat(by_word)[word * n + j])
    for i in range(len(rows)):
        size, out = 0, shifted(matrix, i * n)
        for j in range(n):
            shared[j] = 0
        for word in range(words):
            mine, theirs = flat(rows)[i * words + word], shifted(by_word, word * n)
            size += count_bits(mine)
            for j in range(n if mine else 0):
                shared[j] += count_bits(mine & theirs[j])
        for j in range(n):
            both = float(shared[j])
            out[j] = _distance(kind, both, size - both, sizes[j] - both, d)
    return matrix
