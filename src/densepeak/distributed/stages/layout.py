"""Where the groups lie, and so which of them a search can reach."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from densepeak.distributed.stages.partitioners import CELLS, Partitioner
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.runtime.compiler import kernel
from densepeak.runtime.instructions import flat, lowest_bit
from densepeak.runtime.lanes import WIDTH, load
from densepeak.search.kdtree.geometry import address, to_box
from densepeak.search.metric import Metric
from densepeak.search.space import Space

_CHUNK = 32  # blocks of points that are first taken as one box


class Layout(NamedTuple):
    """The tight box of each cell, in embedded coordinates; NaN for a cell with no point."""

    metric: Metric
    partitioner: Partitioner
    low: Floats  # (groups * CELLS, d)
    high: Floats

    @property
    def n_groups(self) -> int:
        return len(self.low) // CELLS

    def reached(
        self, points: Floats, limits: Floats | float, home: int | None, among: Bools | None = None
    ) -> Iterator[tuple[int, Ints]]:
        """Each group but `home`, with the rows that may have a point of it at most `limits` away.

        The limits are reduced distances. The bounds hold for the distances as they are computed.
        `among` marks the groups to consider.
        """
        embedded, limits = self.metric.embed(points), np.broadcast_to(limits, len(points))
        present = np.flatnonzero(~np.isnan(self.low[:, 0]))
        cells = present[present // CELLS != home]
        if among is not None:
            cells = cells[among[cells // CELLS]]
        if not len(cells):
            return
        blocks, reach = _blocks(embedded), _blocks(limits[:, None])
        boxes = _blocks(self.low[cells]), _blocks(self.high[cells]), cells // CELLS
        masks = np.zeros((self.n_groups, len(blocks)), "<u4")
        _mark(blocks, reach, *boxes, self.metric.space, masks)
        for group in np.flatnonzero(masks.any(axis=1)).tolist():
            bits = np.unpackbits(masks[group].view(np.uint8), count=len(points), bitorder="little")
            rows = np.flatnonzero(bits.view(np.bool_))
            if home is not None and self.metric.space is None:
                bound = self.partitioner.lower_bound(embedded.take(rows, axis=0), home, group)
                rows = rows[bound <= limits[rows]]
            yield group, rows


@kernel
def cell_boxes(points: Floats, cells: Ints) -> Floats:
    """The lower and the upper corners of the cells of one group."""
    n, d = points.shape
    corners = np.full((2, CELLS, d), np.nan)
    low, high = flat(corners[0]), flat(corners[1])
    for row in range(n):
        for axis in range(d):
            value, at = flat(points)[row * d + axis], cells[row] % CELLS * d + axis
            if not value >= low[at]:
                low[at] = value
            if not value <= high[at]:
                high[at] = value
    return corners


def _blocks(rows: Floats) -> Floats:
    """Rows as the tree's geometry takes them: (blocks, d, WIDTH), filled up with the last row."""
    (n, d), whole = rows.shape, len(rows) // WIDTH
    blocks = np.empty((-(-n // WIDTH), d, WIDTH))
    blocks[:whole] = rows[: whole * WIDTH].reshape(whole, WIDTH, d).transpose(0, 2, 1)
    blocks[whole:] = rows[np.minimum(np.arange(WIDTH) + whole * WIDTH, n - 1)].T
    return blocks


@kernel
def _mark(
    blocks: Floats,
    reach: Floats,
    lows: Floats,
    highs: Floats,
    groups: Ints,
    space: Space,
    masks: Ints,
) -> None:
    """Set the bit of each point in the masks of the groups that have a box within its reach."""
    d = blocks.shape[1]
    hull = np.empty((2, d, WIDTH))
    for first in range(0, len(blocks), _CHUNK):
        last = min(first + _CHUNK, len(blocks))
        hull[0], hull[1], farthest = np.inf, -np.inf, 0.0
        for block in range(first, last):
            for lane in range(WIDTH):
                farthest = max(farthest, reach[block, 0, lane])
                for axis in range(d):
                    hull[0, axis, 0] = min(hull[0, axis, 0], blocks[block, axis, lane])
                    hull[1, axis, 0] = max(hull[1, axis, 0], blocks[block, axis, lane])
        for start in range(0, len(groups), WIDTH):
            low, high = address(flat(lows), d, start), address(flat(highs), d, start)
            near = to_box(low, high, flat(hull[0]), flat(hull[1]), d, space)[0] <= farthest
            near &= (1 << min(len(groups) - start, WIDTH)) - 1
            while near:
                box = start + lowest_bit(near)
                near &= near - 1
                low, high = address(flat(lows), d, box), address(flat(highs), d, box)
                for block in range(first, last):
                    points = address(flat(blocks), d, block * WIDTH)
                    gaps = to_box(points, points, low, high, d, space)[0]
                    masks[groups[box], block] |= gaps <= load(reach, block * WIDTH)
