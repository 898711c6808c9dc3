"""Score every method, and its peers, against reference labels: by set and in the mean.

The score is the adjusted Rand index over the rows that the reference does not call noise. Rows that
a method calls noise count as one more cluster. Nothing is scaled. A single cloud has no such score.
"""

import importlib.util
import os
import re
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.neighbors import KNeighborsClassifier

import densepeak
from benchmarks.data import labelled
from benchmarks.harness import print_table
from benchmarks.held_out import held_out
from benchmarks.varied import SEALED, STUDIED, varied

MOST_ROWS = 10_000


def public_sets():
    """(name, X, labels) for the small labelled sets in the folder DENSEPEAK_DATA."""
    if "DENSEPEAK_DATA" not in os.environ:
        click.echo("The public sets are skipped: DENSEPEAK_DATA is not set.", err=True)
        return
    for part in ("papers", "battery"):
        for path in sorted(Path(os.environ["DENSEPEAK_DATA"], part).glob("*.npz")):
            X, truth = labelled(f"{part}/{path.stem}")
            if len(X) <= MOST_ROWS:
                yield path.stem, X, truth


def hdbscan_filled(X, _):
    labels = HDBSCAN(15, copy=True).fit_predict(X)
    found = labels >= 0
    return (
        KNeighborsClassifier(1).fit(X[found], labels[found]).predict(X) if found.any() else labels
    )


def genie(X, count):
    from genieclust import Genie

    return Genie(count).fit_predict(X)


def methods():
    """Each method's name, with (k) if it is told the count, and its function of (X, count)."""
    exported = (getattr(densepeak, name) for name in densepeak.__all__)
    kinds = [kind for kind in exported if hasattr(kind, "fit_predict")]
    found = {}
    for kind in kinds:
        if kind().get_params().get("n_clusters") is None:
            found[kind.__name__] = lambda X, _, kind=kind: kind().fit_predict(X)
    found["HDBSCAN"] = lambda X, _: HDBSCAN(copy=True).fit_predict(X)
    found["HDBSCAN 15, filled"] = hdbscan_filled
    for kind in kinds:
        if "n_clusters" in kind().get_params():
            found[f"{kind.__name__} (k)"] = lambda X, count, kind=kind: kind(count).fit_predict(X)
    if importlib.util.find_spec("genieclust"):
        found["Genie (k)"] = genie
    else:
        click.echo("Genie is skipped: genieclust is not installed.", err=True)
    found["KMeans (k)"] = lambda X, count: KMeans(count, n_init=10, random_state=0).fit_predict(X)
    return found


def score(X, truth, method):
    with warnings.catch_warnings(action="ignore"):
        labels = method(X, int(truth.max()) + 1)
    clean = truth >= 0
    return {
        "ARI": adjusted_rand_score(truth[clean], labels[clean]) if truth.max() else np.nan,
        "Right count": labels.max() == truth.max(),
        "Noise F1": np.nan if clean.all() else f1_score(~clean, labels < 0, zero_division=0),
        "False noise": (labels < 0).mean() if clean.all() else np.nan,
    }


def show(title, table):
    rows = table.astype(object).fillna("").itertuples()
    print_table(title, ["", *table.columns], rows)


@click.command(help=__doc__)
@click.option("-m", "--method", default="", help="Run the methods whose name matches this pattern.")
@click.option("-k", "--match", default="", help="Run the sets whose name matches this pattern.")
@click.option("--varied", "large", is_flag=True, help="Run the varied tables, of up to 100k rows.")
def main(method, match, large):
    chosen = {name: run for name, run in methods().items() if re.search(method, name)}
    suites = {"Public sets": public_sets(), "Held-out shapes": held_out()}
    if large:
        suites = {"Studied tables": varied(STUDIED), "Sealed tables": varied(SEALED)}
    for title, sets in suites.items():
        scores = pd.DataFrame(
            {"set": name, "d": X.shape[1], "method": label, **score(X, truth, run)}
            for name, X, truth in sets
            if re.search(match, name)
            for label, run in chosen.items()
        )
        if scores.empty:
            continue
        scores["family"] = scores["set"].str.split("/").str[0]
        show(f"{title}, ARI", scores.pivot_table("ARI", "family", "method", sort=False))
        means = scores.groupby("method", sort=False).mean(numeric_only=True).drop(columns="d")
        means.insert(1, "ARI, d > 3", scores[scores["d"] > 3].groupby("method")["ARI"].mean())
        show(f"{title}, mean of {scores['set'].nunique()}", means.dropna(axis=1, how="all"))


if __name__ == "__main__":
    main()
