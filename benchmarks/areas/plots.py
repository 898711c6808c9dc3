"""Plots beside matplotlib's scatter, and the report beside the fit that it shows."""

import io
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from benchmarks.data import blobs, size
from benchmarks.harness import Case, Contender
from densepeak import DPC, FKNNDPC, KRDBSCAN, DensityPeaks, plot
from densepeak.report import render_report

MOST_BYTES = 5_000_000


def fitted(model, n, d):
    X = blobs(n, d)
    return clone(model).fit(X), X


def as_png(draw, fit):
    figure = Figure(layout="constrained")
    draw(*fit, figure.subplots())
    figure.savefig(io.BytesIO(), dpi=150)


PLOTS = {
    "clusters": (
        lambda model, X, ax: plot.clusters(model, X, ax=ax),
        lambda model, X, ax: ax.scatter(*X.T, s=2, c=model.labels_, linewidths=0),
    ),
    "decision_graph": (
        lambda model, X, ax: plot.decision_graph(model, ax=ax),
        lambda model, X, ax: ax.scatter(model.density_, model.delta_, s=2, linewidths=0),
    ),
}


def report_bytes(fit):
    model, X = fit
    names, rows = [f"x{column}" for column in range(X.shape[1])], np.arange(len(X))
    return len(render_report(model, X, title="", columns=names, rows=rows, command=[]).encode())


def small_enough(length, _):
    return length < MOST_BYTES and f"page of {length / 1e6:.2f} MB"


def cases():
    for n in 1000, 10**6:
        for name, (ours, theirs) in PLOTS.items():
            contenders = [
                Contender("densepeak", partial(as_png, ours)),
                Contender("matplotlib scatter", partial(as_png, theirs)),
            ]
            yield Case(f"{name}, {size(n, 2)}", partial(fitted, DensityPeaks(), n, 2), contenders)
    for model in DensityPeaks(), DPC(halo=True), FKNNDPC(), KRDBSCAN(16):
        contenders = [
            Contender("densepeak", report_bytes, agrees=small_enough),
            Contender("the fit", lambda fit: clone(fit[0]).fit(fit[1])),
        ]
        yield Case(f"report, {model!r}, 1M x 2", partial(fitted, model, 10**6, 2), contenders)
