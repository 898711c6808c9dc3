"""What only a real process shows."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

COMMAND = [sys.executable, "-m", "densepeak"]


@pytest.mark.parametrize("words", [["--help"], ["cluster", "--help"], ["--version"]])
def test_help_loads_nothing_heavy(words):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "densepeak" in done.stdout
    assert "click" in loaded
    assert not loaded & {"numba", "sklearn", "pandas", "numpy"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_quiet_and_costs_no_other_file():
    np.savetxt("many.txt", np.random.default_rng(0).normal(size=(8000, 2)))
    command = [*COMMAND, "cluster", "many.txt", "--save-model", "model.dpk"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"column1,column2,cluster\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert Path("model.dpk").exists()
