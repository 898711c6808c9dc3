import pickle
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy.spatial.distance import pdist, squareform

from densepeak import DPC, FKNNDPC, SDPC
from densepeak.estimators import inspection
from densepeak.plot.picker import scene
from densepeak.report import render_report
from densepeak.report.diagnostics import center_silhouettes


def test_hover_names_the_row_and_its_values(report, frame):
    page = report("data.csv -m dpc -x w -k 5")
    model = DPC(5).fit(table := frame[["x", "y"]].dropna())
    center = model.center_indices_[4]
    page.page.mouse.move(*page.middle(page.find(".graph .center").first))
    row, density, delta, _ = page.find(".graph .tip div").all_text_contents()
    assert row == f"Row {table.index[center]}, centre of cluster 4"
    shown = [float(line.split()[1]) for line in (density, delta)]
    assert shown == pytest.approx([model.density_[center], model.delta_[center]], rel=1e-3)
    page.page.mouse.move(*page.middle(page.find(".map .badge").last))
    assert ", cluster 4" in page.find(".map .tip").text_content()


def test_zoom_keeps_the_peak_under_the_pointer(report, frame):
    page = report("data.csv -m dpc -x w -k 5")
    ticks, peak = page.find(".graph .frame text"), page.find(".graph .center").first
    before, place = ticks.all_text_contents(), page.middle(peak)
    page.page.mouse.move(*place)
    for _ in range(4):
        page.page.mouse.wheel(0, -120)
    reset = page.find(".graph").get_by_text("Reset view")
    reset.wait_for()
    assert ticks.all_text_contents() != before
    assert page.middle(peak) == pytest.approx(place, abs=3)
    page.click("center", 0)
    assert page.status() == "4 clusters"
    reset.click()
    assert ticks.all_text_contents() == before


def test_names_stay_text(report, run):
    columns = ["</script><b>x</b>", '$title & "y\'s" <!--']
    name = "it's $(a) `b` & <i>\N{LATIN SMALL LETTER E WITH ACUTE}.csv"
    pd.DataFrame(blobs(), columns=columns).to_csv(name, index=False)
    page = report(shlex.join([name, "-m", "dpc", "-c", columns[0], "-c", columns[1]]))
    assert page.find("h1").text_content() == name
    assert page.find(".map .name").all_text_contents() == columns
    assert list(page.table()) == ["Rows", *columns]
    assert columns[0] in page.find("#settings").text_content()
    assert page.find("b, h1 *").count() == 0
    assert run(page.code()) == page.labels


@pytest.mark.parametrize(
    ("flags", "title"),
    [
        ("-m ndk-means -k 5", "Silhouettes"),
        ("-m krdbscan", "Core rows"),
        ("-m dpc -k 11", "Decision graph"),
    ],
)
def test_a_diagnostic_stands_in_for_the_picker(report, run, frame, flags, title, monkeypatch):
    monkeypatch.setattr(scene, "MOST_CENTERS", 10)
    page = report(f"data.csv {flags}")
    assert page.page.get_by_alt_text(title).evaluate("image => image.naturalWidth") > 0
    assert page.saved_labels() == page.labels == run(page.code())
    assert page.sizes() == Counter(page.labels.values())


def test_silhouettes_by_hand():
    X, centers = np.array([[0.0], [1], [5]]), np.array([[0.0], [10]])
    np.testing.assert_allclose(center_silhouettes(X, centers), [1, 8 / 9, 0])


AWKWARD = {
    "one row": np.array([[1.5, 2]]),
    "equal rows": np.full((20, 3), 0.5),
    "one column": blobs(100, 1),
    "far from 0": blobs(100) + 1.7e9,
    "huge": blobs(100, 3) * 1e200,
    "tiny": blobs(100) * 1e-200,
    "wide": blobs(100, 40),
}


def test_awkward_data(report, run):
    for X in AWKWARD.values():
        np.save("data.npy", X)
        page = report("data.npy")
        assert run(page.code()) == page.saved_labels() == page.labels
        drawn = page.find("#picker").inner_html()
        assert "NaN" not in drawn
        assert "undefined" not in drawn


def test_more_separate_peaks_than_candidates(report, run, monkeypatch):
    monkeypatch.setattr(inspection, "_CANDIDATES", 3)
    monkeypatch.setattr(inspection, "_LISTED_COUNTS", 3)
    np.save("data.npy", np.vstack([blobs(50, centers=1) + 1000 * i for i in range(12)]))
    page = report("data.npy -k 2")
    assert run(page.code()) == page.saved_labels() == page.labels


def test_precomputed_distances(report, run):
    np.save("data.npy", squareform(pdist(blobs(120))))
    page = report("data.npy -m dpc --metric precomputed --halo")
    page.click("peak", 0)
    assert page.saved_labels() == run(page.code())
    assert page.find(".map .name").all_text_contents() == ["MDS 1", "MDS 2"]


def test_stored_cuts_of_many_clusters_keep_the_page_small():
    X = np.random.default_rng(0).random((30_000, 2))
    model = FKNNDPC(1000).fit(X)
    page = render_report(model, X, title="", columns="xy", rows=np.arange(len(X)), command=[])
    assert len(page) < 2_000_000


def test_one_fit_gives_one_file(run, frame):
    for name in "ab":
        run(f"densepeak cluster data.csv -m ndk-means --report {name}.html")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


@pytest.mark.parametrize("model", [DPC(3, halo=True), SDPC(3, assign="center")])
def test_the_model_is_left_as_it_was(model):
    X = blobs()
    before = pickle.dumps(model.fit(X))
    render_report(model, X, title="", columns=["x", "y"], rows=np.arange(len(X)), command=[])
    assert pickle.dumps(model) == before
