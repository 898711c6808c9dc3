import sys
from collections import Counter

import numpy as np
import pytest
from samples import blobs

from densepeak import DPC, SDPC, NDKMeans, plot

# What a notebook gives a widget's script: its state, and a way to Python and back.
HOST = """async ([source, state]) => {
  const listeners = [];
  const model = {
    get: (name) => state[name],
    set: (name, value) => (state[name] = value),
    on: (event, listener) => listeners.push(listener),
    async save_changes() {
      state.cut = await toPython({ pick: state.pick });
      await Promise.all(listeners.map((listener) => listener()));
      document.body.dataset.answers = Number(document.body.dataset.answers ?? 0) + 1;
    },
  };
  const widget = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  await widget.default.render({ model, el: document.body });
}"""


def test_picks_recut_the_live_model_and_come_back_exact(tab):
    X = blobs() + np.random.default_rng(0).normal(0, 5, (600, 2))
    model, twin = (SDPC(4, assign="center").fit(X) for _ in range(2))
    widget = plot.explore(model)

    def to_python(state):
        widget.set_state(state)
        return widget.cut

    tab.page.expose_function("toPython", to_python)
    tab.page.add_style_tag(content=widget._css)
    tab.page.evaluate(HOST, [widget._esm, widget.get_state(["scene", "pick", "cut"])])
    tab.ready()
    steps = [(tab.enter, "Clusters", 6), (tab.click, "center", 1), (tab.drag, "height", 0.5, 0.9)]
    for count, (act, *arguments) in enumerate(steps, 1):
        before = model.n_clusters_
        act(*arguments)
        tab.find(f"body[data-answers='{count}']").wait_for()
        assert model.n_clusters_ != before
        assert tab.status() == f"{model.n_clusters_} clusters"
        assert tab.sizes() == Counter(model.labels_.tolist())
        np.testing.assert_array_equal(eval(tab.code(), {"model": twin}).labels_, model.labels_)


def test_a_widget_of_an_earlier_fit_leaves_the_model_alone():
    model = DPC(4).fit(blobs())
    widget = plot.explore(model)
    model.fit(blobs(seed=1))
    with pytest.raises(RuntimeError, match="fitted again"):
        widget.pick = {"centers": [1, 2]}
    assert model.n_clusters_ == 4


def test_errors_name_the_cause(monkeypatch):
    with pytest.raises(TypeError, match="needs recut, which NDKMeans does not have"):
        plot.explore(NDKMeans(2).fit(blobs()))
    monkeypatch.delitem(sys.modules, "densepeak.plot.widget")
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ImportError, match=r"densepeak\[notebook\]"):
        plot.explore(DPC().fit(blobs()))
