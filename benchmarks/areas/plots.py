"""Plots beside matplotlib's scatter, and the report beside the fit that it shows."""

import io
from functools import lru_cache, partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from benchmarks.data import blobs, size
from benchmarks.harness import Case, Contender
from densepeak import DPC, FKNNDPC, KRDBSCAN, DensityPeaks, plot
from densepeak.report import render_report

MOST_BYTES = 5_000_000


@lru_cache(maxsize=1)
def fitted(model, make, *shape):
    X = make(*shape)
    return clone(model).fit(X), X


def crowd(n):
    """10,000 round clusters on a grid."""
    random = np.random.default_rng(0)
    return 12.0 * random.integers(100, size=(n, 2)) + random.normal(size=(n, 2))


def as_png(draw, fit):
    figure = Figure(layout="constrained")
    draw(*fit, figure.subplots())
    figure.savefig(io.BytesIO(), dpi=150)


PLOTS = {
    "clusters": (
        lambda model, X, ax: plot.clusters(model, X, ax=ax),
        lambda model, X, ax: ax.scatter(X[:, 0], X[:, -1], s=2, c=model.labels_, linewidths=0),
    ),
    "decision_graph": (
        lambda model, X, ax: plot.decision_graph(model, ax=ax),
        lambda model, X, ax: ax.scatter(model.density_, model.delta_, s=2, linewidths=0),
    ),
    "prominence": (
        lambda model, X, ax: plot.prominence(model, ax=ax),
        lambda model, X, ax: ax.semilogy(-np.sort(-model.prominence_[model.prominence_ > 0]), "."),
    ),
}


def report_bytes(fit):
    model, X = fit
    names, rows = [f"x{column}" for column in range(X.shape[1])], np.arange(len(X))
    return len(render_report(model, X, title="", columns=names, rows=rows, command=[]).encode())


def small_enough(length, _):
    return length < MOST_BYTES and f"page of {length / 1e6:.2f} MB"


def cases():
    report = Contender("densepeak", report_bytes, agrees=small_enough)
    refit = Contender("the fit", lambda fit: clone(fit[0]).fit(fit[1]))
    picker = Contender("plot.explore", lambda fit: plot.explore(*fit).close())
    shapes = (200, 2), (20_000, 1), (20_000, 2), (20_000, 768), (2_000_000, 2)
    inputs = {size(*shape): (blobs, *shape) for shape in shapes}
    inputs["500k x 2, 10,000 clusters"] = (crowd, 500_000)
    for label, source in inputs.items():
        fit = partial(fitted, DensityPeaks(), *source)
        for name, (ours, theirs) in PLOTS.items():
            contenders = [
                Contender("densepeak", partial(as_png, ours)),
                Contender("bare matplotlib", partial(as_png, theirs)),
            ]
            yield Case(f"{name}, {label}", fit, contenders)
        yield Case(f"report, {label}", fit, [report, refit] + [picker] * (source[0] is blobs))
    for model in DPC(halo=True), FKNNDPC(), KRDBSCAN(16):
        fit = partial(fitted, model, blobs, 10**6, 2)
        yield Case(f"report, {model!r}, 1M x 2", fit, [report, refit])
