"""DensityPeaks beside HDBSCAN, the other method that needs neither a count nor a radius."""

from functools import partial

from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

from benchmarks.data import blobs, cloud, public, size
from benchmarks.harness import Case, Contender
from densepeak import DensityPeaks


def fast_hdbscan(X):
    import fast_hdbscan

    return fast_hdbscan.HDBSCAN(min_cluster_size=15).fit_predict(X)


def likeness(ours, theirs):
    agreement = adjusted_rand_score(ours, theirs)
    return f"{ours.max() + 1} and {theirs.max() + 1} clusters, ARI {agreement:.3f}"


def cases():
    ours = Contender("DensityPeaks", lambda X: DensityPeaks().fit_predict(X))
    fast = Contender("fast_hdbscan", fast_hdbscan, agrees=likeness)
    plain = Contender(
        "scikit-learn HDBSCAN", lambda X: HDBSCAN(15, copy=True).fit_predict(X), agrees=likeness
    )
    for n in (200, 20_000):
        yield Case(f"blobs, {size(n, 2)}", partial(blobs, n, 2), [ours, plain, fast])
    yield Case("large/geonames_cities", partial(public, "large/geonames_cities"), [ours, fast])
    for n, d in [(10**6, 2), (200_000, 8)]:
        yield Case(f"blobs, {size(n, d)}", partial(blobs, n, d), [ours, fast], large=True)
    for n, d in [(200_000, 1), (20_000, 64)]:
        yield Case(f"blobs, {size(n, d)}", partial(blobs, n, d), [ours, fast], large=True)
    yield Case("one cloud, 1M x 2", partial(cloud, 10**6, 2), [ours])
    yield Case("blobs, 10M x 2", partial(blobs, 10**7, 2), [ours], large=True)
