"""Luo, Yuan, Chen and Wang: grid seeding against other starts of Lloyd's iterations."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus
from sklearn.neighbors import LocalOutlierFactor

from benchmarks.data import labelled
from benchmarks.harness import print_table
from densepeak import NDKMeans
from densepeak.metrics import clustering_accuracy

K, TRIALS = 3, 200
PUBLISHED_GAIN = {"iris": 10.6, "seeds": 10.7, "new_thyroid": 13.0}  # points over random starts


def random_starts(X):
    random = np.random.default_rng(0)
    return [random.choice(np.unique(X, axis=0), K, replace=False) for _ in range(TRIALS)]


def plus_plus_starts(X):
    return [kmeans_plusplus(X, K, random_state=seed)[0] for seed in range(TRIALS)]


def outlier_factor_start(X):
    """Tang et al., reconstructed: max-min among the 90% of rows that are least like outliers."""
    factor = -LocalOutlierFactor().fit(X).negative_outlier_factor_
    inliers = X[np.argsort(factor, kind="stable")[: round(0.9 * len(X))]]
    chosen = [0]
    while len(chosen) < K:
        chosen.append(cdist(inliers, inliers[chosen]).min(axis=1).argmax())
    return [inliers[chosen]]


STARTS = {
    "NDK, the paper's form": lambda X: ["ndk"],
    "Random rows": random_starts,
    "k-means++": plus_plus_starts,
    "Outlier factor": outlier_factor_start,
}


def summary(models, y):
    scores = [(clustering_accuracy(y, m.labels_), m.n_iter_, m.inertia_) for m in models]
    return np.mean(scores, axis=0)


def seedings():
    for name, published in PUBLISHED_GAIN.items():
        X, y = labelled(f"papers/{name}")
        results = {
            title: summary([NDKMeans(K, refine=False, init=s).fit(X) for s in starts(X)], y)
            for title, starts in STARTS.items()
        }
        results["NDK, refined (default)"] = summary([NDKMeans(K).fit(X)], y)
        for title, (accuracy, iterations, inertia) in results.items():
            gain = f"{100 * (accuracy - results['Random rows'][0]):.1f}"
            gain += f" ({published})" if "paper" in title else ""
            yield name, title, accuracy, gain, f"{iterations:.1f}", f"{inertia:,.1f}"


def report():
    header = ["Set", "Start", "Accuracy", "Points over random (published)", "Iterations", "Inertia"]
    print_table("NDK-means: three clusters", header, seedings())
