import os
import shutil

import pytest

from densepeak.distributed.engines import base


@pytest.fixture
def small_bytes(monkeypatch):
    """Set how much the driver takes over. It starts at nothing, so the engine runs every step."""
    monkeypatch.setattr(base, "SMALL_BYTES", 0)
    return lambda size: monkeypatch.setattr(base, "SMALL_BYTES", size)


@pytest.fixture(scope="session")
def java():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        stop = pytest.fail if os.environ.get("DENSEPEAK_REQUIRE_SPARK") else pytest.skip
        stop("Spark needs Java, which is not installed")
