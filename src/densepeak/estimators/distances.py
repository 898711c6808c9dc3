"""From the options `metric`, `metric_params` and `box_size` to a `Metric`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import issparse

from densepeak.estimators.axes import column_weights, find_axes
from densepeak.estimators.inputs import stored_values
from densepeak.estimators.options import check_choice, check_number
from densepeak.estimators.precomputed import check_matrix
from densepeak.runtime.arrays import Floats, Points
from densepeak.runtime.workers import Workers
from densepeak.search.metric import BOOLEAN, EMBEDDED, POWERS, Metric, safe_scale
from densepeak.search.rows import distinct_rows
from densepeak.search.space import FORMULAS

_OTHERS = (*POWERS, *FORMULAS, *BOOLEAN, "jensenshannon", "mahalanobis", "seuclidean")
_ALIASES = {
    "l2": "euclidean",
    "nan_euclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
    "matching": "hamming",
    "sokalmichener": "rogerstanimoto",
}
_WEIGHTED = ("braycurtis", "canberra", "chebyshev", "correlation", "hamming", "sqeuclidean")
_PARAMS = dict.fromkeys((*_WEIGHTED, *BOOLEAN), ("w",)) | {
    "minkowski": ("p", "w"),
    "seuclidean": ("V",),
    "mahalanobis": ("VI",),
}
_BY_POWER = {2.0: "euclidean"} | {power: name for name, power in POWERS.items()}
_SPARSE = ("euclidean", "cosine", "manhattan")
_SUMS = (*POWERS, "minkowski", "sqeuclidean", "canberra", "braycurtis")  # of unbounded terms


def check_metric(
    metric: Any,
    params: Any,
    box_size: Any,
    X: Points,
    largest: float,
    weights: Floats | None = None,
) -> Metric:
    """The metric of a table whose values go up to `largest`."""
    name, params = _resolve(metric, params)
    if box_size is not None and name != "euclidean":
        raise ValueError(f"box_size needs metric='euclidean'; got metric={metric!r}")
    if name == "precomputed":
        check_matrix(X, largest)
        return Metric(name)
    if issparse(X) and not takes_sparse(name, params, box_size):
        raise ValueError(
            f"sparse X needs metric={', '.join(map(repr, _SPARSE))} or a function, and no box_size"
        )
    if box_size is not None:
        return _periodic(box_size, X.shape[1])
    if name == "euclidean":
        return Metric(name, scale=_scale(X, largest, weights), sparse=issparse(X))
    if name in ("seuclidean", "mahalanobis") or (name == "minkowski" and "w" in params):
        return _stretched(name, params, X, weights)
    if "w" in params and not callable(name):
        params["w"] = column_weights(params, X.shape[1])
    found = Metric(name, params=tuple(params.items()), sparse=issparse(X))
    check_range(found, X)
    return found


def check_range(metric: Metric, X: Points) -> None:
    """Refuse values whose distances could overflow, under a metric that has no `scale` for it."""
    if metric.name not in _SUMS and metric.axes is None:
        return
    with np.errstate(over="ignore", invalid="ignore"):
        largest = np.abs(stored_values(metric.embed(X))).max(initial=0)
        power = min(dict(metric.params).get("p", 1), 1)
        farthest = 2 * largest * np.float64(X.shape[1]) ** (1 / power)
        if not (farthest**2 if metric.name == "sqeuclidean" else farthest) < np.inf:
            raise ValueError(f"X has values up to {abs(X).max():g}, whose distances overflow")


def takes_sparse(metric: Any, params: Any, box_size: Any) -> bool:
    """Whether these options go with sparse rows of features."""
    with suppress(ValueError):
        name = _resolve(metric, params)[0]
        return box_size is None and (callable(name) or name in _SPARSE)
    return False


def _resolve(metric: Any, params: Any) -> tuple[Any, dict[str, Any]]:
    """One name for each metric, so that each of its spellings gets the fastest back end."""
    if params is not None and not isinstance(params, Mapping):
        raise ValueError(f"metric_params must be a dict; got {params!r}")
    params = dict(params or {})
    if callable(metric):
        return metric, params
    params = {key: value for key, value in params.items() if value is not None}
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    check_choice("metric", name, (*EMBEDDED, "precomputed", *sorted(_OTHERS)))
    if unknown := params.keys() - set(_PARAMS.get(name, ())):
        takes = " and ".join(_PARAMS.get(name, ())) or "none"
        raise ValueError(
            f"metric_params has {unknown.pop()!r}, which does not apply to metric={metric!r}: "
            f"it takes {takes}"
        )
    if name == "minkowski":
        power = check_number("p in metric_params", params.get("p", 2), "(0, inf]")
        if params.keys() <= {"p"} and power in _BY_POWER:
            return _BY_POWER[power], {}
    return name, params


def _scale(X: Points, largest: float, weights: Floats | None) -> float:
    """Rows of weight 0 have no say in it."""
    if weights is not None and not weights.all():
        largest = float(np.abs(stored_values(X[weights > 0])).max(initial=0))
    return safe_scale(largest)


def _periodic(box_size: Any, d: int) -> Metric:
    sizes = [check_number("box_size", size) for size in np.asarray(box_size, object).ravel()]
    if len(sizes) not in (1, d):
        raise ValueError(
            f"box_size must be one number, or one for each of the {d} columns; got {len(sizes)}"
        )
    return Metric("euclidean", np.full(d, sizes), safe_scale(max(sizes)))


def _stretched(name: str, params: dict[str, Any], X: Floats, weights: Floats | None) -> Metric:
    """A metric that is a Minkowski distance once the rows are multiplied by a matrix."""
    rows, power = distinct_rows(X, weights, Metric(), Workers()), params.get("p", 2)
    origin = np.quantile(rows.points, 0.5, axis=0, method="lower")
    plain, params_left = _resolve("minkowski", {"p": power})
    axes = find_axes(name, params, rows)
    metric = Metric(plain, params=tuple(params_left.items()), origin=origin, axes=axes)
    check_range(metric, X)
    if plain == "euclidean":
        return metric._replace(scale=safe_scale(np.abs(metric.embed(rows.points)).max()))
    return metric
