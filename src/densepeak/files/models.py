"""Saving and loading fitted estimators: a zip of JSON and NumPy arrays, which holds no code."""

import io
import math
import zipfile
from collections.abc import Mapping, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

import densepeak
from densepeak.files.archive import read_arrays, read_manifest, write_archive
from densepeak.files.atomic import atomic_write
from densepeak.files.scaling import Scaling
from densepeak.files.schema import FORMAT, PRIVATE_ATTRIBUTES, RECORDS, VERSION


class SavedModel(NamedTuple):
    estimator: Any
    columns: Sequence[str] | None  # the columns it was fitted on, if they are known
    named: bool  # False if their names are only positions in a file without a header
    scaling: Scaling | None


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to one file, which `load` and `densepeak predict` read.

    The file holds the distinct training rows, except that of `NDKMeans`. It appears whole or
    not at all.

    Parameters
    ----------
    model : a fitted densepeak estimator, or a Pipeline of a StandardScaler and one
    path : str or path
    """
    first, scaling = model, None
    if isinstance(model, Pipeline) and [type(step) for _, step in model.steps[:-1]] == [
        StandardScaler
    ]:
        first, model = model[0], model[-1]
        check_is_fitted(first)
        zeros = np.zeros(first.n_features_in_)
        scaling = Scaling(
            first.mean_ if first.with_mean else zeros, first.scale_ if first.with_std else zeros + 1
        )
    names = getattr(first, "feature_names_in_", None)
    saved = SavedModel(model, None if names is None else list(names), names is not None, scaling)
    with atomic_write(Path(path)) as file:
        write_model(saved, file)


def load(path: str | PathLike[str]) -> Any:
    """Read a file that `save` or `--save-model` wrote, in this version or an earlier one.

    Returns
    -------
    The fitted estimator. If it was fitted on scaled columns, a scikit-learn Pipeline that scales
    them first, and whose last step is the estimator.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or has a newer format.
    """
    model, columns, named, scaling = read_model(Path(path))
    first = model
    if scaling is not None:
        first = StandardScaler()
        first.mean_, first.scale_ = scaling
        first.n_features_in_ = model.n_features_in_
        model = Pipeline([("scale", first), ("cluster", model)])
    if named:
        first.feature_names_in_ = np.array(columns, dtype=object)
    return model


def write_model(saved: SavedModel, file: IO[bytes]) -> None:
    model = saved.estimator
    name = type(model).__name__
    if _estimator_class(name) is not type(model):
        raise TypeError(f"only densepeak's own estimators can be saved, not a {name}")
    check_is_fitted(model)
    parameters = model.get_params()
    stored_names = {attribute: stored for stored, attribute in PRIVATE_ATTRIBUTES.items()}
    state = {
        key if _is_public(key) else stored_names[key]: value
        for key, value in model.__getstate__().items()
        if key not in parameters and key != "feature_names_in_"
    }
    arrays: dict[str, Any] = {}
    content = {
        "columns": saved.columns,
        "named": saved.named,
        "scaling": saved.scaling and saved.scaling._asdict(),
        "parameters": parameters,
        "state": state,
    }
    manifest = {"format": FORMAT, "version": VERSION, "written_by": densepeak.__version__}
    manifest |= {"estimator": name} | {
        key: _encode(value, key, arrays) for key, value in content.items()
    }
    write_archive(manifest, arrays, file)


def read_model(path: Path) -> SavedModel:
    file = path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())  # zip must seek
    try:
        with file, zipfile.ZipFile(file) as archive:
            manifest = read_manifest(archive)
            if manifest["format"] != FORMAT:
                raise ValueError("it has another format")
            if manifest["version"] <= VERSION:
                arrays = read_arrays(archive)
                if _estimator_class(manifest["estimator"]):
                    return _restore(manifest, arrays)
    except MemoryError:
        raise
    except Exception as error:  # damage shows up as any exception of zipfile, json or NumPy
        raise ValueError(f"{path} is not a densepeak model, or is damaged: {error}") from error
    raise ValueError(
        f"{path} holds a {manifest.get('estimator')} in format version {manifest['version']}, "
        f"which is newer than densepeak {densepeak.__version__} reads; upgrade densepeak"
    )


def _restore(manifest: Mapping[str, Any], arrays: Mapping[str, Any]) -> SavedModel:
    model = _estimator_class(manifest["estimator"])(**_decode(manifest["parameters"], arrays))
    for name, value in _decode(manifest["state"], arrays).items():
        vars(model)[name if _is_public(name) else PRIVATE_ATTRIBUTES[name]] = value
    check_is_fitted(model)
    scaling = _decode(manifest["scaling"], arrays)
    return SavedModel(model, manifest["columns"], manifest["named"], scaling and Scaling(**scaling))


def _estimator_class(name: str) -> Any:
    found = getattr(densepeak, name) if name in densepeak.__all__ else None
    return found if isinstance(found, type) and issubclass(found, ClusterMixin) else None


def _is_public(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _encode(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    """A value as JSON. Arrays go into `arrays`, named after where they occur."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: _encode(item, f"{name}/{key}", arrays) for key, item in value.items()}
    if sparse.issparse(value):
        rows = value.tocsr()
        parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
        return {"$sparse": list(rows.shape), **_encode(parts, name, arrays)}
    if hasattr(value, "_fields"):
        kind = next(kind for kind in RECORDS if _record_class(kind) is type(value))
        fields = dict(zip(RECORDS[kind][1], value, strict=True))
        return {"$record": kind, **_encode(fields, name, arrays)}
    if isinstance(value, tuple):
        return {"$tuple": _encode(list(value), name, arrays)}
    if isinstance(value, list):
        return [_encode(item, f"{name}/{i}", arrays) for i, item in enumerate(value)]
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} is {value!r}, which cannot be saved: a model file holds no code")
    arrays[f"{name}.npy"] = array
    return {"$array": f"{name}.npy"}


def _decode(value: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return float(value["$float"])
    if "$array" in value:
        return arrays[value["$array"]]
    parts = {key: _decode(item, arrays) for key, item in value.items()}
    if "$tuple" in parts:
        return tuple(parts["$tuple"])
    if "$sparse" in parts:
        return sparse.csr_array(
            (parts["data"], parts["indices"], parts["indptr"]), shape=tuple(parts["$sparse"])
        )
    if kind := parts.pop("$record", None):
        return _record_class(kind)(*(parts[field] for field in RECORDS[kind][1][: len(parts)]))
    return parts


def _record_class(kind: str) -> Any:
    module, _, name = RECORDS[kind][0].rpartition(".")
    return getattr(import_module(f"densepeak.{module}"), name)
