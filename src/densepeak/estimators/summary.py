"""A few lines about a fitted estimator."""

from html import escape
from typing import Any

import numpy as np

_CHOSEN = ("cutoff", "n_neighbors", "min_cluster_size", "unit", "n_iter", "inertia")
_MOST_SIZES = 10


def chosen_values(model: Any) -> dict[str, str]:
    """The single numbers that a fit arrived at, by the names of their attributes less the `_`."""
    values = {name: getattr(model, f"{name}_", None) for name in _CHOSEN}
    return {name: f"{value:.6g}" for name, value in values.items() if value is not None}


def summary_lines(model: Any) -> dict[str, str]:
    labels = model.labels_
    noise, *sizes = np.bincount(labels + 1, minlength=1).tolist()
    listed = ", ".join(map(str, sizes[:_MOST_SIZES]))
    if len(sizes) > _MOST_SIZES:
        listed += f", ... (from {min(sizes)} to {max(sizes)})"
    lines = {
        "rows": f"{len(labels):,}",
        "clusters": f"{np.count_nonzero(sizes):,}",
        "sizes": listed,
        "noise": f"{noise:,} ({noise / len(labels):.1%})" if noise else "",
    }
    lines |= {f"{name}_": text for name, text in chosen_values(model).items()}
    return {name: text for name, text in lines.items() if text}


def summary_text(model: Any) -> str:
    lines = summary_lines(model)
    width = max(map(len, lines))
    return "\n".join([repr(model), *(f"  {name:<{width}}  {text}" for name, text in lines.items())])


def summary_html(model: Any) -> str:
    cell = 'style="text-align: left"'
    rows = (
        f"<tr><th {cell}>{name}</th><td {cell}>{escape(text)}</td></tr>"
        for name, text in summary_lines(model).items()
    )
    return f"<table>{''.join(rows)}</table>"
