import numpy as np
from sklearn import config_context

from densepeak import DPC

X = [[0], [1], [2], [10], [11]]


def test_print_sums_up_a_fit_and_repr_stays_scikit_learns():
    model = DPC(2, cutoff=1.5)
    assert str(model) == "DPC(cutoff=1.5, n_clusters=2)"
    assert str(model.fit(X)).splitlines() == [
        repr(model),
        "  rows      5",
        "  clusters  2",
        "  sizes     3, 2",
        "  cutoff_   1.5",
    ]
    assert repr(model) == "DPC(cutoff=1.5, n_clusters=2)"


def test_the_summary_stays_short():
    model = DPC(200, cutoff=1.5, halo=True).fit(np.random.default_rng(0).normal(0, 9, (2000, 2)))
    assert max(map(len, str(model).splitlines())) < 80
    assert f"noise     {model.halo_.sum():,} (" in str(model)


def test_a_notebook_shows_it_under_the_diagram():
    assert "clusters</th>" not in DPC()._repr_mimebundle_()["text/html"]
    model = DPC(2, cutoff=1.5).fit(X)
    diagram, _, summary = model._repr_mimebundle_()["text/html"].rpartition("<table>")
    assert "DPC" in diagram
    assert ">3, 2<" in summary
    with config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": str(model)}
