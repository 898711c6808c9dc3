"""Where every point is wanted everywhere, no task receives all the data."""

from functools import partial

import numpy as np
import pytest
from spread import EVERY_METHOD, MIXED, count_calls, fit_both

from densepeak import DPC, KRDBSCAN, SDPC, DensityPeaks
from densepeak.distributed.engines.base import Engine
from densepeak.distributed.stages import waves

CLOUD = np.random.default_rng(0).normal(size=(1200, 24))


@pytest.fixture
def received(monkeypatch):
    """The most copies that a task received, for each step. Only groups set the size of a wave."""
    most, run = [], Engine.step

    def step(engine, function, *inputs, **parameters):
        done = run(engine, function, *inputs, **parameters)
        most.append(max(done["copies"].sizes.values(), default=0))
        return done

    monkeypatch.setattr(Engine, "step", step)
    monkeypatch.setattr(waves, "VALUES_HELD", 0)
    return most


@pytest.mark.parametrize(
    "estimator",
    [DPC(3, halo=True), DPC(3, kernel="cutoff"), SDPC(3), DensityPeaks(), KRDBSCAN(8)],
    ids=repr,
)
def test_a_task_holds_a_few_groups(received, estimator):
    result, _ = fit_both(estimator, CLOUD, np.arange(len(CLOUD)) % 4, partitions=16)
    assert max(result.stats.copies_per_point.values()) > 10
    assert max(received) <= 2.5 * result.stats.largest_partition < result.stats.points / 4


@pytest.mark.parametrize("partitioner", ["z-order", "voronoi"])
@pytest.mark.parametrize("estimator", EVERY_METHOD, ids=repr)
def test_ties_across_the_smallest_waves(smallest_waves, estimator, partitioner):
    fit_both(estimator, MIXED, np.arange(len(MIXED)) % 3, partitions=9, partitioner=partitioner)


def test_no_wave_is_empty(smallest_waves, monkeypatch):
    jobs = count_calls(monkeypatch, waves.Wave, "send")
    fit_both(DPC(3), CLOUD, partitions=4)
    assert {wave.total for wave, *_ in jobs} == {1, 3}


def test_a_crowded_sender_makes_no_other_send_twice(received, monkeypatch):
    fit = partial(fit_both, DPC(3, kernel="cutoff"), CLOUD, partitions=16, partitioner="voronoi")
    monkeypatch.setattr(waves, "VALUES_HELD", 2**23)
    at_once, steps = fit()[0].stats.copies_per_point["density"], len(received)
    monkeypatch.setattr(waves, "VALUES_HELD", (24 + 4) * len(CLOUD))
    assert fit()[0].stats.copies_per_point["density"] == at_once
    assert len(received) > 2 * steps


def test_gaussian_sums_too_large_to_add_in_parts_are_rounded_once(received):
    weights = np.random.default_rng(0).integers(1, 2**30, len(CLOUD))
    fit_both(DPC(3), CLOUD, weights, partitions=12)
