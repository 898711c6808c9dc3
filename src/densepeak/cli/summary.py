"""What a command reports about its work, for people and as JSON."""

import json
from collections.abc import Mapping
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from densepeak.cli.fitting import is_scalable
from densepeak.files.dataset import Dataset
from densepeak.files.names import listing

SCORES = {"accuracy": "accuracy", "adjusted_rand": "adjusted Rand", "nmi": "NMI"}
_CHOSEN = ("cutoff", "n_neighbors", "inertia")
_LOPSIDED = 100  # times the spread of the median column


def describe_data(
    file: str, data: Dataset, scale: str | None, advise: bool = True
) -> dict[str, Any]:
    return {
        "file": file,
        "rows": len(data.table.cells),
        "rows_skipped": len(data.table.cells) - len(data.rows),
        "columns": data.columns.used,
        "left_out": data.columns.left_out,
        "scale": scale,
        "notes": [*data.notes, *(_scale_advice(data) if advise and not scale else [])],
    }


def _scale_advice(data: Dataset) -> list[str]:
    """A note if one column's units leave the others no say in the distances."""
    if not is_scalable(data):
        return []
    with np.errstate(over="ignore", invalid="ignore"):
        spreads = data.X[:: max(1, len(data.X) // 10_000)].std(axis=0)
    varying = np.sort(spreads[spreads > 0])
    if len(varying) < 2 or varying[-1] < _LOPSIDED * varying[(len(varying) - 1) // 2]:
        return []
    widest = data.columns.used[spreads.argmax()]
    return [f"column {widest!r} dominates the distances; if units differ, give --scale standard"]


def describe_labels(labels: NDArray[np.intp], truth: NDArray[np.intp] | None) -> dict[str, Any]:
    sizes = np.bincount(labels[labels >= 0])
    found = {
        "n_clusters": int(np.count_nonzero(sizes)),
        "sizes": sizes.tolist(),
        "noise": int((labels < 0).sum()),
    }
    if truth is None:
        return found
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    from densepeak.metrics import clustering_accuracy

    scorers = (clustering_accuracy, adjusted_rand_score, normalized_mutual_info_score)
    known = truth >= 0
    scores = (float(score(truth[known], labels[known])) for score in scorers)
    return found | dict(zip(SCORES, scores, strict=True))


def describe_choices(model: Any) -> dict[str, Any]:
    values = {name: getattr(model, f"{name}_", None) for name in _CHOSEN}
    return {name: np.asarray(value).item() for name, value in values.items() if value is not None}


def describe_model(model: Any, data: Dataset) -> dict[str, Any]:
    """What the method chose, with its centres as rows of the table."""
    found = describe_choices(model)
    if hasattr(model, "center_indices_"):
        found["centers"] = data.rows[model.center_indices_].tolist()
    return found


def data_lines(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    scaled = f" (scaled: {summary['scale']})" if summary["scale"] else ""
    reasons: dict[str, list[str]] = {}
    for name, why in summary["left_out"].items():
        reasons.setdefault(why, []).append(name)
    lines = [
        ("Rows", f"{summary['rows']:,}"),
        ("Columns", listing(summary["columns"], 30) + scaled),
        ("Left out", "; ".join(f"{listing(names)} ({why})" for why, names in reasons.items())),
    ]
    return lines + [("Note", note) for note in summary["notes"]]


def show_lines(lines: list[tuple[str, str]]) -> None:
    click.echo("\n".join(f"{title:<9} {text}" for title, text in lines if text), err=True)


def show(summary: Mapping[str, Any], flags: Mapping[str, Any]) -> None:
    if flags["json"]:
        click.echo(json.dumps(summary, indent=2))
    if flags["json"] or flags["quiet"]:
        return
    chosen = [f"{name} {summary[name]:.6g}" for name in _CHOSEN if name in summary]
    sizes = listing(summary["sizes"])
    noise = summary["noise"]
    share = noise / (summary["rows"] - summary["rows_skipped"])
    scores = (f"{title} {summary[name]:.4f}" for name, title in SCORES.items() if name in summary)
    column = summary["cluster_column"]
    show_lines(
        [
            *data_lines(summary),
            ("Method", ", ".join([summary["method"], *chosen, f"{summary['seconds']:.2f} s"])),
            ("Clusters", f"{summary['n_clusters']:,}" + (f" (rows: {sizes})" if sizes else "")),
            ("Noise", f"{noise:,} ({share:.1%}), labelled -1" if noise else ""),
            ("Scores", ", ".join(scores)),
            (
                "Note",
                "" if column == "cluster" else f"cluster was taken, so the new one is {column}",
            ),
            ("Wrote", ", ".join(summary["wrote"])),
        ]
    )
