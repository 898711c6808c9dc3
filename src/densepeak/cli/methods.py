"""The table of methods, the flags of their options, and building an estimator from flags."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

import densepeak
from densepeak.cli.flags import Numbers, Option, given

METHODS = {
    "density-peaks": "DensityPeaks",
    "dpc": "DPC",
    "sdpc": "SDPC",
    "dpc-knn": "DPCKNN",
    "fknn-dpc": "FKNNDPC",
    "krdbscan": "KRDBSCAN",
    "rnn-dbscan": "RNNDBSCAN",
    "is-dbscan": "ISDBSCAN",
    "record": "RECORD",
    "ndk-means": "NDKMeans",
}
DEFAULT_METHOD = "density-peaks"


OPTIONS = {
    "n_clusters": Option(
        "-k --n-clusters", int, "Number of clusters. [default: found; ndk-means: 8]", "N"
    ),
    "noise": Option("--noise/--no-noise", bool, "Label outliers -1 (density-peaks). [default: on]"),
    "kernel": Option(
        "--kernel", click.Choice(["gaussian", "cutoff"]), "Density kernel (dpc, sdpc)."
    ),
    "cutoff": Option("--cutoff", float, "Radius of the kernel (dpc, sdpc).", "X"),
    "cutoff_percent": Option(
        "--cutoff-percent", float, "The same as a percentile of distances.", "X"
    ),
    "halo": Option("--halo/--no-halo", bool, "Label each cluster's fringe -1 (dpc, sdpc)."),
    "screen_ratio": Option(
        "--screen-ratio", float, "Share of grid cells to screen out (sdpc).", "X"
    ),
    "cell_scale": Option("--cell-scale", float, "Factor on the side of a grid cell (sdpc).", "X"),
    "assign": Option(
        "--assign", click.Choice(["retained", "center"]), "What a screened row follows (sdpc)."
    ),
    "restore_cutoffs": Option(
        "--restore-cutoffs", float, "Restore rows this many cutoffs away (sdpc).", "X"
    ),
    "n_neighbors": Option(
        "--n-neighbors", int, "Neighbours of a row, in the neighbour methods.", "N"
    ),
    "unit": Option("--unit", float, "Unit of distance (dpc-knn, fknn-dpc).", "X"),
    "pca_variance": Option(
        "--pca-variance", float, "Share of variance to project on (dpc-knn).", "X"
    ),
    "min_cluster_size": Option("--min-cluster-size", int, "Smallest cluster (krdbscan).", "N"),
    "reach": Option("--reach", float, "How far a cluster takes in rows (krdbscan).", "X"),
    "refine": Option(
        "--refine/--no-refine", bool, "Improve on Lloyd's result (ndk-means). [default: on]"
    ),
    "init": Option("--init", str, "A table of starting centres (ndk-means).", "FILE"),
    "max_iter": Option("--max-iter", int, "Most iterations (ndk-means).", "N"),
    "metric": Option(
        "--metric", str, "euclidean, cosine, haversine, precomputed, manhattan, ...", "NAME"
    ),
    "metric_params": Option(
        "--metric-param", str, "A parameter of the metric.", "NAME=X", multiple=True
    ),
    "box_size": Option("--box-size", Numbers(float), "Side or sides of a periodic box."),
    "n_jobs": Option("-j --n-jobs", int, "Threads. [default: every usable core]", "N"),
}

CUTS = {
    "min_density": Option("--min-density", float, "Centres have at least this density.", "X"),
    "min_delta": Option("--min-delta", float, "Centres are this far from any denser row.", "X"),
    "min_prominence": Option(
        "--min-prominence", float, "Centres are this prominent (density-peaks).", "X"
    ),
    "centers": Option("--centers", Numbers(int), "The centres, as data rows counted from 0."),
}


def estimator_class(method: str) -> Any:
    return getattr(densepeak, METHODS[method])


def accepted(method: str) -> set[str]:
    """The names in OPTIONS and CUTS that apply to a method, by its signatures."""
    estimator = estimator_class(method)
    names = set(inspect.signature(estimator).parameters)
    if hasattr(estimator, "recut"):
        names |= set(inspect.signature(estimator.recut).parameters)
    return names


def inapplicable(method: str, flags: Mapping[str, Any]) -> list[str]:
    """The given flags that a method has no use for. Every method is Euclidean if asked to be."""
    names = given(flags, [*OPTIONS, *CUTS]).keys() - accepted(method)
    return sorted(names - {"metric"} if flags.get("metric") == "euclidean" else names)


def build_estimator(method: str, flags: Mapping[str, Any], verbose: bool = False) -> Any:
    """An unfitted estimator. `init` is left to the caller, who knows the columns to read."""
    for name in inapplicable(method, flags):
        takers = ", ".join(other for other in METHODS if name in accepted(other))
        flag = (OPTIONS | CUTS)[name].flag
        raise click.UsageError(f"{flag} does not apply to --method {method}; it is for {takers}")
    options = given(flags, (OPTIONS.keys() & accepted(method)) - {"init"})
    if "metric_params" in options:
        options["metric_params"] = dict(map(_metric_parameter, options["metric_params"]))
    if len(options.get("box_size", ())) == 1:
        (options["box_size"],) = options["box_size"]
    return estimator_class(method)(**options, verbose=verbose)


def _metric_parameter(text: str) -> tuple[str, float | list[float]]:
    name, _, value = text.partition("=")
    with suppress(ValueError):
        numbers = [float(part) for part in value.split(",")]
        return name, numbers[0] if len(numbers) == 1 else numbers
    raise click.UsageError(f"--metric-param takes a name and numbers, such as p=3, not {text!r}")


def chosen_cut(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for `recut`; empty if the fit's own centres stand."""
    ways = given(flags, ["n_clusters", *CUTS])
    if len(ways) > 1 and ways.keys() != {"min_density", "min_delta"}:
        both = " and ".join((OPTIONS | CUTS)[name].flag for name in ways)
        raise click.UsageError(f"{both} are different ways to choose the centres; give one")
    return given(flags, CUTS)
