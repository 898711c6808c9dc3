"""The command line, as whole processes."""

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
table["cluster"] = densepeak.DPC().fit_predict(table.select_dtypes("number"))
table.to_csv(sys.argv[2], index=False)
"""


def python(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def command(path, *flags):
    output = Path(FOLDER.name, "command.csv")
    python("-m", "densepeak", "cluster", path, "-q", "-o", output, *flags)
    return output


def script(path):
    output = Path(FOLDER.name, "script.csv")
    python("-c", SCRIPT, path, output)
    return output


def warm_parts(path):
    """The script's work in this process, where everything is imported and loaded."""
    from densepeak import DPC

    table = pd.read_csv(path)
    table["cluster"] = DPC().fit_predict(table.select_dtypes("number"))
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


def cases():
    imports = Contender(
        "import sklearn.cluster, pandas, numba",
        lambda _: python("-c", "import sklearn.cluster, pandas, numba"),
    )
    yield Case("example file", lambda: EXAMPLE, [Contender("densepeak cluster", command), imports])
    helper = Contender("densepeak --help", lambda _: python("-m", "densepeak", "--help"))
    yield Case("help", lambda: None, [helper, imports])

    contenders = [
        Contender("densepeak cluster -m dpc", lambda path: command(path, "-m", "dpc")),
        Contender("script: pandas and DPC", script, agrees=same_labels),
        Contender("the same without start-up", warm_parts, agrees=same_labels),
    ]
    million = partial(blobs, 10**6, 2)
    yield Case("1M x 2, 17 digits", partial(saved, million), contenders)
    yield Case("1M x 2, 3 decimals and a name", partial(saved, million, names=True), contenders)
    yield Case(
        "geonames_cities", partial(saved, partial(public, "large/geonames_cities")), contenders
    )
