"""A pick in the page gives the labels that its command gives."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from samples import blobs

from densepeak import DPC
from densepeak.estimators import inspection
from densepeak.plot.picker import scene
from densepeak.report import render_report

EXACT = [
    "--weight w",
    "-m dpc --weight w --halo",
    "-m dpc -x w --kernel cutoff --cutoff 0.7 --halo --scale standard --min-delta 0.5",
    "-m sdpc --weight w --halo -k 5",
    "-m dpc-knn -x w --pca-variance 0.6 --centers 7",
    "-x w --no-noise -k 3",
]
PREVIEWED = ["-m sdpc -x w --assign center -k 5", "-m fknn-dpc --weight w -k 5"]


def picks(page):
    """Use each control in turn, and yield the flag that the command must then have."""
    yield "densepeak cluster data.csv"
    page.enter("Clusters", 8)
    yield "-k 8"
    page.click("center", 0)
    page.click("center", 2)
    page.click("peak", 9)
    yield "--centers"
    if page.find("select").count():
        page.drag("height", 0.5, 0.7)
        yield "--min-prominence"
        page.find("select").select_option("delta")
    page.drag("density", 0.001, 0.5)
    page.drag("height", 0.5, 0.88)
    yield "--min-delta"
    page.drag("density", 0.3, 0.5)
    yield "--min-density"


@pytest.mark.parametrize("flags", EXACT)
def test_each_pick_gives_the_labels_of_its_command(report, run, frame, flags):
    page = report(f"data.csv {flags}")
    assert page.saved_labels() == page.labels
    pictures, noise = set(), False
    for flag in picks(page):
        assert flag in page.code()
        labels = run(page.code())
        assert page.saved_labels() == labels
        assert page.sizes() == Counter(labels.values())
        pictures.add(page.picture())
        noise |= -1 in labels.values()
    assert len(pictures) >= 4
    assert noise == ("--halo" in flags or flags == EXACT[0])
    means = frame[["x", "y"]].groupby(pd.Series(labels)).mean()
    np.testing.assert_allclose(page.table().loc[means.index, ["x", "y"]], means, atol=0.006)
    page.page.get_by_text("Restore").first.click()
    assert page.saved_labels() == page.labels


@pytest.mark.parametrize("flags", PREVIEWED)
def test_a_pick_is_exact_or_called_a_preview(report, run, frame, flags):
    page, previews = report(f"data.csv {flags}"), {}
    for flag in picks(page):
        labels, previews[flag] = run(page.code()), page.status().startswith("Preview")
        assert page.find(".result .warning").is_visible() == previews[flag]
        assert page.page.get_by_text("Save labels").is_hidden() == previews[flag]
        if previews[flag]:
            assert page.sizes().keys() == set(labels.values())
        else:
            assert page.saved_labels() == labels
    assert [previews[flag] for flag in list(previews)[:3]] == [False, False, True]


@pytest.mark.parametrize("flags", EXACT[:1] + EXACT[3:4])
def test_sizes_stay_exact_when_the_page_holds_few_rows(report, run, frame, flags, monkeypatch):
    monkeypatch.setattr(inspection, "_CANDIDATES", 25)
    monkeypatch.setattr(scene, "_SHOWN", 200)
    page = report(f"data.csv {flags}")
    assert "A sample of 200 of the 889 rows" in page.find(".map .caption").text_content()
    for _ in picks(page):
        assert page.sizes() == Counter(run(page.code()).values())
    page.enter("Min delta", 0)  # This would pass rows that the page does not have.
    assert page.sizes() == Counter(run(page.code()).values())


def test_a_count_that_made_sdpc_keep_every_row_can_be_changed(report, run):
    np.savetxt("data.csv", blobs(40), delimiter=",")
    page = report("data.csv -m sdpc -k 39 --restore-cutoffs inf")
    page.click("center", 30)
    assert page.saved_labels() == run(page.code())


def test_a_million_rows_fit_in_5_mb(tab, tmp_path):
    X = np.random.default_rng(0).random((1_000_000, 2))
    model = DPC(50, kernel="cutoff", cutoff=0.002, halo=True).fit(X)
    text = render_report(
        model, X, title="", columns=["x", "y"], rows=np.arange(len(X)), command=["densepeak"]
    )
    assert (tmp_path / "out.html").write_bytes(text.encode()) < 5_000_000
    tab.page.goto((tmp_path / "out.html").as_uri())
    tab.ready().enter("Clusters", 23)
    assert tab.status().startswith("23 clusters")
    assert tab.sizes() == pd.Series(model.recut(23).labels_).value_counts().to_dict()
