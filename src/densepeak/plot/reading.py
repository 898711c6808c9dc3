"""What the pictures need from a fitted estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from densepeak.estimators.inspection import own_rows
from densepeak.plot.projection import Plane, project
from densepeak.runtime.arrays import Floats, Points


def require(model: Any, attribute: str, picture: str) -> None:
    """Raise unless the model is fitted and has what the picture shows."""
    if not hasattr(model, "fit"):
        raise TypeError(f"{picture} takes a fitted estimator first; got {type(model).__name__}")
    check_is_fitted(model)
    if not hasattr(model, attribute):
        raise TypeError(f"{picture} needs {attribute}, which {type(model).__name__} does not have")


def fitted_table(model: Any, X: Any) -> Points:
    """The rows that were fitted, as numbers: X, or else the model's own copy."""
    if X is None:
        if (rows := own_rows(model)) is None:
            raise ValueError(f"this {type(model).__name__} does not keep all its rows: pass X")
        return rows
    table = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    if table.shape[0] != len(model.labels_):
        raise ValueError(
            f"X has {table.shape[0]:,} rows, but the model was fitted to {len(model.labels_):,}"
        )
    return table


def column_names(model: Any, X: Any) -> list[str] | None:
    names = getattr(model, "feature_names_in_", None) if X is None else getattr(X, "columns", None)
    return None if names is None else [str(name) for name in names]


def metric_of(model: Any, table: Points) -> Any:
    """The model's metric, unless the table has another width and so is a view of the caller's."""
    fitted = table.shape[1] == getattr(model, "n_features_in_", None)
    return getattr(model, "metric", None) if fitted else None


def plane_of(model: Any, table: Points, names: Sequence[str] | None) -> Plane:
    return project(table, metric_of(model, table), names)


def center_points(model: Any, plane: Plane) -> Floats | None:
    """Where the centres lie in the picture, if the method has any."""
    if hasattr(model, "center_indices_"):
        return np.asarray(plane.xy[model.center_indices_])
    if not hasattr(model, "inertia_"):
        return None
    count = len(model.cluster_centers_)
    sums = [np.bincount(model.labels_, column, count) for column in plane.xy.T]
    with np.errstate(invalid="ignore"):
        return np.column_stack(sums) / np.bincount(model.labels_, minlength=count)[:, None]
