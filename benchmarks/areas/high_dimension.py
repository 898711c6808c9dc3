"""Many columns, where most pairs have to be looked at."""

from functools import partial

import numpy as np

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


def cases():
    contenders = [
        Contender("kneighbors", lambda X: kneighbors(X, K)),
        Contender("faiss flat, float32", faiss_flat, lambda X: X.astype("f4"), agree_to(1e-3)),
        Contender("DPC()", DPC().fit_predict),
        Contender('DPC(kernel="cutoff")', DPC(kernel="cutoff").fit_predict),
    ]
    for n, d in [(200, 768), (1000, 128), (5000, 128), (50_000, 32), (50_000, 128), (20_000, 768)]:
        yield Case(f"cloud, {size(n, d)}", partial(cloud, n, d), contenders)
    yield Case("mnist_5k", lambda: public("large/mnist_5k").astype(float), contenders)
    yield Case("blobs, 50k x 50", partial(blobs, 50_000, 50), contenders)
