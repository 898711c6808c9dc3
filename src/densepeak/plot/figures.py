"""The public plots: each reads an estimator and hands arrays to `drawing`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from densepeak.plot.drawing import draw_clusters, draw_decision_graph, draw_prominence
from densepeak.plot.reading import (
    center_points,
    column_names,
    fitted_table,
    metric_of,
    plane_of,
    require,
)


def clusters(model: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """Plot the rows in the colours of their clusters, with noise in grey and centres numbered.

    More than two columns are projected on their principal plane, and precomputed distances are
    laid out by multidimensional scaling.

    Parameters
    ----------
    model : fitted estimator
    X : array-like of shape (n_samples, n_columns), optional
        The fitted rows, or any view of them, such as two columns or an embedding. By default the
        model's own copy, which `NDKMeans` and models of precomputed distances do not have.
    ax : matplotlib.axes.Axes, optional
    """
    require(model, "labels_", "plot.clusters")
    plane = plane_of(model, fitted_table(model, X), column_names(model, X))
    return draw_clusters(plane, model.labels_, center_points(model, plane), ax=ax)


def decision_graph(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot each row's distance to a denser row against its density. Centres stand out above.

    Parameters
    ----------
    model : fitted peak estimator, or the result of `distributed.fit` for one
    ax : matplotlib.axes.Axes, optional
    """
    if hasattr(model, "decision_summary"):
        density, delta, centers, histogram = model.decision_summary()
        return draw_decision_graph(density, delta, centers, histogram=histogram, ax=ax)
    require(model, "delta_", "plot.decision_graph")
    return draw_decision_graph(model.density_, model.delta_, model.center_indices_, ax=ax)


def prominence(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the peaks of `DensityPeaks` by falling prominence, with the cut and other wide gaps.

    Centres have the colours of their clusters. A centre that is no peak is left out.

    Parameters
    ----------
    model : fitted DensityPeaks, or the result of `distributed.fit` for it
    ax : matplotlib.axes.Axes, optional
    """
    if hasattr(model, "prominence_summary"):
        return draw_prominence(*model.prominence_summary(), ax=ax)
    require(model, "prominence_", "plot.prominence")
    labels = np.full(len(model.labels_), -1)
    labels[model.center_indices_] = np.arange(model.n_clusters_)
    peaks = np.flatnonzero(model.prominence_ > 0)
    return draw_prominence(model.prominence_[peaks], labels[peaks], ax=ax)


def explore(model: Any, X: Any = None) -> Any:
    """A notebook widget for choosing centres on the decision graph. Each choice recuts `model`.

    It needs the `notebook` extra.

    Parameters
    ----------
    model : fitted peak estimator
    X : array-like of shape (n_samples, n_columns), optional
        As in `clusters`.
    """
    from densepeak.plot.picker.scene import MOST_CENTERS, Scene

    try:
        from densepeak.plot.widget import Explorer
    except ModuleNotFoundError as error:
        raise ImportError('plot.explore needs anywidget: install "densepeak[notebook]"') from error
    require(model, "recut", "plot.explore")
    if model.n_clusters_ > MOST_CENTERS:
        raise ValueError(f"plot.explore takes up to {MOST_CENTERS:,} clusters: recut the model")
    table, names = fitted_table(model, X), column_names(model, X)
    values = None if metric_of(model, table) == "precomputed" else table
    plane = plane_of(model, table, names)
    names = names or [f"column {column}" for column in range(table.shape[1])]
    return Explorer(model, Scene(model, plane, values, names, np.arange(table.shape[0])))
