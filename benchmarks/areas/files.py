"""The command line, as whole processes; tables and models in files; the accuracy score."""

import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.data import blobs, public, size
from benchmarks.harness import Case, Contender
from densepeak import DensityPeaks, load, read_table, save
from densepeak.files.options import ReadOptions
from densepeak.files.reading import open_table
from densepeak.files.writing import write_table
from densepeak.metrics import clustering_accuracy

EXAMPLE = Path(__file__).parents[2] / "examples" / "stations.csv"
FOLDER = tempfile.TemporaryDirectory()
SCRIPT = """
import sys, densepeak, pandas
table = pandas.read_csv(sys.argv[1])
table["cluster"] = densepeak.DensityPeaks().fit_predict(table.select_dtypes("number"))
table.to_csv(sys.argv[2], index=False)
"""
WRITTEN = [(200, 2), (20_000, 2), (2_000, 768), (2_000_000, 2)]
READ = [(200, 2), (200, 768), (20_000, 2), (20_000, 768), (2_000_000, 2), (50, 20_000)]
READERS = {
    "csv": {"pandas": pd.read_csv, "pyarrow": lambda path: csv.read_csv(path).to_pandas()},
    "parquet": {"pandas": pd.read_parquet},
    "npy": {"numpy": lambda path: pd.DataFrame(np.load(path))},
    "xlsx": {"pandas": pd.read_excel},
}
WRITERS = {
    "csv": {"pandas": partial(pd.DataFrame.to_csv, index=False), "pyarrow": csv.write_csv},
    "parquet": {"pyarrow": parquet.write_table},
    "xlsx": {"pandas": partial(pd.DataFrame.to_excel, index=False)},
}
UNTIDY = {  # how each changes the lines of a clean file, and what pandas must then be told
    "clean": (lambda lines: lines, {}),
    "an empty row": (lambda lines: [*lines[:999], "", *lines[999:]], {}),
    "line ends in cells": (lambda lines: [f'{line},"a\nb"' for line in lines], {}),
    "short rows": (lambda lines: [lines[0] + ",note", *lines[1:]], {}),
    "currency": (lambda lines: [lines[0], *("$" + line for line in lines[1:])], {}),
    "decimal commas": (
        lambda lines: [line.replace(",", ";").replace(".", ",") for line in lines],
        {"sep": ";", "decimal": ","},
    ),
    "runs of spaces": (lambda lines: [line.replace(",", "   ") for line in lines], {"sep": r"\s+"}),
}


