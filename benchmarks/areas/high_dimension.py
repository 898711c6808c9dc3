"""Many columns, sparse rows and given distances: where every pair has to be looked at."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from benchmarks.data import blobs, cloud, public, size
from benchmarks.harness import Case, Contender
from densepeak import DPC, kneighbors

K = 16


def faiss_flat(X):
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return np.sqrt(index.search(X, K + 1)[0][:, 1:])


def agree_to(tolerance):
    return lambda ours, theirs: np.allclose(ours[0], theirs, rtol=tolerance)


def documents(n, words=50_000, length=100):
    """Like TF-IDF rows: words drawn by Zipf's law, the rare ones weighing more."""
    rng = np.random.default_rng(0)
    columns = (words ** rng.random(n * length)).astype(np.int32)
    values = rng.random(n * length) * np.log1p(columns)
    rows = np.arange(n, dtype=np.int32).repeat(length)
    return sparse.csr_array((values, (rows, columns)), shape=(n, words))


def distances(n):
    return cdist(cloud(n, 16), cloud(n, 16))


def given(name, data, metric):
    peer = NearestNeighbors(n_neighbors=K, metric=metric, n_jobs=-1)
    contenders = [
        Contender("kneighbors", lambda X: kneighbors(X, K, metric=metric)),
        Contender("scikit-learn", lambda X: peer.fit(X).kneighbors()[0], agrees=agree_to(1e-9)),
        Contender("DPC()", DPC(metric=metric).fit_predict),
    ]
    return Case(name, data, contenders)


def cases():
    contenders = [
        Contender("kneighbors", lambda X: kneighbors(X, K)),
        Contender("faiss flat, float32", faiss_flat, lambda X: X.astype("f4"), agree_to(1e-3)),
        Contender("DPC()", DPC().fit_predict),
        Contender('DPC(kernel="cutoff")', DPC(kernel="cutoff").fit_predict),
    ]
    for n, d in [(1000, 128), (50_000, 32), (50_000, 128), (20_000, 768)]:
        yield Case(f"cloud, {size(n, d)}", partial(cloud, n, d), contenders)
    yield Case("mnist_5k", lambda: public("large/mnist_5k").astype(float), contenders)
    yield Case("blobs, 50k x 50", partial(blobs, 50_000, 50), contenders)
    yield given("sparse documents, 10k x 50000, cosine", partial(documents, 10_000), "cosine")
    yield given("cloud, 10k x 16, manhattan", partial(cloud, 10_000, 16), "manhattan")
    yield given("blobs, 200k x 2, manhattan", partial(blobs, 200_000, 2), "manhattan")
    yield given("blobs, 200k x 2, chebyshev", partial(blobs, 200_000, 2), "chebyshev")
    yield given("precomputed, 8k x 8k", partial(distances, 8000), "precomputed")
