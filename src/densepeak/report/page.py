"""Filling the report's template."""

import base64
import copy
import hashlib
import json
import shlex
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from densepeak import __version__
from densepeak.estimators.summary import chosen_values
from densepeak.files.names import listing
from densepeak.plot.picker import asset, script
from densepeak.plot.picker.scene import Scene
from densepeak.plot.reading import plane_of
from densepeak.report.diagnostics import diagnostic_section
from densepeak.runtime.arrays import Ints, Points

_UNLISTED = ("n_jobs", "verbose")  # They never change a result.


def render_report(
    model: Any,
    X: Points,
    *,
    title: str,
    columns: Sequence[str],
    rows: Ints,
    command: Sequence[str],
    original: Points | None = None,
) -> str:
    """The report on a fitted model, which is left as it is.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        What was fitted.
    columns : the names of its columns
    rows : array of shape (n_samples,)
        The number that `--centers` gives each row.
    command : words
        The command that makes this fit, without any choice of centres: the page adds its own.
    original : array like X, optional
        The values before scaling, for the profiles and for a plot that is not a projection.
    """
    values = X if original is None else original
    distances = getattr(model, "metric", None) == "precomputed"
    plane = plane_of(model, values if X.shape[1] <= 2 else X, None if distances else columns)
    if values is not X and X.shape[1] <= 2:
        plane = plane._replace(equal=plane.equal and np.array_equal(values, X))
    scene = Scene(model, plane, None if distances else values, columns, np.asarray(rows))
    if hasattr(model, "recut") and not scene.basins:  # The page cannot name these centres.
        command = [*command, *_fitted_cut(model, rows)]
    data = {"scene": scene.describe(other_cuts=True), "command": _shell_text(model, command)}
    code = script("page")
    what = "distances" if distances else f"{len(columns):,} column{'s' * (len(columns) != 1)}"
    template = files("densepeak.report").joinpath("page.html").read_text(encoding="utf-8")
    return Template(template).substitute(
        title=escape(title),
        subtitle=f"{type(model).__name__} on {len(rows):,} row{'s' * (len(rows) != 1)}, {what}",
        diagnostic="" if scene.basins else diagnostic_section(model, X),
        settings=_settings(model, [] if distances else columns, scaled=original is not None),
        data=json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
        style=asset("picker.css"),
        script=code,
        digest=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
    )


def _fitted_cut(model: Any, rows: Ints) -> list[str]:
    if np.array_equal(copy.copy(model).recut(model.n_clusters_).labels_, model.labels_):
        return ["-k", str(model.n_clusters_)]
    return ["--centers", ",".join(map(str, rows[model.center_indices_]))]


def _shell_text(model: Any, command: Sequence[str]) -> str:
    if hasattr(model, "retained_") and model.n_clusters and model.retained_.all():
        # SDPC restores every row if it retained fewer than the count, which a pick replaces.
        command = [*command, "--restore-cutoffs", "0"]
    return shlex.join(command)


def _settings(model: Any, columns: Sequence[str], *, scaled: bool) -> str:
    options = {name: value for name, value in model.get_params().items() if name not in _UNLISTED}
    chosen = {name: value for name, value in chosen_values(model).items() if name in options}
    settings = {
        "Method": type(model).__name__,
        "Columns": listing(columns, 100) + " (scaled)" * scaled,
    }
    for name, value in options.items():
        if value is not None:
            settings[name] = "given" if np.ndim(value) > 1 else str(value)
        elif name in chosen:
            settings[name] = f"{chosen[name]} (chosen from the data)"
    settings["Version"] = f"densepeak {__version__}"
    pairs = ((name, text) for name, text in settings.items() if text)
    return "".join(f"<dt>{name}</dt><dd>{escape(text)}</dd>" for name, text in pairs)
