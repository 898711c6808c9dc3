"""Two ways to divide space into groups, both planned from a sample of the embedded points.

A partitioner changes what is copied, never an answer. It puts each point in a cell, and each
group has up to CELLS of those, so that tight boxes can describe it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from densepeak.distributed.engines.base import ALONE
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, float_bits, shift_down
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric
from densepeak.search.pairs import squared_distances

CELLS = 32
_Z_BITS, _HASH_BITS = 48, 15
_PIVOT_SAMPLE = 128  # points for each pivot


class Partitioner(Protocol):
    def assign(self, points: Floats) -> Ints:
        """The cell of each point. Its group is cell // CELLS."""

    def lower_bound(self, points: Floats, home: int, group: int) -> Floats | float:
        """Under what squared Euclidean distance from points of `home` a group has nothing."""


class ZOrder(NamedTuple):
    """Runs of the Z-shaped curve (Lu, Duan and Liu, 2018), on a scale of sample quantiles."""

    axes: Ints  # those that the curve follows
    marks: Floats  # (axes, 2**bits): where each step along an axis begins
    starts: Ints  # the z-value at which each cell but the first begins
    cells: Ints

    @staticmethod
    def plan(sample: Floats, groups: int) -> "ZOrder":
        spans = np.ptp(sample, axis=0)
        axes = np.argsort(-spans, kind="stable")[: min(max(np.count_nonzero(spans), 1), _Z_BITS)]
        steps = 2 ** min(_Z_BITS // len(axes), len(sample).bit_length(), 4 + 16 // len(axes))
        ranks = np.arange(steps) * len(sample) // steps
        marks = np.ascontiguousarray(np.sort(sample[:, axes], axis=0)[ranks].T)
        z = np.sort(_z_values(sample, axes, marks))
        # The higher the bit in which neighbours differ, the farther the curve jumps between them.
        jumps = np.append(0, z[1:] ^ z[:-1])
        slack = len(z) // groups // 12
        even = np.arange(1, groups) * len(z) // groups - slack
        bounds = [0, *(int(at + jumps[at : at + 2 * slack + 1].argmax()) for at in even), len(z)]
        firsts: list[int] = []
        cells: list[int] = []
        for group in range(groups):
            start, stop = bounds[group : group + 2]
            if start < stop:
                cuts = start + 1 + np.sort(np.argsort(-jumps[start + 1 : stop])[: CELLS - 1])
                firsts += [start, *cuts]
                cells += range(group * CELLS, group * CELLS + 1 + len(cuts))
        below = [max(int(jump).bit_length() - 1, 0) for jump in jumps[firsts[1:]]]
        shifts = np.array(below, np.int64)
        return ZOrder(axes, marks, z[firsts[1:]] >> shifts << shifts, np.array(cells, np.int32))

    def z_values(self, points: Floats) -> Ints:
        """The place of each point on the curve."""
        return _z_values(points, self.axes, self.marks)

    def assign(self, points: Floats) -> Ints:
        return self.cells[np.searchsorted(self.starts, self.z_values(points), side="right")]

    def lower_bound(self, points: Floats, home: int, group: int) -> float:
        return 0.0


class Voronoi(NamedTuple):
    """Each point goes to its nearest pivot, as in EDDPC (Gong and Zhang, 2016)."""

    pivots: Floats

    @staticmethod
    def plan(sample: Floats, groups: int) -> "Voronoi":
        """Each new pivot is a point of the largest cell so far, which keeps the cells even."""
        sample = sample[np.argsort(row_hashes(sample))[: _PIVOT_SAMPLE * groups]]
        pivots: list[int] = []
        owner, nearest = np.zeros(len(sample), np.intp), np.full(len(sample), np.inf)
        while len(pivots) < groups and nearest.any():
            largest = np.bincount(owner[nearest > 0]).argmax()
            pivots.append(int(((owner == largest) & (nearest > 0)).argmax()))
            reduced = squared_distances(sample[pivots[-1:]], sample, None)[0]
            owner[reduced < nearest] = len(pivots) - 1
            np.minimum(nearest, reduced, out=nearest)
        return Voronoi(sample[pivots])

    def assign(self, points: Floats) -> Ints:
        return np.maximum(build_index(self.pivots, Metric(), ALONE).nearest(points).ids, 0) * CELLS

    def lower_bound(self, points: Floats, home: int, group: int) -> Floats:
        """The way to the plane between the two pivots, less far more than any rounding."""
        pair = self.pivots[[home, group]]
        near, far = squared_distances(pair, points, None)
        apart = math.dist(*pair)
        with np.errstate(all="ignore"):
            gap = (far - near - 1e-9 * (far + near) - 1e-300) / (2 * apart)
            return np.asarray(np.fmax(gap, 0.0) ** 2)


PARTITIONERS: dict[str, Callable[[Floats, int], Partitioner]] = {
    "z-order": ZOrder.plan,
    "voronoi": Voronoi.plan,
}


@kernel
def row_hashes(points: Floats) -> Ints:
    """A number of 63 bits that depends on nothing but a row's values."""
    n, d = points.shape
    hashes = np.empty(n, np.int64)
    for row in range(n):
        state = 0
        for axis in range(d):
            state = (state + 0x1E3779B97F4A7C15) ^ float_bits(flat(points)[row * d + axis] + 0.0)
            state = (state ^ shift_down(state, 32)) * 0x3F58476D1CE4E5B9
            state = (state ^ shift_down(state, 29)) * 0x14D049BB133111EB
        flat(hashes)[row] = shift_down(state ^ shift_down(state, 32), 1)
    return hashes


def _z_values(points: Floats, axes: Ints, marks: Floats) -> Ints:
    """The last bits are a hash, so that even a crowd within one step can be divided."""
    return (_interleave(points, axes, marks) << _HASH_BITS) + (
        row_hashes(points) >> 63 - _HASH_BITS
    )


@kernel
def _interleave(points: Floats, axes: Ints, marks: Floats) -> Ints:
    """A binary search of the marks on all axes at once yields the bits in their order."""
    (n, d), steps = points.shape, marks.shape[1]
    values, reached = np.zeros(n, np.int64), np.empty((len(axes), 64), np.int64)
    for first in range(0, n, 64):
        reached[:] = 0
        half = steps // 2
        while half:
            for i in range(len(axes)):
                step, mark, axis = flat(reached[i]), flat(marks[i]), axes[i]
                for row in range(first, min(first + 64, n)):
                    above = flat(points)[row * d + axis] >= mark[step[row - first] + half]
                    step[row - first] += half * above
                    flat(values)[row] = 2 * flat(values)[row] + above
            half //= 2
    return values
