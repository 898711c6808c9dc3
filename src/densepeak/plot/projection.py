"""Two coordinates for each row, whatever the data and its metric."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from densepeak.runtime.arrays import Floats, Ints

_LANDMARKS = 200
_SAMPLE_CELLS = 2_000_000  # The axes are fitted to about this many numbers.


class Plane(NamedTuple):
    """Rows as points of a picture."""

    xy: Floats  # of shape (n, 2)
    names: tuple[str, str]  # of the axes; the second is empty if it only spreads the points out
    equal: bool  # whether both axes should have one scale


def project(X: Any, metric: Any = "euclidean", names: Sequence[str] | None = None) -> Plane:
    """The rows themselves up to two columns, else their principal plane."""
    if metric == "precomputed":
        return _plane(_from_distances(X), ("MDS 1", "MDS 2"))
    if X.shape[1] > 2:
        return _principal_plane(X, unit_rows=metric == "cosine")
    X = X.toarray() if sparse.issparse(X) else X
    if metric == "haversine":
        latitude, longitude = ("latitude", "longitude") if names is None else names
        return _plane(X[:, ::-1], (longitude, latitude))
    first, *second = ("column 0", "column 1")[: X.shape[1]] if names is None else names
    if second:
        return _plane(X, (first, second[0]))
    jitter = np.random.default_rng(0).random(len(X))
    return Plane(np.column_stack([X, jitter]), (first, ""), equal=False)


def sample(n: int, size: int) -> Ints:
    """At most `size` of the numbers below n, ascending, and the same ones each time."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, size, replace=False))


def _plane(xy: Floats, names: tuple[str, str]) -> Plane:
    narrow, wide = sorted(np.ptp(column) for column in xy.T)
    return Plane(xy, names, equal=bool(wide < 4 * narrow))


def _principal_plane(X: Any, *, unit_rows: bool) -> Plane:
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import normalize

    X = normalize(X) if unit_rows else X
    width = X.nnz // X.shape[0] + 1 if sparse.issparse(X) else X.shape[1]
    fitted = X[sample(X.shape[0], max(1000, _SAMPLE_CELLS // width))]
    if not abs(fitted[1:] - fitted[:-1]).sum():
        return Plane(np.zeros((X.shape[0], 2)), ("PC 1", "PC 2"), equal=False)
    if sparse.issparse(fitted) and fitted.shape[0] < 3:
        fitted = fitted.toarray()
    size = abs(fitted).max()  # Squares of the raw values could overflow.
    # The solver that "auto" takes for tall tables loses data that lies far from the origin.
    solver = "arpack" if sparse.issparse(fitted) else "randomized"
    with threadpool_limits(1):  # NumPy's and SciPy's BLAS take turns, so threads would clash.
        pca = PCA(2, svd_solver=solver, random_state=0).fit(fitted / size)
    first, second = pca.explained_variance_ratio_
    xy = X @ pca.components_.T - size * (pca.mean_ @ pca.components_.T)
    return _plane(xy, (f"PC 1 ({first:.0%} of variance)", f"PC 2 ({second:.0%})"))


def _from_distances(distances: Any) -> Floats:
    """Landmark MDS (de Silva and Tenenbaum, 2004); on a sparse graph, of the path lengths."""
    landmarks = sample(distances.shape[0], _LANDMARKS)
    if sparse.issparse(distances):
        from scipy.sparse.csgraph import dijkstra

        landmarks = landmarks[sample(len(landmarks), _LANDMARKS // 4)]
        reach = dijkstra(distances, directed=False, indices=landmarks)
    else:
        reach = distances[landmarks]
    size = 1.5 * reach.max(where=np.isfinite(reach), initial=0.0) or 1.0
    squares = np.minimum(reach / size, 1.0) ** 2
    squares -= squares[:, landmarks].mean(axis=1, keepdims=True)
    inner = squares[:, landmarks]
    values, vectors = np.linalg.eigh((inner.mean(axis=0) - inner) / 2)
    xy = np.zeros((distances.shape[0], 2))
    for axis, (value, vector) in enumerate(zip(values[:-3:-1], vectors.T[::-1], strict=False)):
        if value > 1e-12:
            xy[:, axis] = vector @ squares * (-size / 2 / np.sqrt(value))
    return xy
