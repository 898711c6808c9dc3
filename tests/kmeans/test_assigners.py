"""Each assigner against plain distances and sums of fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reference.ndk import _squared
from samples import blobs, lattice

from densepeak.runtime.workers import Workers
from densepeak.search.centers.blocks import PlainAssigner
from densepeak.search.centers.bounded import BoundedAssigner
from densepeak.search.centers.extent import measure_extent
from densepeak.search.centers.pruned import PrunedAssigner
from densepeak.search.centers.sums import exact_sum, frame_for

ASSIGNERS = pytest.mark.parametrize("kind", [PlainAssigner, PrunedAssigner, BoundedAssigner])


def cloud(n, d):
    return np.random.default_rng(0).standard_normal((n, d))


POINTS = {
    "one": cloud(1, 3),
    "line": cloud(700, 1),
    "blobs": blobs(3000, 3, 9),
    "three levels": blobs(34_000, 2, 9),
    "lattice": lattice(12, 3),
    "decimal lattice": lattice(40, 2, 0.1),
    "wide": cloud(500, 70),
    "one-hot": np.eye(90),
    "offset": 1.7e9 + np.round(cloud(1500, 4), 3),
    "outlier": np.vstack([cloud(1500, 5), np.full(5, 9.97e36)]),
    "two scales": np.vstack([cloud(500, 3) * 1e-9, cloud(500, 3) + 1e3]),
}


def assigner_of(kind, points, weights, threads=2):
    frame = frame_for(measure_extent(points, weights, Workers()))
    return kind(points, weights, frame, Workers(threads))


def wander(points, k, rng):
    """Centres that creep, jump, coincide, leave the data, come and go."""

    def some_points(count):
        return points[rng.integers(len(points), size=count)]

    centers = some_points(k)
    for turn in range(24):
        yield centers
        centers, few = centers.copy(), rng.integers(len(centers), size=3)
        match turn % 8:
            case 0 | 5:
                centers += (some_points(len(centers)) - centers) * 10.0 ** rng.integers(-9, 0)
            case 1:
                centers[few] += (some_points(3) - centers[few]) * 0.02
            case 2:
                centers[few] = some_points(3)
            case 3:
                centers = np.vstack([centers, some_points(4)])
            case 4:
                centers = centers[:-4]
            case 6:
                centers[few[0]] = centers[few[1]]
            case 7:
                centers[few[0]] = 1e60


@ASSIGNERS
@pytest.mark.parametrize("k", [1, 7, 70])
@pytest.mark.parametrize("name", POINTS)
def test_labels_and_tally_depend_on_the_latest_centres_alone(kind, name, k):
    points, rng = POINTS[name], np.random.default_rng(k)
    weights = rng.uniform(0.1, 5, len(points))
    assigner = assigner_of(kind, points, weights)
    for centers in wander(points, k, rng):
        tally = assigner.assign(centers)
        assert_array_equal(assigner.labels(), _squared(points, centers).argmin(axis=1))
    assert_array_equal(tally, assigner_of(PrunedAssigner, points, weights, 1).assign(centers))


@ASSIGNERS
@pytest.mark.parametrize("name", ["lattice", "offset", "outlier", "two scales", "wide"])
@pytest.mark.parametrize("spread", [0, 30])
def test_a_tally_loses_no_bit_of_any_term(kind, name, spread):
    points, rng = POINTS[name][-200:], np.random.default_rng(0)
    weights = 10.0 ** rng.uniform(-spread, spread, len(points))
    assigner = assigner_of(kind, points, weights)
    tally, frame = assigner.assign(points[-3:]), assigner.frame
    scaled = frame.scaled(weights)
    terms = np.column_stack([(points - frame.origin) * scaled[:, None], scaled, scaled > 0])
    for cluster, limbs in enumerate(tally):
        members = terms[assigner.labels() == cluster]
        for found, column in zip(limbs.T, members.T, strict=True):
            assert sum(map(Fraction, found)) == sum(map(Fraction, column))


@given(st.lists(st.floats(0, 1.7e308)))
def test_exact_sum_is_the_sum_of_fractions(values):
    assert exact_sum(np.abs(np.array(values, np.float64))) == sum(map(Fraction, values))