def python(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def command(path):
    output = Path(FOLDER.name, "command.csv")
    python("-m", "densepeak", "cluster", path, "-q", "-o", output)
    return output


def script(path):
    output = Path(FOLDER.name, "script.csv")
    python("-c", SCRIPT, path, output)
    return output


def warm_parts(path):
    """The script's work in this process, where everything is imported and loaded."""
    table = pd.read_csv(path)
    table["cluster"] = DensityPeaks().fit_predict(table.select_dtypes("number"))
    table.to_csv(output := Path(FOLDER.name, "parts.csv"), index=False)
    return output


def same_labels(*paths):
    return np.array_equal(*(pd.read_csv(path)["cluster"] for path in paths))


def saved(make, names=False):
    table = pd.DataFrame(make()).add_prefix("x")
    if names:
        table = table.round(3).assign(name=[f"item {row}" for row in table.index])
    table.to_csv(path := Path(FOLDER.name, "input.csv"), index=False)
    return path


def stored(suffix, rows, columns):
    table = pd.DataFrame(blobs(rows, columns).round(3)).add_prefix("x")
    path = Path(FOLDER.name, f"table.{suffix}")
    if suffix == "npy":
        np.save(path, np.ascontiguousarray(table))
    elif suffix == "xlsx":
        table.to_excel(path, index=False)
    else:
        WRITERS[suffix]["pyarrow"](pa.table(table), path)
    return path


def untidy(change):
    path = stored("csv", 500_000, 2)
    path.write_text("\n".join(change(path.read_text().replace('"', "").splitlines())) + "\n")
    return path


def same_second_column(ours, theirs):
    return np.array_equal(ours.iloc[:, 1], theirs.iloc[:, 1])


def labels_for(rows):
    return np.arange(rows) % 20


def write(suffix, table):
    path = Path(FOLDER.name, f"ours.{suffix}")
    with path.open("wb") as file:
        write_table(table, {"cluster": pa.array(labels_for(len(table.cells)))}, file, path)


def labelled_for(library, path):
    frame = pd.read_parquet(path)
    frame = pd.concat([frame, pd.Series(labels_for(len(frame)), name="cluster")], axis=1)
    return frame if library == "pandas" else pa.table(frame)


def write_with(writer, suffix, table):
    writer(table, Path(FOLDER.name, f"theirs.{suffix}"))


def dump(model, path):
    with path.open("wb") as file:
        pickle.dump(model, file, protocol=5)


def undump(path):
    with path.open("rb") as file:
        return pickle.load(file)


def keep(writer, model):
    path = Path(FOLDER.name, f"model.{writer.__module__}")
    path.unlink(missing_ok=True)
    writer(model, path)
    return path


def fitted(rows):
    return DensityPeaks().fit(blobs(rows, 2))


def labellings(rows, clusters):
    """Classes, and clusters that differ from them in a fifth of the rows."""
    random = np.random.default_rng(0)
    truth, other = random.integers(clusters, size=(2, rows))
    return truth, np.where(random.random(rows) < 0.2, other, truth)


def dense_accuracy(pair):
    shared = contingency_matrix(*pair)
    return shared[linear_sum_assignment(shared, maximize=True)].sum() / len(pair[0])


def cases():
    for group in command_cases, reading_cases, writing_cases, model_cases, accuracy_cases:
        yield from group()


def command_cases():
    imports = Contender(
        "import sklearn.cluster, pandas, numba",
        lambda _: python("-c", "import sklearn.cluster, pandas, numba"),
    )
    yield Case("example file", lambda: EXAMPLE, [Contender("densepeak cluster", command), imports])
    helper = Contender("densepeak --help", lambda _: python("-m", "densepeak", "--help"))
    yield Case("help", lambda: None, [helper, imports])

    contenders = [
        Contender("densepeak cluster", command),
        Contender("script: pandas and DensityPeaks", script, agrees=same_labels),
        Contender("the same without start-up", warm_parts, agrees=same_labels),
    ]
    million = partial(blobs, 10**6, 2)
    yield Case("1M x 2, 17 digits", partial(saved, million), contenders)
    yield Case("1M x 2, 3 decimals and a name", partial(saved, million, names=True), contenders)
    yield Case(
        "geonames_cities", partial(saved, partial(public, "large/geonames_cities")), contenders
    )


def shapes_for(suffix, shapes):
    return [(200, 2), (20_000, 2)] if suffix == "xlsx" else shapes


def reading_cases():
    ours = Contender("read_table", read_table)
    for suffix, readers in READERS.items():
        peers = [Contender(name, read, agrees=np.array_equal) for name, read in readers.items()]
        for shape in shapes_for(suffix, READ):
            yield Case(
                f"read {suffix}, {size(*shape)}", partial(stored, suffix, *shape), [ours, *peers]
            )
    for name, (change, options) in UNTIDY.items():
        peer = Contender("pandas", partial(pd.read_csv, **options), agrees=same_second_column)
        yield Case(f"untidy csv, {name}", partial(untidy, change), [ours, peer])


def writing_cases():
    for suffix, writers in WRITERS.items():
        opened = partial(open_table, options=ReadOptions())
        contenders = [Contender("densepeak", partial(write, suffix), opened)] + [
            Contender(name, partial(write_with, writer, suffix), partial(labelled_for, name))
            for name, writer in writers.items()
        ]
        for shape in shapes_for(suffix, WRITTEN):
            yield Case(
                f"write {suffix}, {size(*shape)}", partial(stored, "parquet", *shape), contenders
            )


def model_cases():
    ways = {
        "densepeak": (save, load),
        "pickle": (dump, undump),
        "joblib": (joblib.dump, joblib.load),
    }
    saving = [Contender(name, partial(keep, writer)) for name, (writer, _) in ways.items()]
    loading = [
        Contender(name, reader, partial(keep, writer)) for name, (writer, reader) in ways.items()
    ]
    for rows in 200, 20_000, 2_000_000:
        yield Case(f"save, {size(rows, 2)}", partial(fitted, rows), saving)
        yield Case(f"load, {size(rows, 2)}", partial(fitted, rows), loading)


def accuracy_cases():
    contenders = [
        Contender("clustering_accuracy", lambda pair: clustering_accuracy(*pair)),
        Contender("SciPy, dense", dense_accuracy, agrees=np.isclose),
    ]
    for rows, clusters in (200, 20), (20_000, 20), (2_000_000, 20), (2_000_000, 10_000):
        name = f"accuracy, {rows:,} rows in {clusters:,} clusters"
        yield Case(name, partial(labellings, rows, clusters), contenders)
