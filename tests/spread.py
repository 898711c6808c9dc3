"""Comparing a distributed fit with that of one machine."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from samples import blobs
from sklearn.base import clone

from densepeak import (
    DPC,
    DPCKNN,
    ISDBSCAN,
    KRDBSCAN,
    RNNDBSCAN,
    SDPC,
    DensityPeaks,
    NDKMeans,
    distributed,
)
from densepeak.distributed.engines.base import Engine

TOUCHING = blobs(900) + np.random.default_rng(0).normal(0, 6, (900, 2))
MIXED = np.round(TOUCHING)  # with copies and ties
EVERY_METHOD = [
    DPC(halo=True),
    SDPC(4, kernel="cutoff"),
    NDKMeans(4),
    DensityPeaks(),
    DPCKNN(),
    KRDBSCAN(8),
    RNNDBSCAN(8),
    ISDBSCAN(8),
]
CHOICES = ("n_clusters_", "cutoff_", "n_neighbors_", "cluster_centers_", "center_indices_")


def in_parts(X, parts=3):
    """Data for the engine that runs in this process."""
    return np.array_split(X, parts)


def collected(labelled):
    """Any engine's rows as a pandas frame."""
    if isinstance(labelled, pd.DataFrame):
        return labelled
    return labelled.toArrow().to_pandas() if hasattr(labelled, "toArrow") else labelled.compute()


def after_step(monkeypatch, name, action):
    """Do something on the driver whenever a step of this name has run."""
    run = Engine.step

    def step(engine, function, *inputs, **parameters):
        done = run(engine, function, *inputs, **parameters)
        if function.__name__ == name:
            action()
        return done

    monkeypatch.setattr(Engine, "step", step)


def count_calls(monkeypatch, owner, name):
    """A list that gains the arguments of each call."""
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or function(*args))
    return calls


def in_later_waves(jobs):
    """Of the calls of an engine's `_run`, the names of those that come after a first wave."""
    works = [work for _, work, _ in jobs if "wave" in work.parameters]
    return {work.function.__name__ for work in works if work.parameters["wave"].number}


def assert_same(result, model):
    rows = collected(result.labelled)
    for name in ("density", "delta"):
        if hasattr(model, f"{name}_"):
            assert_array_equal(rows[name], getattr(model, f"{name}_"), name)
    assert_array_equal(rows["cluster"], model.labels_)
    for name in (*CHOICES, "inertia_", "n_iter_", "unit_", "reach_"):
        if hasattr(model, name):
            assert_array_equal(getattr(result, name), getattr(model, name), name)


def fit_both(estimator, X, weights=None, spread=in_parts, **options):
    """The distributed result and the fitted estimator, once they are seen to agree."""
    model = clone(estimator).fit(X, sample_weight=weights)
    if weights is not None:
        options["sample_weight"] = X.shape[1]
        X = np.column_stack([X, weights])
    result = distributed.fit(estimator, spread(X), **options)
    assert_same(result, model)
    return result, model
