"""Drawing from plain arrays. Nothing here knows about estimators."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from densepeak.plot.cloud import Cloud
from densepeak.plot.palette import GREY, INK, MUTED, colors
from densepeak.plot.projection import Plane
from densepeak.runtime.arrays import Bools, Floats, Ints

DENSITY = "Density \N{GREEK SMALL LETTER RHO}"
DELTA = "Distance to a denser row \N{GREEK SMALL LETTER DELTA}"
_MOST_MARKERS = 20_000  # More points than this become an image.
_MOST_VECTORS = 5000
_MOST_NUMBERED = 30
_MOST_MARKED = 120
_DOUBTFUL = 0.5, 20  # Below these prominences a peak is chance, and above them it is certain.


def draw_clusters(
    plane: Plane, labels: Ints, centers: Floats | None = None, *, ax: Axes | None = None
) -> Axes:
    """Points coloured by label, with the centres (of shape (k, 2)) marked and numbered."""
    noise = np.count_nonzero(labels < 0)
    title = _counted(int(np.count_nonzero(np.bincount(labels + 1)[1:])), "cluster")
    ax = _prepare(ax, title + (f", {_share(noise / len(labels))} noise" if noise else ""))
    _name_axes(ax, *plane.names)
    _draw_points(ax, plane.xy, labels)
    if centers is not None and len(centers) <= _MOST_MARKED:
        _draw_centers(ax, centers)
    if plane.equal:
        ax.set_aspect("equal")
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


def draw_prominence(prominence: Floats, labels: Ints, *, ax: Axes | None = None) -> Axes:
    """Peaks by falling prominence. `labels` are those of the centres, and -1 for other peaks."""
    order = np.lexsort((np.where(labels < 0, len(labels), labels), -prominence))
    last = np.flatnonzero(labels[order] >= 0)[-1] + 1
    order = order[: max(last + 10, round(1.5 * last))]
    heights, labels, ranks = prominence[order], labels[order], np.arange(1, len(order) + 1)
    ax = _prepare(ax, f"Prominence, {_counted(int((labels >= 0).sum()), 'centre')}")
    _name_axes(ax, "Peaks, by rank", "Prominence")

    finite = np.isfinite(heights)
    low, high = heights.min(initial=1.0), heights.max(where=finite, initial=2.0)
    floor, ceiling = low / (high / low) ** 0.1, high * (high / low) ** 0.15
    drawn, color = np.minimum(heights, ceiling), colors(labels)
    size = float(np.clip(1500 / len(ranks), 6, 42))
    if len(ranks) <= _MOST_MARKED:
        ax.vlines(ranks, floor, drawn, colors=color.tolist(), linewidths=min(size / 25, 1.2))
    for kind, marker in (finite, "o"), (~finite, "^"):
        ax.scatter(
            ranks[kind], drawn[kind], s=size, c=color[kind], marker=marker, linewidths=0, zorder=3
        )
    ax.set(yscale="log", xlim=(0.3, len(ranks) + 0.7), ylim=(floor, ceiling * (high / low) ** 0.3))
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5], integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
    if high / low < 30:
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))

    ax.axvline(last + 0.5, color=INK, linestyle="--", linewidth=1, label="the cut")
    others = [count for count in _plausible_counts(heights) if count != last][:3]
    if others:
        name = f"other wide gaps: after {', '.join(map(str, sorted(others)))}"
        for count in others:
            ax.axvline(count + 0.5, color=MUTED, linestyle=":", linewidth=1, label=name)
            name = ""
    if not finite.all():
        ax.scatter([], [], s=30, color=MUTED, marker="^", label="infinite: joins no higher peak")
    ax.legend(loc="upper right", fontsize="small", edgecolor="none", framealpha=0.9)
    return ax


def _plausible_counts(falling: Floats) -> list[int]:
    """The ranks after which prominence falls by a third or more, widest gap first."""
    with np.errstate(invalid="ignore"):
        gaps = falling[:-1] / falling[1:]
    gaps[(falling[:-1] < _DOUBTFUL[0]) | (falling[1:] > _DOUBTFUL[1])] = gaps[:1] = 0
    return [int(rank) + 1 for rank in np.argsort(-gaps, kind="stable") if gaps[rank] >= 1.5]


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
    ax.set_title(title, y=1)  # With a height given, no time goes to finding one.
    return ax


def _name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, parse_math=False)  # A column may be called "$ in, $ out".
    ax.set_ylabel(y, parse_math=False)


def _draw_points(ax: Axes, xy: Floats, labels: Ints, smallest: float = 2) -> None:
    if len(xy) > _MOST_MARKERS:
        ax.add_artist(Cloud(ax, xy, labels))
        ax.update_datalim(np.transpose([(column.min(), column.max()) for column in xy.T]))
        ax.autoscale_view()
        return
    order = np.argsort(labels >= 0, kind="stable")  # Noise lies underneath.
    size = np.clip(600 / np.sqrt(len(xy) + 1), smallest, 24) * (1 if len(xy) < 5000 else 0.6)
    color = colors(labels[order] if (labels != labels[:1]).any() else labels[:1])  # one is faster
    ax.scatter(
        xy[order, 0],
        xy[order, 1],
        s=size,
        c=color,
        linewidths=0,
        rasterized=len(xy) > _MOST_VECTORS,
    )


def _draw_centers(ax: Axes, xy: Floats, *, numbers_inside: bool = True) -> None:
    color = colors(np.arange(len(xy)))
    numbered = len(xy) <= _MOST_NUMBERED
    marker: dict[str, Any] = {"s": 48 if numbered else 16, "c": color}
    marker["edgecolors"] = INK if len(xy) <= _MOST_MARKED else "none"
    text: dict[str, Any] = {"color": INK, "fontsize": 7, "va": "center_baseline"}
    text["in_layout"] = False
    if numbered and numbers_inside:
        marker = {"s": 120, "c": "white", "edgecolors": color * 0.8}
    ax.scatter(
        xy[:, 0],
        xy[:, 1],
        linewidths=0.9,
        zorder=3,
        label="centres",
        rasterized=len(xy) > _MOST_VECTORS,
        **marker,
    )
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
