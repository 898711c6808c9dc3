"""The other metrics, sparse rows and given distances, beside scikit-learn's neighbour search."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from benchmarks.data import blobs, cloud
from benchmarks.harness import Case, Contender
from densepeak import DensityPeaks, kneighbors

K = 16
PARAMS = {
    "minkowski": {"p": 3},
    "seuclidean": {"V": np.array([1.0, 2, 3])},
    "mahalanobis": {"VI": np.eye(3) + 0.3},
}


def documents(n, words=50_000, length=100):
    """Like TF-IDF rows: words drawn by Zipf's law, the rare ones weighing more."""
    rng = np.random.default_rng(0)
    columns = (words ** rng.random(n * length)).astype(np.int32)
    values = rng.random(n * length) * np.log1p(columns)
    rows = np.arange(n, dtype=np.int32).repeat(length)
    return sparse.csr_array((values, (rows, columns)), shape=(n, words))


def distances(n):
    return cdist(cloud(n, 16), cloud(n, 16))


def bits(n, d):
    return cloud(n, d) > 1


def case(title, data, metric):
    options = {"metric": metric, "metric_params": PARAMS.get(metric)}
    jobs = 1 if metric == "mahalanobis" else -1  # On two threads, the peer's distances are wrong.
    peer = NearestNeighbors(n_neighbors=K, n_jobs=jobs, **options)
    if metric == "minkowski":
        peer.set_params(metric_params=None, **PARAMS[metric])

    def agrees(ours, theirs):
        same = np.isclose(ours[0], theirs, rtol=1e-9, atol=1e-12)
        # Bray-Curtis breaks the triangle inequality, on which the peer's ball tree relies.
        if metric == "braycurtis" and (same | (ours[0] < theirs)).all():
            return f"misses a neighbour of {np.count_nonzero(~same.all(axis=1))} rows"
        return same.all()

    contenders = [
        Contender("kneighbors", lambda X: kneighbors(X, K, **options)),
        Contender("scikit-learn", lambda X: peer.fit(X).kneighbors()[0], agrees=agrees),
        Contender("DensityPeaks", DensityPeaks(**options).fit_predict),
    ]
    return Case(f"{metric}, {title}", data, contenders)


def cases():
    for metric in ("manhattan", "chebyshev", *PARAMS, "canberra", "braycurtis"):
        yield case("blobs, 50k x 3", lambda: blobs(50_000, 3) + 60, metric)
    for metric in ("manhattan", "sqeuclidean", "cosine", "correlation"):
        yield case("cloud, 10k x 16", partial(cloud, 10_000, 16), metric)
    for metric in ("jaccard", "hamming"):
        yield case("bits, 4k x 256", partial(bits, 4000, 256), metric)
    yield case("sparse documents, 10k x 50000", partial(documents, 10_000), "cosine")
    yield case("8k x 8k", partial(distances, 8000), "precomputed")
