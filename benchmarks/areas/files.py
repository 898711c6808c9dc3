"""The command line, as whole processes, and reading files."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import blobs, public
from benchmarks.harness import Case, Contender

EXAMPLE = Path(__file__).parents[2] / "examples" / "stations.csv"
FOLDER = tempfile.TemporaryDirectory()
SCRIPT = """
import sys, densepeak, pandas
table = pandas.read_csv(sys.argv[1])
table["cluster"] = densepeak.DensityPeaks().fit_predict(table.select_dtypes("number"))
table.to_csv(sys.argv[2], index=False)
"""
FORMATS = {  # how pandas writes and reads each
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "npy": (lambda table, path: np.save(path, table), lambda path: pd.DataFrame(np.load(path))),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), pd.read_excel),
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
    from densepeak import DensityPeaks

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
    table = pd.DataFrame(blobs(rows, columns)).round(3).add_prefix("x")
    path = Path(FOLDER.name, f"table.{suffix}")
    FORMATS[suffix][0](table, path)
    return path


def read(path):
    from densepeak import read_table

    return read_table(path)


def cases():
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

    shapes = [(20_000, 2), (2_000_000, 2), (20_000, 768), (50, 20_000)]
    for suffix, (_, reader) in FORMATS.items():
        for rows, columns in shapes[:1] if suffix == "xlsx" else shapes:
            yield Case(
                f"read {suffix}, {rows:,} x {columns:,}",
                partial(stored, suffix, rows, columns),
                [Contender("read_table", read), Contender("pandas", reader, agrees=np.allclose)],
            )
