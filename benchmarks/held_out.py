"""Labelled shapes that no coefficient of DensityPeaks was fitted to. Label -1 is noise."""

import numpy as np
from sklearn.datasets import make_s_curve, make_swiss_roll

TURN = 2 * np.pi


def _polar(radius, angle):
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _disc(rng, n, radius, center=(0, 0)):
    return _polar(radius * np.sqrt(rng.random(n)), TURN * rng.random(n)) + center


def _blob(rng, n, spread, center):
    return rng.standard_normal((n, len(center))) * spread + center


def _labelled(parts, noise=None):
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    if noise is None:
        return np.vstack(parts), labels
    return np.vstack([*parts, noise]), np.append(labels, np.full(len(noise), -1))


def face(rng, n):
    blur = rng.uniform(0.005, 0.03)
    outline = _polar(1, TURN * rng.random(2 * n)) + _blob(rng, 2 * n, blur, (0, 0))
    mouth = _polar(0.6, rng.uniform(3.7, 5.7, n)) + _blob(rng, n, blur, (0, 0))
    return _labelled([outline, mouth, *(_blob(rng, n, 0.06, (x, 0.35)) for x in (-0.35, 0.35))])


def targets(rng, n):
    angles = np.linspace(0, TURN, n, endpoint=False)
    step = rng.uniform(0.2, 0.6)
    return _labelled([_polar(1 + step * ring, angles) for ring in range(4)])


def planet_and_moons(rng, n):
    moons = [_disc(rng, n, 0.25, (1.45, y)) for y in (-0.32, 0.32)]
    ovals = [_disc(rng, 2 * n, 1) * (0.6, 0.2) + (x, 1.4) for x in (-0.75, 0.75)]
    chain = np.column_stack([np.linspace(-0.15, 0.15, 8), np.full(8, 1.4)])
    stray = rng.uniform((-1.5, -1.2), (2, 1.8), (n // 4, 2))
    return _labelled([_disc(rng, 6 * n, 1), *moons, *ovals], np.vstack([chain, stray]))


def wedges(rng, n):
    count, gap = rng.integers(3, 7), rng.uniform(0.15, 0.3)
    angles = (TURN * (part + rng.random(n)) / count for part in range(count))
    shifts = _polar(gap / np.sin(np.pi / count), TURN * (np.arange(count) + 0.5) / count)
    return _labelled(
        [_polar(np.sqrt(rng.random(n)), angle) + shifts[i] for i, angle in enumerate(angles)]
    )


def bars_and_blobs(rng, n):
    bars = [_blob(rng, n, (3, 0.3), (0, y)) for y in (0, rng.uniform(2, 3))]
    side = rng.uniform(4, 6)
    corners = [(x, y) for x in (14, 14 + side) for y in (0, side)]
    return _labelled([*bars, *(_blob(rng, n, 1, corner) for corner in corners)])


def skewed(rng, n):
    centers = _polar(rng.uniform(6, 9), TURN * np.arange(4) / 4)
    return _labelled([rng.gamma(3, 0.8, (n, 2)) + center for center in centers])


def sheared(rng, n):
    shear = np.array([[0.6, -0.6], [-0.4, rng.uniform(0.7, 1.2)]])
    return _labelled([_blob(rng, n, 1, center) @ shear for center in [(-9, -5), (-4, 0), (2, 0)]])


def fading_sizes(rng, n):
    places = _polar(3 + 2.5 * np.arange(7), 2.4 * np.arange(7))
    return _labelled([_blob(rng, 20 + 4 * n // 2**i, 1, place) for i, place in enumerate(places)])


def cube_corners(rng, n):
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * rng.uniform(4.5, 7)
    return _labelled([_blob(rng, n // 2, 1, corner) for corner in corners])


def sheets(rng, n):
    seed = int(rng.integers(2**31))
    roll = make_swiss_roll(6 * n, noise=0.3, random_state=seed)[0]
    curve = make_s_curve(4 * n, noise=0.05, random_state=seed)[0] * 5 + (24, 0, 0)
    return _labelled([roll, curve])


def helices(rng, n):
    turns = (2 * TURN * rng.random(2 * n) for _ in range(2))
    parts = [np.column_stack([_polar(1, t + i * np.pi), t / 2]) for i, t in enumerate(turns)]
    return _labelled(
        [part + _blob(rng, 2 * n, rng.uniform(0.02, 0.12), (0, 0, 0)) for part in parts]
    )


def boxes_in_haze(rng, n):
    boxes = [rng.random((n, 2)) * rng.uniform(0.7, 1.3, 2) + (x, y) for x in (1, 4) for y in (1, 4)]
    return _labelled(boxes, rng.uniform(0, 6, (int(n * rng.uniform(0.3, 1.2)), 2)))


FAMILIES = [
    face,
    targets,
    planet_and_moons,
    wedges,
    bars_and_blobs,
    skewed,
    sheared,
    fading_sizes,
    cube_corners,
    sheets,
    helices,
    boxes_in_haze,
]


def held_out():
    """(name, X, labels) for each family at several sizes."""
    for number, family in enumerate(FAMILIES):
        for n in (100, 150, 250, 400, 700):
            yield f"{family.__name__}/{n}", *family(np.random.default_rng([number, n]), n)
