"""NDK-means."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import ThreadpoolController

from benchmarks import shapes
from benchmarks.data import blobs, cloud, public, size
from benchmarks.harness import Case, Contender, Unavailable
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
    "papers/iris": 3,
}
# Shape, rows, columns, k.
AWKWARD = [
    (shapes.uniform, 200, 8, 8),
    *((shape, 20_000, 8, 20) for shape in shapes.SHAPES if shape is not shapes.sorted_rows),
    (shapes.uniform, 100_000, 1, 20),
    (shapes.uniform, 20_000, 64, 20),
    (blobs, 20_000, 768, 20),
]
LONG = [
    (shapes.manifold, 20_000, 768, 20),
    (shapes.uniform, 2 * 10**6, 8, 20),
    (shapes.uniform, 20_000, 8, 1000),
]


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
    def restarts(n_init):
        model = KMeans(k, n_init=n_init, random_state=0)
        return Contender(f"KMeans(n_init={n_init})", model.fit, agrees=inertia_ratio)

    return [Contender("NDKMeans", lambda X: NDKMeans(k).fit(X)), restarts(1), restarts(10)]


def fits_on_one_thread(k):
    pools = ThreadpoolController()

    def theirs(X):
        with pools.limit(limits=1):
            return KMeans(k, random_state=0).fit(X)

    return [
        Contender("NDKMeans", lambda X: NDKMeans(k, n_jobs=1).fit(X)),
        Contender("KMeans(n_init=1)", theirs, agrees=inertia_ratio),
    ]


def predictions(k):
    def fitted(kind, X):
        centers = start(X, k)
        return kind(k, init=centers, max_iter=1).fit(centers), X

    def predict(prepared):
        return prepared[0].predict(prepared[1])

    def same_labels(ours, theirs):
        return f"{(ours == theirs).mean():.3%} equal labels"

    return [
        Contender("NDKMeans", predict, partial(fitted, NDKMeans)),
        Contender("scikit-learn", predict, partial(fitted, KMeans), same_labels),
    ]


def labelled_sets():
    """The rows and the number of classes of every set in papers/ and battery/."""
    if "DENSEPEAK_DATA" not in os.environ:
        raise Unavailable("DENSEPEAK_DATA is not set")
    sets, folder = {}, Path(os.environ["DENSEPEAK_DATA"])
    for path in sorted([*folder.glob("papers/*.npz"), *folder.glob("battery/*.npz")]):
        with np.load(path) as stored:
            sets[path.stem] = stored["X"], int(stored["y"].max()) + 1
    return sets


def inertias(fit, sets):
    return {name: fit(X, k).inertia_ for name, (X, k) in sets.items()}


def inertia_ratios(ours, theirs):
    ratios = {name: ours[name] / theirs[name] for name in ours}
    mean, worst = np.exp(np.log(list(ratios.values())).mean()), max(ratios, key=ratios.get)
    return f"densepeak's inertia is {mean:.4f} of this, at worst {ratios[worst]:.4f} ({worst})"


def qualities():
    def restarts(n_init):
        def fit(X, k):
            return KMeans(k, n_init=n_init, random_state=0).fit(X)

        return Contender(f"KMeans(n_init={n_init})", partial(inertias, fit), agrees=inertia_ratios)

    def paper(X, k):
        return NDKMeans(k, refine=False).fit(X)

    return [
        Contender("NDKMeans", partial(inertias, lambda X, k: NDKMeans(k).fit(X))),
        Contender("NDKMeans(refine=False)", partial(inertias, paper), agrees=inertia_ratios),
        restarts(1),
        restarts(10),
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
    for shape, n, d, k in AWKWARD + LONG:
        name, data = f"{shape.__name__} {size(n, d)}, k = {k}", partial(shape, n, d)
        yield Case(f"shapes, {name}", data, fits(k)[:2])
        if (shape, n, d, k) in AWKWARD:
            yield Case(f"one thread, {name}", data, fits_on_one_thread(k))
    for name in ("blobs 1M x 2", "cloud 50k x 128"):
        for k in (20, 256):
            yield Case(f"predict, {name}, k = {k}", (inputs | wide)[name], predictions(k))
    yield Case("quality, every labelled set with its true k", labelled_sets, qualities())
    many = partial(shapes.many_clusters, 200_000, 2)
    yield Case("fit, many_clusters 200k x 2, k = 10,000", many, fits(10_000)[:1], True)
    yield Case("fit, blobs 20M x 3, k = 1000", partial(blobs, 2 * 10**7, 3), fits(1000)[:1], True)
