"""Threads, processes, the kernel cache and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from samples import blobs

import densepeak
from densepeak import DPC
from densepeak.runtime.lookup import look_up
from densepeak.runtime.workers import Workers

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
FIT = """
import numpy as np
from densepeak import DPC
X = np.random.default_rng(0).random((5000, 2))
"""


def python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@given(st.integers(0, 3000), st.integers(1, 200), st.integers(1, 5))
def test_ranges_cover_everything_once(n, grain, threads):
    def mark(start, stop, seen):
        assert start % grain == 0
        seen[start:stop] += 1

    parts = Workers(threads).gather(mark, n, lambda: np.zeros(n), grain=grain)
    assert_array_equal(sum(parts), np.ones(n))


def test_a_failure_in_any_thread_reaches_the_caller_and_leaves_no_thread():
    before, both_began = threading.active_count(), threading.Barrier(2)

    def fail_in_the_helper(start, stop):
        both_began.wait(30)
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError

    with pytest.raises(MemoryError):
        Workers(2).run(fail_in_the_helper, 2)
    assert threading.active_count() == before


def test_progress_is_shown_only_when_asked_for(capsys):
    def wait(start, stop):
        threading.Event().wait(0.25)

    for verbose in (False, True):
        Workers(1, verbose).run(wait, 1, label="density")
        assert ("density" in capsys.readouterr().err) == verbose


def test_fits_in_two_threads_at_once():
    X = blobs(30_000)
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: DPC(4).fit(X).density_, range(2))
    assert_array_equal(one, other)
    assert_array_equal(one, DPC(4, n_jobs=1).fit(X).density_)


@posix_only
def test_fit_fork_and_fit_again():
    code = """
    import os
    labels = DPC(3).fit_predict(X)
    if os.fork() == 0:
        os._exit(int((DPC(3).fit_predict(X) != labels).any()))
    print(os.wait()[1])
    """
    assert python(FIT + textwrap.dedent(code)) == "0"


@posix_only
def test_ctrl_c_stops_a_fit_that_would_take_an_hour():
    code = """
    import signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    DPC(3).fit(X)
    X = np.random.default_rng(0).random((4_000_000, 2))
    try:
        DPC(3, cutoff=1.0, verbose=True).fit(X)
    except KeyboardInterrupt:
        print([thread.name for thread in threading.enumerate() if not thread.daemon])
    """
    command = [sys.executable, "-c", FIT + textwrap.dedent(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            shown = b""
            while b"density" not in shown and process.poll() is None:
                shown += process.stderr.read1()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].strip() == b"['MainThread']"
        finally:
            process.kill()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, densepeak; print({'numba', 'sklearn', 'pandas'} & set(sys.modules))"
    assert python(code) == "set()"


def test_a_second_process_compiles_nothing():
    code = """
    from numba.core import event
    with event.install_recorder("numba:compile") as compiled:
        DPC(3, halo=True).fit(X)
    print(len(compiled.buffer))
    """
    DPC(3, halo=True).fit(blobs())
    assert python(FIT + textwrap.dedent(code)) == "0"


@pytest.fixture
def package_copy(tmp_path):
    source, skipped = Path(densepeak.__file__).parent, shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(source, tmp_path / "densepeak", ignore=skipped))


def test_no_cache_folder_can_be_written(package_copy):
    # A file where each folder would go stops even root.
    for folder in (package_copy, *package_copy.glob("**/")):
        (folder / "__pycache__").touch()
    blocked = str(package_copy / "__pycache__" / "cache")
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    code = FIT + "print(DPC(3, cutoff=0.1).fit(X).n_clusters_)"
    assert python(code, PYTHONPATH=str(package_copy.parent), **places) == "3"


def test_a_change_in_an_imported_module_is_not_hidden_by_the_cache(package_copy):
    imports = "from densepeak.runtime.compiler import inline, kernel\n"
    caller = "from densepeak.piece import piece\n@kernel\ndef whole(): return piece()"
    (package_copy / "whole.py").write_text(imports + caller)
    for value in ("1", "22"):
        (package_copy / "piece.py").write_text(f"{imports}@inline\ndef piece(): return {value}")
        code = "from densepeak.whole import whole; print(whole())"
        assert python(code, PYTHONPATH=str(package_copy.parent)) == value


@pytest.mark.parametrize("dtype", [np.bool_, np.int32, np.int64, np.float64])
def test_values_of_any_type_are_looked_up(dtype):
    found = look_up(np.array([0, 1, 1], dtype), np.array([2, -1, 0], np.int32), 1)
    assert_array_equal(found, np.array([1, 1, 0], dtype), strict=True)
