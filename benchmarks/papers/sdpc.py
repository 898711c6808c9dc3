"""Xu, Ding, Sun and Liao (2018): grid screening against density peaks and spectral methods."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale, normalize
from sklearn.utils.extmath import randomized_svd

from benchmarks.data import labelled
from benchmarks.harness import print_table
from densepeak import DPC, DPCKNN, FKNNDPC, SDPC
from densepeak.metrics import clustering_accuracy

PAPERS_FORM = {"assign": "center", "restore_cutoffs": np.inf}
# The paper's table 4. It ran the baselines on the first four sets only.
PUBLISHED_SDPC = {
    "iris": {0.3: 0.94},
    "seeds": {0.3: 0.8762},
    "waveform": {0.7: 0.6072, 0.5: 0.6218, 0.3: 0.6100},
    "ringnorm": {0.7: 0.5104, 0.5: 0.5231, 0.3: 0.6209},
    "pendigits": {0.7: 0.4200, 0.5: 0.4200, 0.3: 0.4205},
    "magic": {0.7: 0.5110, 0.6: 0.5110, 0.5: 0.5248},
}
PUBLISHED_BASELINES = {
    "iris": (0.94, 0.9600, 0.973, 0.8800, 0.8867),
    "seeds": (0.8524, 0.9143, 0.924, 0.8952, 0.9381),
    "waveform": (0.5808, 0.5840, 0.7030, 0.6180, 0.6186),
    "ringnorm": (0.5085, 0.5082, 0.5100, 0.5057, 0.9469),
}


def kernel_width(X):
    """gamma of a Gaussian kernel whose sigma is the median distance."""
    return 0.5 / np.median(pdist(X[:: 1 + len(X) // 1000], "sqeuclidean"))


def nystrom(X, k):
    """Normalised spectral clustering on a kernel approximated from half the rows."""
    features = Nystroem(gamma=kernel_width(X), n_components=len(X) // 2, random_state=0)
    Z = features.fit_transform(X)
    degrees = Z @ Z.sum(axis=0)
    vectors = randomized_svd(Z / np.sqrt(degrees)[:, None], k, random_state=0)[0]
    return KMeans(k, n_init=10, random_state=0).fit_predict(normalize(vectors))


def spectral(X, k):
    options = {"gamma": kernel_width(X), "eigen_solver": "lobpcg", "random_state": 0}
    return SpectralClustering(k, **options).fit_predict(X)


BASELINES = {
    "DPC": lambda X, k: DPC(k, cutoff_percent=2).fit_predict(X),
    "DPC-KNN": lambda X, k: DPCKNN(k, n_neighbors=3, unit=1).fit_predict(minmax_scale(X)),
    "FKNN-DPC": lambda X, k: FKNNDPC(k, n_neighbors=7, unit=1).fit_predict(minmax_scale(X)),
    "Nystrom": nystrom,
    "Spectral": spectral,
}


def centres_found():
    for name in ("a2", "a3", "s2", "twenty", "fourty", "dpc_fig2b"):
        X, y = labelled(f"papers/{name}")
        k, clean = y.max() + 1, y >= 0
        screened, exact = (method(k, cutoff_percent=1).fit(X) for method in (SDPC, DPC))
        found = len(set(y[screened.center_indices_]) - {-1})
        scores = (adjusted_rand_score(y[clean], m.labels_[clean]) for m in (screened, exact))
        yield name, f"{found} of {k}", f"{screened.retained_.mean():.0%}", *scores


def screened_accuracy():
    for name, published in PUBLISHED_SDPC.items():
        X, y = labelled(f"papers/{name}")
        for ratio, figure in published.items():
            models = [
                SDPC(y.max() + 1, cutoff_percent=2, screen_ratio=ratio, **form).fit(X)
                for form in (PAPERS_FORM, {})
            ]
            scores = (clustering_accuracy(y, model.labels_) for model in models)
            yield name, str(ratio), figure, *scores, f"{models[0].retained_.mean():.0%}"


def baseline_accuracy():
    for name, published in PUBLISHED_BASELINES.items():
        X, y = labelled(f"papers/{name}")
        scores = [clustering_accuracy(y, method(X, y.max() + 1)) for method in BASELINES.values()]
        yield (
            name,
            *(f"{ours:.3f} ({theirs:.3f})" for ours, theirs in zip(scores, published, strict=True)),
        )


def report():
    print_table(
        "SDPC: centres at ratio 0.7 and 1%",
        ["Set", "Clusters with a centre", "Rows kept", "Adjusted Rand", "That of DPC"],
        centres_found(),
    )
    print_table(
        "SDPC: accuracy at 2%",
        ["Set", "Ratio", "Published", "The paper's form", "Default form", "Rows kept"],
        screened_accuracy(),
    )
    print_table(
        "SDPC: accuracy of the baselines (published)", ["Set", *BASELINES], baseline_accuracy()
    )
