import os
import shutil

import pytest

from densepeak.distributed.engines import base
from densepeak.distributed.stages import waves


@pytest.fixture
def small_bytes(monkeypatch):
    """Set how much the driver takes over. It starts at nothing, so the engine runs every step."""
    run_here = base.run_here

    def if_allowed(work, *arguments):
        assert base.SMALL_BYTES, f"{work.function.__name__} did not reach the workers"
        return run_here(work, *arguments)

    monkeypatch.setattr(base, "run_here", if_allowed)
    monkeypatch.setattr(base, "SMALL_BYTES", 0)
    return lambda size: monkeypatch.setattr(base, "SMALL_BYTES", size)


@pytest.fixture
def smallest_waves(monkeypatch):
    monkeypatch.setattr(waves, "VALUES_HELD", 0)
    monkeypatch.setattr(waves, "GROUPS_HELD", 0.02)


@pytest.fixture(scope="session")
def java():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        stop = pytest.fail if os.environ.get("DENSEPEAK_REQUIRE_SPARK") else pytest.skip
        stop("Spark needs Java, which is not installed")
