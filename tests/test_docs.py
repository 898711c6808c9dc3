"""The manual's examples run, and its links lead somewhere."""

import doctest
import importlib
import re
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import densepeak

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name
)
def test_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    try:
        for example in EXAMPLE.findall(page.read_text("utf-8")):
            exec(compile(example, name(page), "exec"), names)
    except ModuleNotFoundError as missing:
        if missing.name.startswith("densepeak"):
            raise
        pytest.skip(f"the example needs {missing.name}")
    finally:
        pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("public", densepeak.__all__)
def test_docstring_examples_hold(public):
    module = importlib.import_module(getattr(densepeak, public).__module__)
    assert doctest.testmod(module).failed == 0
