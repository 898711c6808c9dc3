"""`densepeak predict`."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from densepeak.cli import options
from densepeak.cli.flags import Sectioned, with_flags
from densepeak.cli.methods import METHODS, OPTIONS
from densepeak.files.names import listing, match_name

if TYPE_CHECKING:
    from densepeak.files.models import SavedModel
    from densepeak.files.table import Table

_COLUMNS = {
    "columns": options.COLUMNS["columns"]._replace(
        help="Columns to take for the model's, in its order. [default: those of the same names]"
    ),
    "truth": options.COLUMNS["truth"],
}


@click.command(cls=Sectioned)
@click.argument("model")
@click.argument("file")
@with_flags(options.OUTPUT)
@options.json_flag
@options.quiet_flag
@with_flags(_COLUMNS | {"n_jobs": OPTIONS["n_jobs"]})
@with_flags(options.READING, "Reading FILE")
def predict(model: str, file: str, **flags: Any) -> None:
    """Label the rows of FILE with a saved MODEL.

    MODEL comes from `densepeak cluster --save-model`, and brings its columns and their scaling.
    """
    from densepeak.cli import results, summary
    from densepeak.cli.fitting import open_source, rows_as_in_file
    from densepeak.files.columns import Choice
    from densepeak.files.dataset import make_dataset
    from densepeak.files.models import read_model

    options.check_targets(flags, [model, file])
    saved = read_model(Path(model))
    estimator = saved.estimator
    n_jobs = -1 if flags["n_jobs"] is None else flags["n_jobs"]
    estimator.set_params(n_jobs=n_jobs, verbose=options.shows_progress(flags))
    table = open_source(file, flags)
    choice = Choice(flags["columns"] or _model_columns(saved, table), truth=flags["truth"])
    data = make_dataset(table, choice, "euclidean")
    if data.X.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"the model needs {estimator.n_features_in_} columns, and the file gives "
            f"{data.X.shape[1]} ({listing(data.columns.used)}); choose them with --columns"
        )
    results.check_room(data, flags)

    began = time.perf_counter()
    with rows_as_in_file(data):
        labels = estimator.predict(saved.scaling.apply(data.X) if saved.scaling else data.X)
    method = next(method for method, name in METHODS.items() if name == type(estimator).__name__)
    found = summary.describe_data(file, data, saved.scaling and "as in the model", advise=False)
    found |= {"method": method, "seconds": time.perf_counter() - began}
    found |= summary.describe_labels(labels, data.truth()) | results.describe_output(data, flags)
    with ExitStack() as files:
        results.write_rows(data, {"cluster": data.spread(labels)}, flags, files)
    summary.show(found, flags)


def _model_columns(saved: "SavedModel", table: "Table") -> Sequence[str]:
    """The table's columns that stand for the model's; none if they are to be found as usual."""
    wanted = saved.columns or ()
    if saved.named and table.named:
        found = {name: match_name(name, table.columns) for name in wanted}
        if absent := [name for name, match in found.items() if match is None]:
            raise ValueError(
                f"the model needs the column {listing(absent)}, and the file has "
                f"{listing(table.names)}; name its {len(wanted)} columns with --columns"
            )
        return [match for match in found.values() if match]
    if not table.named and len(table.names) == saved.estimator.n_features_in_:
        return table.names
    return wanted if not table.named and set(wanted) <= set(table.names) else ()
