import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from samples import blobs
from sklearn.exceptions import NotFittedError

from densepeak import DPC, SDPC, DensityPeaks, NDKMeans, plot
from densepeak.plot.drawing import draw_decision_graph, draw_prominence
from densepeak.plot.palette import PALETTE, colors


def pixels(ax):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255


def marked(ax):
    (centres,) = (each for each in ax.collections if each.get_label() == "centres")
    return centres.get_offsets()


def test_each_row_has_the_colour_of_its_label(ax):
    X = blobs(centers=3) + np.random.default_rng(0).normal(0, 4, (600, 2))
    model = DPC(3, halo=True).fit(X)
    assert plot.clusters(model, ax=ax) is ax
    points = ax.collections[0]
    drawn = np.column_stack([points.get_offsets(), points.get_facecolors()[:, :3]])
    expected = np.column_stack([X, colors(model.labels_)])
    np.testing.assert_array_equal(np.unique(drawn, axis=0), np.unique(expected, axis=0))
    np.testing.assert_array_equal(marked(ax), model.cluster_centers_)
    assert ax.get_title() == f"3 clusters, {np.mean(model.labels_ < 0):.1%} noise"


def test_no_two_colours_are_the_same():
    assert len(np.unique(colors(np.arange(-1, len(PALETTE))), axis=0)) == len(PALETTE) + 1


def test_many_rows_become_an_image_that_follows_the_view(ax):
    X = blobs(30_000, centers=3)
    model = DPC(3, kernel="cutoff", cutoff=0.3).fit(X)
    plot.clusters(model, ax=ax)
    for label, center in enumerate(model.cluster_centers_):
        ax.set(xlim=center[0] + [-4, 4], ylim=center[1] + [-4, 4], aspect="auto")
        image = pixels(ax)
        x, y = ax.transData.transform(center + 0.6).astype(int)
        ink = 1 - image[y - 5 : y + 5, x - 5 : x + 5].mean(axis=(0, 1))
        likeness = (1 - PALETTE[:3]) @ ink / np.linalg.norm(1 - PALETTE[:3], axis=1)
        assert likeness.argmax() == label
    ax.figure.savefig(vector := io.BytesIO(), format="svg")
    assert vector.tell() < 300_000


@pytest.mark.parametrize("method", [DPC, SDPC])
def test_decision_graph_shows_every_row_that_has_a_density(ax, method):
    model = method(4).fit(blobs())
    plot.decision_graph(model, ax=ax)
    graph = np.column_stack([model.density_, model.delta_])
    np.testing.assert_array_equal(marked(ax), graph[model.center_indices_])
    drawn = sum(len(each.get_offsets()) for each in ax.collections)
    assert drawn == np.isfinite(model.density_).sum()


def test_decision_graph_from_candidates_and_a_histogram(ax):
    histogram = np.histogram2d(*np.random.default_rng(0).random((2, 1000)))
    draw_decision_graph([3, 2, 1], [np.inf, 5, 2], [0, 1], histogram=histogram, ax=ax)
    np.testing.assert_array_equal(marked(ax), [[3, 5.5], [2, 5]])
    assert ax.collections[0].get_array().sum() == 1000
    assert ax.get_xlim()[0] < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 5), (2, 5), (20, 1), (20, 3)])
@pytest.mark.parametrize("step", [0, 1])
def test_degenerate_data_is_drawn(ax, shape, step):
    model = DensityPeaks().fit(np.ones(shape) + step * np.arange(shape[0])[:, None])
    for picture in (plot.clusters, plot.decision_graph):
        ax.clear()
        pixels(picture(model, ax=ax))
        assert np.isfinite(marked(ax)).sum() == 2 * model.n_clusters_
    ax.clear()
    assert pixels(plot.prominence(model, ax=ax)).min() < 1


def test_prominence_marks_the_cut_and_other_wide_gaps(ax):
    draw_prominence(
        np.array([0.8, 9, np.inf, 0.3, 8, 2, 0.1]), np.array([-1, 1, 0, -1, 2, 3, -1]), ax=ax
    )
    assert {line.get_xdata()[0]: line.get_linestyle() for line in ax.lines} == {
        4.5: "--",
        3.5: ":",
        5.5: ":",
    }


def test_prominence_follows_a_recut(ax):
    model = DensityPeaks().fit(blobs()).recut(3)
    assert plot.prominence(model, ax=ax).get_title() == "Prominence, 3 centres"
    with pytest.raises(TypeError, match="needs prominence_, which DPC does not have"):
        plot.prominence(DPC().fit(blobs()), ax=ax)


def test_the_centres_of_k_means_are_marked(ax):
    model = NDKMeans(4).fit(blobs())
    np.testing.assert_allclose(marked(plot.clusters(model, blobs(), ax=ax)), model.cluster_centers_)


def test_column_names_are_text(ax):
    frame = pd.DataFrame(blobs(), columns=[r"$\no such$", "b"])
    pixels(plot.clusters(DPC().fit(frame), ax=ax))
    assert [ax.get_xlabel(), ax.get_ylabel()] == list(frame)


def test_without_ax_a_figure_is_made():
    plt.switch_backend("agg")
    ax = plot.clusters(DPC().fit(blobs()))
    assert plt.get_fignums() == [ax.figure.number]
    plt.close(ax.figure)


def test_errors_name_the_cause(ax):
    X = blobs()
    with pytest.raises(NotFittedError):
        plot.decision_graph(DPC(), ax=ax)
    with pytest.raises(TypeError, match="fitted estimator first; got ndarray"):
        plot.clusters(X, np.zeros(600), ax=ax)
    with pytest.raises(ValueError, match="X has 5 rows, but the model was fitted to 600"):
        plot.clusters(DPC().fit(X), X[:5], ax=ax)
    with pytest.raises(ValueError, match="pass X"):
        plot.clusters(DPC().fit(X, sample_weight=np.arange(600) % 2), ax=ax)
