"""Small inputs that tests of every method share."""

import numpy as np
from sklearn.datasets import make_blobs


def blobs(n=600, d=2, centers=4, seed=0):
    return make_blobs(n, d, centers=centers, center_box=(-30, 30), random_state=seed)[0]


def lattice(side=20, d=2, step=1.0):
    points = np.indices((side,) * d).reshape(d, -1).T * step
    return np.random.default_rng(0).permutation(points)


def duplicates(n=700, d=2):
    return np.round(blobs(n, d))


SAMPLES = {
    "blobs": blobs(),
    "blobs-1d": blobs(300, 1),
    "blobs-7d": blobs(1300, 7),
    "lattice": lattice(),
    "decimal-lattice": lattice(11, 3, 0.1),
    "duplicates": duplicates(),
}
