"""What stands in the report in place of the interactive decision graph."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from densepeak.plot.figures import decision_graph
from densepeak.plot.palette import GREY, INK, MUTED, colors
from densepeak.plot.picker.scene import MOST_CENTERS
from densepeak.plot.projection import sample
from densepeak.runtime.arrays import Floats

_MOST_BARS = 40
_MOST_DISTANCES = 2_000_000
_STYLE = {
    "font.size": 9,
    "svg.hashsalt": "densepeak",  # so that one fit gives one file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
}


def diagnostic_section(model: Any, X: Any) -> str:
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(6, 4.5), layout="constrained")
        ax = figure.subplots()
        if hasattr(model, "delta_"):
            decision_graph(model, ax=ax).set_title("")
            title, caption = "Decision graph", f"Over {MOST_CENTERS:,} centres cannot be picked."
        elif hasattr(model, "core_sample_indices_"):
            title, caption = "Core rows", _draw_cores(model, ax)
        else:
            title, caption = "Silhouettes", _draw_silhouettes(model, X, ax)
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return (
        f'<section id="diagnostic"><header><h2>{title}</h2></header>'
        f'<img alt="{title}" src="{source}"><p class="caption">{caption}</p></section>'
    )


def _draw_cores(model: Any, ax: Axes) -> str:
    sizes = np.bincount(model.labels_ + 1, minlength=2)
    cores = np.bincount(model.labels_[model.core_sample_indices_] + 1, minlength=len(sizes))
    shown = np.sort(np.argsort(-sizes[1:], kind="stable")[:_MOST_BARS])
    places, color = np.arange(len(shown)), colors(shown)
    ax.barh(places, sizes[shown + 1], color=color, alpha=0.35)
    ax.barh(places, cores[shown + 1], color=color)
    names = [str(label) for label in shown]
    if sizes[0]:
        ax.barh(len(names), sizes[0], color=GREY)
        names.append("noise")
    ax.set_yticks(range(len(names)), names, fontsize=9 if len(names) < 25 else 6)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel="Rows", ylabel="Cluster", ylim=(max(len(names), 4) - 0.4, -0.6))
    return (
        f"With {model.n_neighbors_} neighbours, {cores.sum() / sizes.sum():.0%} of the rows are "
        "cores (solid), which make the clusters. The pale part of a bar joined afterwards."
        + (f" These are the {_MOST_BARS} largest." if len(sizes) - 1 > _MOST_BARS else "")
    )


def center_silhouettes(X: Floats, centers: Floats) -> Floats:
    """1 - a / b, with a and b a row's distances to the nearest centre and to the next."""
    from scipy.spatial.distance import cdist

    if len(centers) < 2:
        return np.zeros(len(X))
    size = np.abs(X).max() or 1.0  # Squares of the raw values could overflow.
    own, other = np.partition(cdist(X / size, centers / size), 1)[:, :2].T
    return np.asarray(1 - np.divide(own, other, out=np.ones(len(X)), where=other > 0))


def _draw_silhouettes(model: Any, X: Floats, ax: Axes) -> str:
    rows = sample(len(X), min(20_000, _MOST_DISTANCES // len(model.cluster_centers_) + 1))
    scores, labels = center_silhouettes(X[rows], model.cluster_centers_), model.labels_[rows]
    order = np.lexsort((-scores, labels))
    order = order[:: -(-len(order) // 1500)]
    edges = np.linspace(0, 1, len(order) + 1)
    for label in np.unique(labels[order]):
        (places,) = np.nonzero(labels[order] == label)
        steps, color = edges[places[0] : places[-1] + 2], colors(label)
        ax.stairs(scores[order[places]], steps, orientation="horizontal", fill=True, color=color)
    ax.axvline(scores.mean(), color=INK, linestyle="--", linewidth=0.9)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, 1), ylim=(1, 0), xlabel="Silhouette by centres", ylabel="Rows, by cluster")
    return (
        "A row scores 1 on its centre, and 0 where the next centre is as near. "
        f"The dashed line is the mean, {scores.mean():.2f}."
    )
