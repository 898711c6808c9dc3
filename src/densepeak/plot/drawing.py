"""Drawing from plain arrays. Nothing here knows about estimators."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from numpy.typing import ArrayLike

from densepeak.plot.cloud import Cloud
from densepeak.plot.palette import GREY, INK, MUTED, colors
from densepeak.plot.projection import Plane
from densepeak.runtime.arrays import Bools, Floats, Ints

DENSITY = "Density \N{GREEK SMALL LETTER RHO}"
DELTA = "Distance to a denser row \N{GREEK SMALL LETTER DELTA}"
_MOST_MARKERS = 20_000  # More points than this become an image.
_MOST_NUMBERED = 30


def draw_clusters(
    plane: Plane, labels: Ints, centers: Floats | None = None, *, ax: Axes | None = None
) -> Axes:
    """Points coloured by label, with the centres (of shape (k, 2)) marked and numbered."""
    noise = np.count_nonzero(labels < 0)
    title = _counted(int(np.count_nonzero(np.bincount(labels + 1)[1:])), "cluster")
    ax = _prepare(ax, title + (f", {_share(noise / len(labels))} noise" if noise else ""))
    _name_axes(ax, *plane.names)
    _draw_points(ax, plane.xy, labels)
    if centers is not None:
        _draw_centers(ax, centers)
    if plane.equal:
        ax.set_aspect("equal", adjustable="datalim")
    if not plane.names[1]:
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
    return ax


def draw_decision_graph(
    density: ArrayLike,
    delta: ArrayLike,
    centers: ArrayLike,
    *,
    histogram: tuple[Any, Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Delta against density.

    `centers` are positions in the two arrays, in the order of their labels. `histogram` is what
    `numpy.histogram2d` gives for the rows that the arrays leave out.
    """
    chosen = np.asarray(centers, np.intp)
    xy = np.column_stack([np.asarray(density, float), capped(np.asarray(delta, float))])
    ax = _prepare(ax, f"Decision graph, {_counted(len(chosen), 'centre')}")
    _name_axes(ax, DENSITY, DELTA)
    if histogram is not None and np.any(histogram[0]):
        counts = np.ma.masked_equal(histogram[0], 0).T
        greys = LinearSegmentedColormap.from_list("greys", [GREY, MUTED])
        ax.pcolormesh(*histogram[1:], counts, cmap=greys, norm=LogNorm(), rasterized=True)
        ax.use_sticky_edges = False
    others = np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])
    others[chosen] = False
    rest = xy.compress(others, axis=0)
    if len(rest) > _MOST_MARKERS:
        # The rows that could be centres stay markers, to be seen among a million.
        high = rest[np.argpartition(rest[:, 1], -500)[-500:]]
        ax.scatter(high[:, 0], high[:, 1], s=9, color=GREY, linewidths=0, zorder=2)
    _draw_points(ax, rest, np.full(len(rest), -1), smallest=9)
    _draw_centers(ax, xy[chosen], numbers_inside=False)
    return ax


def capped(values: Floats) -> Floats:
    """Infinite values moved to just above the others, where they can be drawn."""
    top = values.max(where=np.isfinite(values), initial=0.0)
    return np.minimum(values, 1.1 * top or 1.0)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _share(share: float) -> str:
    return f"{share:.1%}" if share >= 0.0005 else "under 0.1%"


def _prepare(ax: Axes | None, title: str) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(title)
    return ax


def _name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, parse_math=False)  # A column may be called "$ in, $ out".
    ax.set_ylabel(y, parse_math=False)


def _draw_points(ax: Axes, xy: Floats, labels: Ints, smallest: float = 2) -> None:
    if len(xy) > _MOST_MARKERS:
        ax.add_artist(Cloud(ax, xy, labels))
        ax.update_datalim(xy)
        ax.autoscale_view()
        return
    order = np.argsort(labels >= 0, kind="stable")  # Noise lies underneath.
    size = np.clip(600 / np.sqrt(len(xy) + 1), smallest, 24) * (1 if len(xy) < 5000 else 0.6)
    color = colors(labels[order])
    ax.scatter(xy[order, 0], xy[order, 1], s=size, c=color, linewidths=0, rasterized=len(xy) > 5000)


def _draw_centers(ax: Axes, xy: Floats, *, numbers_inside: bool = True) -> None:
    color = colors(np.arange(len(xy)))
    numbered = len(xy) <= _MOST_NUMBERED
    marker: dict[str, Any] = {"s": 48 if numbered else 16, "c": color, "edgecolors": INK}
    text: dict[str, Any] = {"color": INK, "fontsize": 7, "va": "center_baseline"}
    if numbered and numbers_inside:
        marker = {"s": 120, "c": "white", "edgecolors": color * 0.8}
    ax.scatter(xy[:, 0], xy[:, 1], linewidths=0.9, zorder=3, label="centres", **marker)
    if not numbered:
        return
    side, offset = ("center", 0.0) if numbers_inside else ("right", -5.5)
    for label in np.flatnonzero(np.ones(len(xy)) if numbers_inside else _clear_on_left(ax, xy)):
        ax.annotate(str(label), xy[label], (offset, 0), textcoords="offset points", ha=side, **text)


def _clear_on_left(ax: Axes, xy: Floats) -> Bools:
    """The points that have room for a number before them."""
    x, y = (xy / [np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())]).T
    left = x[:, None] - x
    near = (left > -0.012) & (left < 0.05) & (np.abs(y[:, None] - y) < 0.025)
    return np.asarray(near.sum(axis=1) == 1)
