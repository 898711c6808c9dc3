"""DPC and SDPC."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.areas.neighbors import pykdtree_query
from benchmarks.data import blobs, public, size, spatially_sorted
from benchmarks.harness import Case, Contender
from densepeak import DPC, SDPC

CUTOFFS = [
    (5000, 2, 1.433),
    (10**6, 2, 0.089),
    (10**6, 2, 1.433),
    (10**6, 3, 0.281),
    (10**6, 5, 0.751),
    (200_000, 8, 1.81),
    (50_000, 50, 8.25),
]


def fit(method, name=None, agrees=None, **options):
    return Contender(name or method.__name__, lambda X: method(**options).fit(X), agrees=agrees)


def ball_counts(cutoff):
    """The density alone, from SciPy. Rows are sorted for it, so the counts are compared sorted."""
    from scipy.spatial import cKDTree

    radius = np.nextafter(cutoff, 0)
    return Contender(
        "cKDTree, density only",
        lambda X: cKDTree(X).query_ball_point(X, radius, workers=-1, return_length=True) - 1,
        spatially_sorted,
        lambda model, counts: np.array_equal(np.sort(model.density_), np.sort(counts)),
    )


def pydpc_fit(X):
    from pydpc import Cluster

    return Cluster(X, fraction=0.02, autoplot=False)


def same_graph(model, peer):
    """pydpc's percentile is one position off the original program's."""
    close = np.allclose(model.density_, peer.density, rtol=1e-3, atol=1e-3)
    return close and np.isclose(model.delta_, peer.delta).mean() > 0.99


def rand_index(ours, theirs):
    return f"adjusted Rand {adjusted_rand_score(ours.labels_, theirs.labels_):.2f}"


def collinear(n):
    t = np.sort(np.random.default_rng(0).uniform(0, 100, n))
    return np.column_stack([t, 2 * t + np.random.default_rng(1).normal(0, 1e-6, n)])


def cases():
    for n, d, cutoff in CUTOFFS:
        ours = fit(DPC, n_clusters=20, kernel="cutoff", cutoff=cutoff)
        # Where SciPy takes minutes, densepeak runs alone.
        peers = [ball_counts(cutoff)] if d <= 3 and n * cutoff < 10**6 else []
        yield Case(f"cutoff {cutoff}, {size(n, d)}", partial(blobs, n, d), [ours, *peers])

    pydpc = Contender("pydpc", pydpc_fit, agrees=same_graph)
    for n in (2000, 20_000):
        contenders = [fit(DPC, cutoff_percent=2), pydpc]
        yield Case(f"Gaussian 2%, {size(n, 2)}", partial(blobs, n, 2), contenders, large=n > 2000)
    query = Contender("pykdtree, 16 neighbours", pykdtree_query, spatially_sorted)
    yield Case("defaults, 1M x 2", partial(blobs, 10**6, 2), [fit(DPC), query])

    for kernel in ("gaussian", "cutoff"):
        for n in (20_000, 200_000):
            options = {"n_clusters": 20, "kernel": kernel, "cutoff_percent": 2}
            contenders = [fit(SDPC, **options), fit(DPC, agrees=rand_index, **options)]
            yield Case(f"screened, {kernel} 2%, {size(n, 2)}", partial(blobs, n, 2), contenders)

    real = {name: partial(public, name) for name in ("large/geonames_cities", "large/skin")}
    real["papers/worms"] = partial(public, "papers/worms")
    real["sorted and nearly collinear, 200k x 2"] = partial(collinear, 200_000)
    for name, data in real.items():
        like = Contender("DPC on as many blobs", lambda X: DPC().fit(X), lambda X: blobs(*X.shape))
        yield Case(f"defaults, {name}", data, [fit(DPC), like])

    for n in (10**7, 5 * 10**7):
        cutoff = round(0.089 * (10**6 / n) ** 0.5, 5)
        ours = fit(DPC, n_clusters=20, kernel="cutoff", cutoff=cutoff)
        yield Case(f"cutoff {cutoff}, {size(n, 2)}", partial(blobs, n, 2), [ours], large=True)
