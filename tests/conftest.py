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
