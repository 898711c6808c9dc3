"""Each stage of DensityPeaks against its naive form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import prominence as naive
from samples import blobs, duplicates, lattice

from densepeak.methods.prominence.basins import (
    Borders,
    climb,
    find_basins,
    join_borders,
    tally_basins,
    tally_borders,
)
from densepeak.methods.prominence.evidence import COEFFICIENTS
from densepeak.methods.prominence.merging import merge_basins
from densepeak.methods.prominence.noise import median_heights
from densepeak.methods.prominence.terrain import QUANTUM, survey, take_gauge
from densepeak.runtime.workers import Workers
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric
from densepeak.search.rows import distinct_rows

INPUTS = {
    "blobs": blobs(300),
    "touching": np.random.default_rng(0).normal(np.arange(400)[:, None] % 3 * 3, size=(400, 2)),
    "5-d": blobs(300, 5, centers=2),
    "ties": lattice(20)[:330],
    "remote": np.vstack([blobs(100), [[1e9, 0], [0, -1e30]]]),
    "copies": duplicates(3000),
}


class Stages:
    def __init__(self, X):
        workers = Workers(2)
        rows = distinct_rows(X, None, Metric(), workers)
        lists = build_index(rows.points, Metric(), workers).k_nearest(32)
        self.weights = rows.weights
        self.ids, self.distances = naive.neighbor_lists(rows.points, 32)
        self.gauge = take_gauge(lists, len(rows.points), Metric())
        self.terrain = survey(lists, rows.weights, self.gauge, workers)
        self.uphill, self.roughness, *_ = climb(lists, self.terrain, self.gauge, Metric(), workers)
        peaks, self.basin = find_basins(self.uphill)
        self.basins = tally_basins(
            self.basin, len(peaks), self.terrain, self.roughness, rows.weights
        )
        self.borders = join_borders(
            tally_borders(lists, self.basin, len(peaks), self.terrain, self.gauge, workers)
        )

    def merge(self, order):
        borders = Borders(self.borders.ends[order], self.borders.table[order])
        return merge_basins(self.basins, borders, self.gauge, COEFFICIENTS)


@pytest.fixture(scope="module", params=INPUTS)
def stages(request):
    return Stages(INPUTS[request.param])


def test_terrain(stages):
    terrain, gauge = stages.terrain, stages.gauge
    lengths = stages.distances / np.sqrt(gauge.unit)
    for found, count in [(terrain.fine, 4), (terrain.height, 8), (terrain.broad, 32)]:
        expected = naive.heights(stages.ids, lengths, stages.weights, count, gauge.dimension)
        assert_allclose(found, expected, atol=QUANTUM)
    assert_allclose(terrain.spread, naive.spreads(lengths, 16), atol=QUANTUM)
    assert_allclose(terrain.broad_spread, naive.spreads(lengths, 32), atol=QUANTUM)
    assert gauge.dimension == pytest.approx(max(1, 1 / terrain.spread.mean()))


def test_climbing(stages):
    terrain = stages.terrain
    assert_array_equal(stages.uphill, naive.uphill(stages.ids, stages.distances, terrain.height))
    offset = terrain.fine[stages.ids[:, :8]].mean(axis=1) - terrain.fine
    assert_allclose(stages.roughness, np.abs(offset), atol=1e-3)


def test_basin_table(stages):
    t = stages.terrain
    sums = np.ones(len(t.height)), stages.weights, t.height, t.broad, stages.roughness
    each = np.column_stack([*sums, t.spread, t.broad_spread, t.height, t.broad])
    expected = [naive.combine(each[stages.basin == b], 7) for b in range(len(stages.basins))]
    assert_array_equal(stages.basins, expected)


def test_border_table(stages):
    expected = naive.borders(
        stages.ids, stages.distances, stages.basin, stages.terrain, stages.gauge.dimension
    )
    pairs = [tuple(pair) for pair in stages.borders.ends]
    assert sorted(pairs) == sorted(expected)
    assert_allclose(stages.borders.table, [expected[pair] for pair in pairs], atol=1e-9)


def test_merging(stages):
    crossings = list(zip(*stages.borders, strict=True))
    expected = naive.merge_scores(stages.basins, crossings, stages.gauge)
    assert_allclose(stages.merge(np.arange(len(crossings))).score, expected)


def test_the_order_of_borders_changes_nothing(stages):
    order = np.arange(len(stages.borders.ends))
    shuffled = stages.merge(np.random.default_rng(0).permutation(order))
    for one, other in zip(stages.merge(order), shuffled, strict=True):
        assert_array_equal(one, other)


def test_median_heights_count_copies_and_survive_a_missed_cluster():
    height, labels = np.array([5.0, 1, 2, 3, 9]), np.array([2, 0, 0, 0, 2])
    found = median_heights(height, labels, np.array([1.0, 1, 1, 5, 1]), np.full(3, -7.0))
    assert_array_equal(found, [3, -7, 5])
