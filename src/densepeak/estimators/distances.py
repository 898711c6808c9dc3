"""From the options `metric`, `metric_params` and `box_size` to a `Metric`."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import pairwise_distances

from densepeak.estimators.inputs import first_entry, stored_values
from densepeak.estimators.options import check_choice, check_number
from densepeak.runtime.arrays import Floats, Points
from densepeak.runtime.workers import Workers
from densepeak.search.metric import BOOLEAN, EMBEDDED, POWERS, ROUNDING, Metric, safe_scale
from densepeak.search.rows import distinct_rows

_OTHERS = (
    *("braycurtis", "canberra", "chebyshev", "correlation", "hamming", "mahalanobis"),
    *("manhattan", "minkowski", "seuclidean", "sqeuclidean", "jensenshannon", *BOOLEAN),
)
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
_BY_POWER = {2.0: "euclidean"} | {power: name for name, power in POWERS.items()}
_SPARSE = ("euclidean", "cosine", "manhattan")
_SLIP = 1e-2  # Precomputed distances may stray from a metric's by this share of the largest.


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
    if params and name in (*EMBEDDED, "manhattan", "precomputed"):
        raise ValueError(f"metric_params does not apply to metric={metric!r}")
    if box_size is not None and name != "euclidean":
        raise ValueError(f"box_size needs metric='euclidean'; got metric={metric!r}")
    if name == "precomputed":
        _check_precomputed(X, largest)
        return Metric(
            name, columns=None if weights is None or weights.all() else weights.nonzero()[0]
        )
    if issparse(X) and not takes_sparse(name, params, box_size):
        raise ValueError(
            f"sparse X needs metric={', '.join(map(repr, _SPARSE))} or a function, and no box_size"
        )
    if box_size is not None:
        return _periodic(box_size, X.shape[1])
    if name in EMBEDDED:
        scale = _scale(X, largest, weights) if name == "euclidean" else 1.0
        return Metric(name, scale=scale, sparse=issparse(X))
    if name in tuple(POWERS) and not params:
        if largest * 2 * X.shape[1] == np.inf:
            raise ValueError(f"X has values up to {largest:g}, whose {name} distances overflow")
        return Metric(name, sparse=issparse(X))
    if not callable(name) and not issparse(X):
        params = deepcopy(params) or _spread(name, X, weights)
        _try_params(name, params, X[:1])
    return Metric(name, params=tuple(params.items()), sparse=issparse(X))


def takes_sparse(metric: Any, params: Any, box_size: Any) -> bool:
    """Whether these options go with sparse rows of features."""
    with suppress(ValueError):
        name = _resolve(metric, params)[0]
        return box_size is None and (callable(name) or name in _SPARSE)
    return False


def check_signs(distances: Points, largest: float) -> None:
    """Refuse precomputed distances that are below 0 by more than rounding."""
    values, least = stored_values(distances), -ROUNDING * largest
    if values.min(initial=0) < least:
        row, column, value = first_entry(distances, values < least)
        raise ValueError(
            f"Negative values in data are not distances: X has {value:g} at row {row}, "
            f"column {column}"
        )


def _resolve(metric: Any, params: Any) -> tuple[Any, dict[str, Any]]:
    """One name for each metric, so that each of its spellings gets the fastest back end."""
    if params is not None and not isinstance(params, Mapping):
        raise ValueError(f"metric_params must be a dict; got {params!r}")
    params = dict(params or {})
    if callable(metric):
        return metric, params
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    check_choice("metric", name, (*EMBEDDED, "precomputed", *sorted(_OTHERS)))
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


def _spread(name: str, X: Floats, weights: Floats | None) -> dict[str, Any]:
    """What a metric would estimate from the rows, worked out once and whatever their order."""
    if name not in ("seuclidean", "mahalanobis"):
        return {}
    rows = distinct_rows(X, weights, Metric(), Workers())
    centered = rows.points - np.average(rows.points, axis=0, weights=rows.weights)
    centered[:, np.ptp(rows.points, axis=0) == 0] = 0
    weighted = centered.T * (rows.weights / max(rows.weights.sum() - 1, 1))
    variance = (weighted * centered.T).sum(axis=1)
    variance[variance == 0] = 1  # A constant column adds nothing to any distance.
    if name == "seuclidean":
        return {"V": variance}
    units = np.outer(np.sqrt(variance), np.sqrt(variance))
    return {"VI": np.linalg.pinv(weighted @ centered / units, 1e-12, hermitian=True) / units}


def _try_params(name: str, params: dict[str, Any], row: Points) -> None:
    row = row.astype(bool) if name in BOOLEAN else row
    try:
        pairwise_distances(row, row.copy(), metric=name, **params)
    except (TypeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"metric_params does not suit metric={name!r}: {reason}") from None


def _check_precomputed(X: Points, largest: float) -> None:
    n = X.shape[0]
    if X.shape != (n, n):
        raise ValueError(f"metric='precomputed' needs a square matrix; got shape {X.shape}")
    check_signs(X, largest)
    if (own := X.diagonal() > _SLIP * largest).any():
        raise ValueError(
            f"row {own.argmax()} is at distance {X.diagonal()[own.argmax()]:g} from itself. "
            "metric='precomputed' takes distances, not similarities or connectivity"
        )
    for first in range(0, 0 if issparse(X) else n, 64):
        uneven = (
            np.abs(X[first:, first : first + 64] - X[first : first + 64, first:].T)
            > _SLIP * largest
        )
        if uneven.any():
            i, j = first + np.argwhere(uneven)[0]
            raise ValueError(
                f"metric='precomputed' needs a symmetric matrix; X[{i}, {j}] is {X[i, j]:g} "
                f"and X[{j}, {i}] is {X[j, i]:g}"
            )
