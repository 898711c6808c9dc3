import io
import os
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from densepeak.cli import commands


@pytest.fixture(scope="module")
def browser():
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    path = next(filter(None, found), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


class Page:
    """The picker, as a person uses it."""

    def __init__(self, page):
        self.page, self.find = page, page.locator

    def ready(self):
        self.find(".map .spine").wait_for(state="attached")
        return self

    def code(self):
        return self.find("pre code").text_content()

    def status(self):
        return self.find("[role=status]").text_content()

    def middle(self, element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, kind, position):
        self.page.mouse.click(*self.middle(self.find(f".graph .{kind}").nth(position)))

    def drag(self, handle, across, down):
        """Take a threshold to a place in the graph, given in shares from its top left."""
        area = self.find(".graph .area").bounding_box()
        self.page.mouse.move(*self.middle(self.find(f".handle.{handle}")))
        self.page.mouse.down()
        to = area["x"] + across * area["width"], area["y"] + down * area["height"]
        self.page.mouse.move(*to, steps=2)
        self.page.mouse.up()

    def enter(self, field, value):
        self.find(".controls label", has_text=field).locator("input").fill(str(value))
        self.page.keyboard.press("Enter")

    def table(self):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        heads, *lines = self.find("tr").evaluate_all(cells)
        table = pd.DataFrame(lines, columns=heads).replace({"noise": "-1", "": "nan"})
        table = table.drop(columns=["Share", ""]).replace({",": "", "\u2212": "-"}, regex=True)
        return table.astype(float).astype({"Cluster": int}).set_index("Cluster")

    def sizes(self):
        return {label: size for label, size in self.table()["Rows"].items() if size}

    def saved_labels(self):
        with self.page.expect_download() as download:
            self.find(".result button", has_text="Save labels").dispatch_event("click")
        return pd.read_csv(download.value.path(), index_col="row")["cluster"].to_dict()

    def picture(self):
        return self.find(".map canvas").evaluate("canvas => canvas.toDataURL()")


@pytest.fixture
def tab(browser):
    """A page that must raise no error and request nothing but its own file."""
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda event: trouble.append(event))
    page.on("console", lambda event: trouble.append(event))

    def requested(request):
        own = request.is_navigation_request() and request.url.startswith("file:")
        if not own and not request.url.startswith(("data:", "blob:")):
            trouble.append(request.url)

    page.on("request", requested)
    yield Page(page)
    page.close()
    assert trouble == []


@pytest.fixture
def run(tmp_path, monkeypatch):
    """run("densepeak cluster ...") is the label of each row that has one."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        result = CliRunner().invoke(commands, shlex.split(line)[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return pd.read_csv(io.StringIO(result.stdout))["cluster"].dropna().astype(int).to_dict()

    return run


@pytest.fixture
def report(tab, run, tmp_path):
    """report("FILE FLAGS") opens that command's report. `labels` are the command's own."""

    def report(arguments):
        tab.labels = run(f"densepeak cluster {arguments} --report out.html")
        tab.page.goto((tmp_path / "out.html").as_uri())
        return tab.ready()

    return report


@pytest.fixture
def frame(run):
    """data.csv: touching blobs on a background, with copies, a gap and some weights of 0."""
    random = np.random.default_rng(0)
    centers = np.repeat([[0, 0], [4, 1], [2, 5], [11, 3], [9, 10]], [250, 200, 150, 120, 80], 0)
    X = np.vstack([random.normal(centers), random.uniform(-8, 19, (90, 2))]).round(1)
    frame = pd.DataFrame(random.permutation(X), columns=["x", "y"])
    frame["w"] = random.choice(3, len(frame), p=[0.1, 0.7, 0.2])
    frame.loc[3, "x"] = np.nan
    frame.to_csv("data.csv", index=False)
    return frame
