import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets, which are not part of the repository."""
    folder = os.environ.get("DENSEPEAK_DATA")
    if not folder:
        pytest.skip("DENSEPEAK_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def dataset(data_folder):
    """dataset("papers/iris") is (X, y); y is None for a set without labels."""

    def load(name):
        with np.load(data_folder / f"{name}.npz") as stored:
            return stored["X"], stored.get("y")

    return load


@pytest.fixture(params=["tree", "products", "given"])
def backend(request, monkeypatch):
    """Force each back end in turn on dense Euclidean and cosine data, however small it is.

    "given" is the back end of sparse rows. Other spaces and haversine stay on the tree.
    """
    from backends import BACKENDS

    def build(points, metric, workers):
        fixed = metric.space is not None or metric.name == "haversine"
        return BACKENDS["tree" if fixed else request.param](points, metric, workers)

    monkeypatch.setattr("densepeak.search.choice.index_in_space", build)
    return request.param
