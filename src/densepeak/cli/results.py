"""The columns that a command adds to a table, and writing them."""

import io
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from densepeak.cli.options import targets
from densepeak.files.atomic import atomic_write
from densepeak.files.dataset import Dataset
from densepeak.files.writing import added_names, check_format, write_table

_VALUES = {
    "density": "density_",
    "delta": "delta_",
    "prominence": "prominence_",
    "probability": "probabilities_",
    "halo": "halo_",
    "retained": "retained_",
}
_MEMBERS = {"center": "center_indices_", "core": "core_sample_indices_"}
_MOST_DETAILS = len(_VALUES) + len(_MEMBERS) + 1


def details(model: Any, data: Dataset, X: Any) -> dict[str, pa.Array]:
    """What the method knows about each row besides its cluster. Yes and no are 1 and 0."""
    found = {name: getattr(model, source, None) for name, source in _VALUES.items()}
    if hasattr(model, "parent_"):
        found["parent"] = np.where(model.parent_ < 0, -1, data.rows[model.parent_])
    for name, source in _MEMBERS.items():
        if hasattr(model, source):
            found[name] = np.isin(np.arange(len(data.rows)), getattr(model, source))
    if hasattr(model, "inertia_"):
        found["distance"] = np.linalg.norm(X - model.cluster_centers_[model.labels_], axis=1)
    return {
        name: data.spread(values.astype(np.int64) if values.dtype == bool else values)
        for name, values in found.items()
        if values is not None
    }


def check_room(data: Dataset, flags: Mapping[str, Any]) -> None:
    """Refuse, before the work, a result too large for the format of --output."""
    if flags["output"]:
        rows, columns = data.table.cells.shape
        check_format(flags["output"], rows, columns + 1 + _MOST_DETAILS * flags.get("details", 0))


def describe_output(data: Dataset, flags: Mapping[str, Any]) -> dict[str, Any]:
    return {"cluster_column": added_names(data.table, ["cluster"])[0], "wrote": targets(flags)}


def write_rows(
    data: Dataset, added: Mapping[str, pa.Array], flags: Mapping[str, Any], files: ExitStack
) -> None:
    """Write the table to --output, which appears when `files` closes, or to standard output."""
    output = flags["output"]
    if output not in (None, Path("-")):
        write_table(data.table, added, files.enter_context(atomic_write(output)), output)
    elif not flags["json"]:
        files.close()  # so that a reader who stops early costs no other file
        stream: Any = sys.stdout.buffer
        if isinstance(stream, io.FileIO):  # unbuffered, it could write a part and raise nothing
            stream = files.enter_context(os.fdopen(stream.fileno(), "wb", closefd=False))
        write_table(data.table, added, stream, None)
        stream.flush()
