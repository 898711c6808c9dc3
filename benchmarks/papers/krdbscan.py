"""Liu and Zhang: KRDBSCAN against its relatives on real sets, and under added noise."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks.data import labelled
from benchmarks.harness import print_table
from densepeak import ISDBSCAN, KRDBSCAN, RECORD, RNNDBSCAN

papers_form = partial(KRDBSCAN, min_cluster_size=1, reach=np.inf)
METHODS = {
    "KRDBSCAN": papers_form,
    "RNN-DBSCAN": RNNDBSCAN,
    "IS-DBSCAN": ISDBSCAN,
    "RECORD": RECORD,
}
SETS = ("wireless", "segment", "optdigits", "avila", "letter", "activity_arem")
NEIGHBORS = (5, 10, 15, 20, 30, 50, 100)
# Rows, columns, and the variance of each cluster.
NOISE_SETS = {
    "Ari1": (20_000, 30, (1, 10, 4)),
    "Ari2": (50_000, 50, (1, 5, 6, 10)),
    "Ari3": (30_000, 40, (1, 3, 8, 14, 17)),
}


def real_sets():
    for name in SETS:
        X, y = labelled(f"papers/{name}")
        cells = []
        for method in METHODS.values():
            found = [method(k).fit_predict(X) for k in NEIGHBORS]
            rand = np.mean([adjusted_rand_score(y, labels) for labels in found])
            information = np.mean([normalized_mutual_info_score(y, labels) for labels in found])
            cells.append(f"{rand:.2f} / {information:.2f}")
        yield name, *cells


def noisy_gaussians(n, d, variances, share):
    """Gaussian clusters with centres uniform in [-10, 10], and uniform noise labelled -1."""
    random = np.random.default_rng(0)
    y = np.arange(n) % len(variances)
    centers = random.uniform(-10, 10, (len(variances), d))
    X = centers[y] + np.sqrt(variances)[y, None] * random.standard_normal((n, d))
    noise = random.uniform(X.min(axis=0), X.max(axis=0), (round(share * n), d))
    return np.vstack([X, noise]), np.append(y, np.full(len(noise), -1))


def added_noise():
    for name, shape in NOISE_SETS.items():
        for title, method in (("the paper's", papers_form), ("default", KRDBSCAN)):
            sets = (noisy_gaussians(*shape, share) for share in (0, 0.05, 0.1, 0.15))
            yield name, title, *(adjusted_rand_score(y, method(20).fit_predict(X)) for X, y in sets)


def report():
    print_table("KRDBSCAN: adjusted Rand / NMI, mean over K", ["Set", *METHODS], real_sets())
    print_table(
        "KRDBSCAN: adjusted Rand with added noise, K = 20",
        ["Set", "Form", "0%", "5%", "10%", "15%"],
        added_noise(),
    )
