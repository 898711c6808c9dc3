import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from spread import MIXED

from densepeak import DPC
from densepeak.cli import commands
from densepeak.distributed.engines.connect import dask_client

TABLE = pd.DataFrame(MIXED, columns=["x", "y"]).assign(id=np.arange(len(MIXED)), name="007")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    TABLE.to_parquet("my rows.parquet")
    TABLE[:300].to_parquet("parts/a.parquet", index=False)
    TABLE[300:].to_parquet("parts/b.parquet", index=False)
    return tmp_path


@pytest.fixture(scope="module")
def address():
    with dask_client(workers=1) as client:
        yield client.scheduler.address


def cluster(line):
    return CliRunner().invoke(commands, f"cluster {line}", catch_exceptions=False)


@pytest.mark.parametrize(("engine", "source"), [("spark", "my rows.parquet"), ("dask", "parts")])
def test_a_local_cluster_gives_the_labels_of_one_machine(engine, source, request):
    if engine == "spark":
        request.getfixturevalue("java")
    flags = f"-m dpc -k 4 --engine {engine} --partitions 2 -j 2 -o out.parquet --json".split()
    command = [sys.executable, "-m", "densepeak", "cluster", source, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    model, summary = DPC(4).fit(MIXED), json.loads(done.stdout)
    expected = TABLE.assign(cluster=model.labels_)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected, check_dtype=False)
    assert summary["columns"] == ["x", "y"]
    assert summary["sizes"] == np.bincount(model.labels_).tolist()
    assert (summary["cutoff"], summary["stats"]["partitions"]) == (model.cutoff_, 2)


def test_the_manuals_dask_script_runs():
    page = (Path(__file__).parents[2] / "docs" / "distributed.md").read_text("utf-8")
    Path("example.py").write_text(page.split("```python\n")[1].split("```")[0], "utf-8")
    subprocess.run(
        [sys.executable, "example.py"], check=True, env=os.environ | {"MPLBACKEND": "Agg"}
    )
    assert pd.read_parquet("labelled")["cluster"].max() == 2


def test_joining_a_cluster_with_details_and_a_cut(address):
    line = f"parts -m dpc --min-delta 9 --details --engine dask --address {address} -o out.parquet"
    assert "partitions on dask" in cluster(line).stderr
    model, rows = DPC().fit(MIXED).recut(min_delta=9), pd.read_parquet("out.parquet")
    assert_array_equal(rows["cluster"], model.labels_)
    assert_array_equal(rows["delta"], model.delta_)


def test_a_failed_run_leaves_nothing(address, folder, monkeypatch):
    def write_and_fail(rows, path, **options):
        path.mkdir()
        (path / "part-000000.parquet").write_bytes(b"half")
        raise OSError("the disk is full")

    before = set(folder.rglob("*"))
    line = f"parts -m dpc --engine dask --address {address} -o out.parquet"
    monkeypatch.setattr("dask.dataframe.DataFrame.to_parquet", write_and_fail)
    assert "the disk is full" in cluster(line).stderr
    TABLE[300:].assign(y=np.nan).to_parquet("parts/b.parquet", index=False)
    assert "column 'y' has a null or NaN at row 300" in cluster(f"{line} -c x,y").stderr
    assert set(folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("parts --partitions 3", "--partitions needs --engine"),
        ("parts --engine dask", "give -o NAME.parquet"),
        ("parts --engine dask -o 'my rows.parquet'", "exists"),
        ("parts --engine dask -o parts/out.parquet", "would become part of the input"),
        ("parts --engine dask -o out.parquet --scale minmax", "--scale does not work with"),
        ("rows.csv --engine dask -o out.parquet", "--engine reads Parquet"),
        ("nothing --engine dask -o out.parquet", "No such file"),
    ],
)
def test_mistakes_are_refused_before_a_cluster_starts(line, message):
    TABLE.to_csv("rows.csv")
    result = cluster(line)
    assert result.exit_code
    assert message in result.stderr
