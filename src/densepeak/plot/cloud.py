"""Many points as one image, which is binned again for each view and resolution."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.image import BboxImage

from densepeak.plot.palette import colors
from densepeak.runtime.arrays import Floats, Ints

_CELL = 0.9  # in typographic points, so that a lone row can be seen at any resolution


class Cloud(BboxImage):
    """A cell has the colour of one of its rows, and is darker the more rows it holds."""

    def __init__(self, ax: Axes, xy: Floats, labels: Ints) -> None:
        super().__init__(ax.bbox, interpolation="nearest", origin="lower", zorder=1)
        self._ax, self._xy, self._labels = ax, xy, labels
        self._view: tuple[object, ...] = ()
        self.set_data(np.zeros((1, 1, 4)))
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase, *args: object, **kwargs: object) -> None:
        ax = self._ax
        cells = np.maximum(np.array(ax.bbox.size) * 72 / ax.figure.dpi / _CELL, 1).astype(int)
        view = (*cells, *ax.viewLim.extents, ax.get_xscale(), ax.get_yscale())
        if view != self._view:
            self._view = view
            self.set_data(self._bin(*cells))
        super().draw(renderer, *args, **kwargs)

    def _bin(self, width: int, height: int) -> Floats:
        x, y = (self._ax.transScale + self._ax.transLimits).transform(self._xy).T
        inside = np.flatnonzero((x >= 0) & (x < 1) & (y >= 0) & (y < 1))
        cell = (y[inside] * height).astype(np.intp) * width + (x[inside] * width).astype(np.intp)
        labels = self._labels[inside]
        counts = np.bincount(cell, minlength=width * height)
        shown = np.full(width * height, -1)
        shown[cell] = labels
        depth = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 8))
        opacity = np.where(counts > 0, np.minimum(0.55 + 0.75 * depth, 1), 0)
        shade = 1 - 0.3 * depth[:, None] ** 3
        return np.column_stack([colors(shown) * shade, opacity]).reshape(height, width, 4)
