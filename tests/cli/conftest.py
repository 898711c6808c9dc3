import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from densepeak.cli import commands

EXAMPLE = Path(__file__).parents[2] / "examples" / "stations.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder, but for the example file."""
    shutil.copy(EXAMPLE, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def X():
    return pd.read_csv(EXAMPLE, dtype=str)[["x", "y"]].to_numpy(object).astype(float)


@pytest.fixture
def run():
    """run("cluster a.csv") succeeds; its `table` is standard output, as text cells."""

    def run(line, stdin=None):
        result = CliRunner().invoke(commands, line, input=stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        result.table = lambda: pd.read_csv(io.StringIO(result.stdout), dtype=str, na_filter=False)
        result.labels = lambda: [int(cell) for cell in result.table()["cluster"]]
        return result

    return run


@pytest.fixture
def refused(folder):
    """refused("cluster a.csv") is the one line of its error. No file may have changed."""

    def refused(line):
        before = {path: path.read_bytes() for path in folder.iterdir()}
        result = CliRunner().invoke(commands, line, catch_exceptions=False)
        assert result.exit_code in (1, 2)
        assert not result.stdout
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
        (message,) = result.stderr.splitlines()
        return message

    return refused
