"""The inputs that the areas share."""

import os
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from sklearn.datasets import make_blobs

from benchmarks.harness import Unavailable


def blobs(n, d):
    return make_blobs(n, d, centers=20, center_box=(-50, 50), random_state=0)[0]


def cloud(n, d):
    return np.random.default_rng(0).standard_normal((n, d))


def labelled(name):
    """The rows and labels (or None) of a public set, such as "papers/iris", in DENSEPEAK_DATA."""
    if "DENSEPEAK_DATA" not in os.environ:
        raise Unavailable("DENSEPEAK_DATA is not set")
    with np.load(Path(os.environ["DENSEPEAK_DATA"]) / f"{name}.npz") as stored:
        return np.ascontiguousarray(stored["X"]), stored.get("y")


def public(name):
    return labelled(name)[0]


def spatially_sorted(X):
    """Rows in the order of a kd-tree, which is a tree search's best case."""
    return X[cKDTree(X).indices]


def size(n, d):
    """Such as "200k x 8"."""
    rows = f"{n // 10**6}M" if n >= 10**6 else f"{n // 1000}k" if n >= 1000 else n
    return f"{rows} x {d}"
