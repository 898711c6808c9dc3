"""NDK-means."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.data import blobs, cloud, public, size
from benchmarks.harness import Case, Contender
from densepeak import NDKMeans

ITERATIONS = 50
BLOBS = [(10**6, 2), (10**6, 5), (200_000, 8)]
PUBLIC = {
    "papers/birch1": 100,
    "large/geonames_cities": 100,
    "large/skin": 2,
    "papers/letter": 26,
    "papers/optdigits": 10,
    "large/mnist_5k": 10,
}


def start(X, k):
    return X[np.random.default_rng(0).choice(len(X), k, replace=False)]


def inertia_ratio(ours, theirs):
    return f"densepeak's inertia is {ours.inertia_ / theirs.inertia_:.4f} of this"


def faiss_lloyd(k, prepared):
    """On every row, which faiss would otherwise sample."""
    import faiss

    X, centers = prepared
    model = faiss.Kmeans(X.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(X))
    model.train(X, init_centroids=centers)
    return model


def lloyds(k):
    def ours(prepared):
        X, centers = prepared
        return NDKMeans(k, refine=False, init=centers, max_iter=ITERATIONS).fit(X)

    def theirs(prepared):
        X, centers = prepared
        return KMeans(k, init=centers, n_init=1, max_iter=ITERATIONS, tol=0).fit(X)

    def with_start(X, dtype=np.float64):
        return X.astype(dtype), start(X, k).astype(dtype)

    def same_labels(ours, theirs):
        share = (ours.labels_ == theirs.labels_).mean()
        return f"{ours.n_iter_} and {theirs.n_iter_} iterations, {share:.3%} equal labels"

    return [
        Contender("NDKMeans", ours, with_start),
        Contender("scikit-learn", theirs, with_start, same_labels),
        Contender("faiss, float32", partial(faiss_lloyd, k), partial(with_start, dtype=np.float32)),
    ]


def fits(k):
    restarts = KMeans(k, n_init=10, random_state=0)
    return [
        Contender("NDKMeans", lambda X: NDKMeans(k).fit(X)),
        Contender("KMeans(n_init=10)", restarts.fit, agrees=inertia_ratio),
    ]


def cases():
    inputs = {f"blobs {size(n, d)}": partial(blobs, n, d) for n, d in BLOBS}
    wide = {
        "cloud 50k x 128": partial(cloud, 50_000, 128),
        "large/mnist_5k": partial(public, "large/mnist_5k"),
    }
    for name, data in (inputs | wide).items():
        for k in (20, 256):
            yield Case(f"Lloyd, {name}, k = {k}", data, lloyds(k))
    for name, data in inputs.items():
        yield Case(f"fit, {name}, k = 20", data, fits(20))
    for name, k in PUBLIC.items():
        yield Case(f"fit, {name}, k = {k}", partial(public, name), fits(k))
    yield Case("fit, blobs 20M x 3, k = 1000", partial(blobs, 2 * 10**7, 3), fits(1000)[:1], True)
