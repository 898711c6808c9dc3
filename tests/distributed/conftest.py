import os
import shutil

import pytest


@pytest.fixture(scope="session")
def java():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        stop = pytest.fail if os.environ.get("DENSEPEAK_REQUIRE_SPARK") else pytest.skip
        stop("Spark needs Java, which is not installed")
