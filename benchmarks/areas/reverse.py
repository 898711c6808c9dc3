"""KRDBSCAN and its relatives, DPCKNN and FKNNDPC."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsTransformer

from benchmarks.areas.density_peaks import fast_hdbscan
from benchmarks.areas.peaks import fit, pykdtree_query, rand_index
from benchmarks.data import blobs, cloud, labelled, public, size, spatially_sorted
from benchmarks.harness import Case, Contender
from benchmarks.shapes import lattice, uniform
from densepeak import DPCKNN, FKNNDPC, ISDBSCAN, KRDBSCAN, RECORD, RNNDBSCAN, kneighbors

K = 16
# The paper's noise test: rows, columns, and the variance of each cluster.
NOISE_SETS = {
    "Ari1": (20_000, 30, (1, 10, 4)),
    "Ari2": (50_000, 50, (1, 5, 6, 10)),
    "Ari3": (30_000, 40, (1, 3, 8, 14, 17)),
}


def sklearn_ann(X):
    from sklearn_ann.cluster.rnn_dbscan import RnnDBSCAN

    graph = KNeighborsTransformer(n_neighbors=K, n_jobs=-1).fit_transform(X)
    return RnnDBSCAN(n_neighbors=K, input_guarantee="kneighbors").fit(graph)


def with_radius(X):
    """DBSCAN is given the radius at which half of the rows are cores, as with K here."""
    return X, np.median(kneighbors(X, K)[0][:, -1]) * (1 + 1e-9)


def dbscan(data):
    X, radius = data
    return DBSCAN(radius, min_samples=K + 1, n_jobs=-1 if len(X) > 5000 else 1).fit(X)


def noisy_clusters(n, d, variances):
    """Gaussian clusters, and 15% more rows that are uniform in their box and have label -1."""
    rng = np.random.default_rng(0)
    y = np.arange(n) % len(variances)
    centers = rng.uniform(-10, 10, (len(variances), d))
    X = centers[y] + np.sqrt(variances)[y, None] * rng.standard_normal((n, d))
    noise = rng.uniform(X.min(axis=0), X.max(axis=0), (n * 15 // 100, d))
    return np.vstack([X, noise]), np.append(y, np.full(len(noise), -1))


def noise_test(data):
    X, y = data
    labels = KRDBSCAN(20).fit_predict(X)
    found, lost = ((labels[rows] < 0).mean() for rows in (y < 0, y >= 0))
    rand = adjusted_rand_score(y, labels)
    return f"noise found {found:.1%}, clean rows lost {lost:.2%}, adjusted Rand {rand:.3f}"


def small_public_sets():
    labelled("papers/iris")  # Without the folder, this skips the row.
    folder = Path(os.environ["DENSEPEAK_DATA"])
    files = [*folder.glob("papers/*.npz"), *folder.glob("battery/*.npz")]
    sets = (labelled(f"{file.parent.name}/{file.stem}") for file in files)
    return [(X, y) for X, y in sets if len(X) <= 10_000]


def mean_quality(sets):
    scores = [adjusted_rand_score(y[y >= 0], KRDBSCAN().fit_predict(X)[y >= 0]) for X, y in sets]
    return f"mean adjusted Rand {np.mean(scores):.3f} on {len(sets)} sets"


def chosen(_, model):
    return f"K = {model.n_neighbors_}, {model.n_clusters_} clusters"


def cases():
    fixed, automatic = fit(KRDBSCAN, n_neighbors=K), fit(KRDBSCAN, "automatic K", chosen)
    relatives = [fit(kind, n_neighbors=K) for kind in (RNNDBSCAN, ISDBSCAN, RECORD)]
    peers = [
        Contender("sklearn-ann", sklearn_ann, agrees=rand_index),
        Contender("scikit-learn DBSCAN", dbscan, with_radius),
    ]
    untuned = Contender("fast_hdbscan", fast_hdbscan)
    for data, n, d in (blobs, 200, 2), (blobs, 20_000, 2), (lattice, 20_000, 8):
        name = f"K = 16, {data.__name__}, {size(n, d)}"
        yield Case(name, partial(data, n, d), [fixed, automatic, *peers, untuned])
    for data, n, d in (blobs, 200, 768), (cloud, 10_000, 768):
        name = f"K = 16, {data.__name__}, {size(n, d)}"
        yield Case(name, partial(data, n, d), [fixed, automatic, *peers])
    alone = fit(KRDBSCAN, "one thread", n_neighbors=K, n_jobs=1)
    query = Contender("pykdtree, query only", pykdtree_query, spatially_sorted)
    everyone = [fixed, automatic, alone, *relatives, query]
    yield Case("K = 16, blobs, 1M x 2", partial(blobs, 10**6, 2), everyone)
    yield Case("K = 16, blobs, 10M x 3", partial(blobs, 10**7, 3), [fixed], large=True)
    for name in ("large/geonames_cities", "papers/letter"):
        yield Case(f"K = 16, {name}", partial(public, name), [fixed, automatic])

    graph = Contender("kneighbors", lambda X: kneighbors(X, K))
    peaks = [fit(kind, n_clusters=20, n_neighbors=K) for kind in (DPCKNN, FKNNDPC)]
    tables = (blobs, 10**6, 2), (uniform, 10**6, 2), (blobs, 200_000, 8), (cloud, 20_000, 128)
    for data, n, d in tables:
        name = f"peaks, {data.__name__}, {size(n, d)}"
        yield Case(name, partial(data, n, d), [graph, *peaks])

    contender = Contender("KRDBSCAN", mean_quality, agrees=lambda verdict, _: verdict)
    yield Case("automatic K, public sets", small_public_sets, [contender])
    for name, shape in NOISE_SETS.items():
        contender = Contender("KRDBSCAN", noise_test, agrees=lambda verdict, _: verdict)
        yield Case(f"noise, {name}", partial(noisy_clusters, *shape), [contender], large=True)
