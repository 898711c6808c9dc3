"""Labelled tables of many kinds, of 100 to 100,000 rows and 1 to 64 columns. Label -1 is noise.

Each family is a function of a generator and a number of rows. `STUDIED` served to find faults in
DensityPeaks and to judge their repairs. `SEALED` served for nothing but its score.
"""

import numpy as np
from scipy.spatial import KDTree

TABLES = dict.fromkeys((100, 200, 400, 700, 1000, 2000, 4000, 10_000), 4) | {30_000: 2, 100_000: 1}


def _between(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _labels(rng, n, most, least_rows=40, ratio=3):
    """Each row's cluster, of 2 to `most` that differ in size up to `ratio`."""
    shares = _between(rng, 1, ratio, rng.integers(2, np.clip(n // least_rows, 2, most) + 1))
    return rng.choice(len(shares), n, p=shares / shares.sum())


def _directions(rng, n, d):
    steps = rng.standard_normal((n, d))
    return steps / np.linalg.norm(steps, axis=1, keepdims=True)


def _ball(rng, n, d):
    return _directions(rng, n, d) * rng.random((n, 1)) ** (1 / d)


def _rotation(rng, d):
    return np.linalg.qr(rng.standard_normal((d, d)))[0]


def _packed(rng, radii, d):
    """The centres of balls that each touch an earlier one, and overlap none."""
    centers = np.zeros((1, d))
    while (placed := len(centers)) < len(radii):
        host, room = rng.integers(placed), radii[:placed] + radii[placed]
        center = centers[host] + _directions(rng, 1, d) * room[host]
        if (np.linalg.norm(centers - center, axis=1) > 0.999 * room).all():
            centers = np.vstack([centers, center])
    return centers


def _spread_out(rng, offsets, labels, apart, ratio=1.0):
    """Clusters of these offsets, `apart` scales from each other. Scales differ up to `ratio`."""
    scales = _between(rng, 1, ratio, labels.max() + 1)
    centers = _packed(rng, scales * apart / 2, offsets.shape[1])
    return centers[labels] + offsets * scales[labels, None], labels


def _normal(rng, n, d, apart, most=8, ratio=1.0):
    return _spread_out(rng, rng.standard_normal((n, d)), _labels(rng, n, most), apart, ratio)


def _with_noise(X, labels, noise):
    """Noise that falls inside a cluster belongs to it."""
    tree = KDTree(X)
    inside = np.median(tree.query(X[:500], 4)[0][:, 3])
    distance, nearest = tree.query(noise)
    return np.vstack([X, noise]), np.append(
        labels, np.where(distance < inside, labels[nearest], -1)
    )


def _around(rng, X, n, margin):
    room = margin * np.ptp(X, axis=0)
    return rng.uniform(X.min(axis=0) - room, X.max(axis=0) + room, (n, X.shape[1]))


def _one(X):
    return X, np.zeros(len(X), int)


def gaussians(rng, n):
    return _normal(rng, n, rng.choice([2, 3, 5, 10, 30]), rng.uniform(5, 9), ratio=1.5)


def bumps(rng, n):
    """They overlap the more, the more rows there are to show the valley."""
    return _normal(rng, n, rng.choice([1, 2, 2, 3]), 2.8 + rng.uniform(20, 40) / n**0.5, most=4)


def touching_balls(rng, n):
    offsets = _ball(rng, n, rng.choice([2, 2, 3]))
    return _spread_out(rng, offsets, _labels(rng, n, 6, 80, 1.5), rng.uniform(1.95, 2.1), 1.3)


def heavy_tails(rng, n):
    freedom = rng.uniform(3, 6)
    offsets = rng.standard_normal((n, rng.choice([1, 2, 4, 8])))
    offsets /= np.sqrt(rng.chisquare(freedom, (n, 1)) / freedom)
    return _spread_out(rng, offsets, _labels(rng, n, 6), rng.uniform(8, 14))


def arcs(rng, n):
    labels = _labels(rng, n, 4, 150, 1.5)
    angle = rng.uniform(0, rng.uniform(2, 2 * np.pi), n)
    radius = 1.5 + labels + rng.normal(0, rng.uniform(0.03, 0.14), n)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), labels


def blobs_in_haze(rng, n):
    stray = int(n * _between(rng, 0.05, 0.4))
    X, labels = _normal(rng, n - stray, rng.choice([2, 2, 3, 5]), rng.uniform(7, 14))
    return _with_noise(X, labels, _around(rng, X, stray, 0.3))


def one_rounded_column(rng, n):
    X, labels = _normal(rng, n, rng.choice([2, 2, 3]), rng.uniform(7, 10), most=5)
    step = _between(rng, 0.1, 1)
    X[:, 0] = np.round(X[:, 0] / step) * step
    return X, labels


def tight_and_loose(rng, n):
    return _normal(rng, n, rng.choice([2, 3, 6]), rng.uniform(6, 9), ratio=20)


def flat_in_many_columns(rng, n):
    labels, d, rank = _labels(rng, n, 10), rng.choice([16, 64]), rng.integers(2, 7)
    X = _packed(rng, np.full(labels.max() + 1, rng.uniform(3, 5)), d)[labels]
    for label in range(labels.max() + 1):
        own = labels == label
        X[own] += rng.standard_normal((own.sum(), rank)) @ _rotation(rng, d)[:rank]
    return X + rng.normal(0, 0.05, X.shape), labels


def one_column(rng, n):
    return _normal(rng, n, 1, rng.uniform(5, 9), most=5, ratio=2)


def crowd(rng, n):
    side = max(2, int((n / _between(rng, 30, 200)) ** 0.5))
    labels = rng.integers(side * side, size=n)
    centers = np.indices((side, side)).reshape(2, -1).T + rng.uniform(-0.1, 0.1, (side * side, 2))
    return centers[labels] + rng.normal(0, rng.uniform(0.08, 0.17), (n, 2)), labels


def counts(rng, n):
    X, labels = _normal(rng, n, rng.choice([1, 2, 3]), rng.uniform(6, 9), most=4)
    return np.round(X * _between(rng, 1, 5)), labels


def giant_and_dwarfs(rng, n):
    small = np.repeat(
        np.arange(1, 4), np.maximum(n * _between(rng, 0.003, 0.05, 3), 20).astype(int)
    )
    labels = np.append(np.zeros(n - len(small), int), small)
    offsets = rng.standard_normal((n, rng.choice([2, 4]))) * np.where(labels, 0.5, 1)[:, None]
    return _spread_out(rng, offsets, labels, rng.uniform(7, 10))


def cigars(rng, n):
    labels, d = _labels(rng, n, 4, 80), rng.choice([2, 3])
    X = rng.standard_normal((n, d))
    X[:, 0] *= _between(rng, 3, 12)
    X[:, 1] += labels * rng.uniform(5.5, 9)
    return X @ _rotation(rng, d), labels


def one_plain_cloud(rng, n):
    draw = rng.standard_normal if rng.random() < 0.6 else rng.random
    return _one(draw((n, rng.choice([1, 1, 2, 2, 3, 8, 20]))))


def one_skewed_cloud(rng, n):
    return _one(rng.gamma(_between(rng, 1, 5), size=(n, rng.choice([1, 2, 3, 6]))))


def laplace_peaks(rng, n):
    offsets = rng.laplace(size=(n, rng.choice([1, 2, 3, 6, 12])))
    return _spread_out(rng, offsets, _labels(rng, n, 7), rng.uniform(8, 13), 1.5)


def mounds(rng, n):
    offsets = rng.beta(3, 3, (n, rng.choice([1, 2, 2, 3]))) * 2 - 1
    return _spread_out(rng, offsets, _labels(rng, n, 5, 60), 1.15 + rng.uniform(7, 14) / n**0.5)


def squares_on_corners(rng, n):
    labels = _labels(rng, n, 5, 80, 1.5)
    corners = np.column_stack([labels, labels % 2]) * rng.uniform(0.92, 1.02)
    return (corners + rng.random((n, 2))) @ _rotation(rng, 2), labels


def lognormal_peaks(rng, n):
    offsets = rng.lognormal(0, rng.uniform(0.3, 0.7), (n, rng.choice([1, 2, 4, 8])))
    return _spread_out(rng, offsets, _labels(rng, n, 6), rng.uniform(5, 9))


def waves(rng, n):
    labels, along = _labels(rng, n, 4, 150, 1.5), rng.uniform(0, rng.uniform(4, 10), n)
    across = np.sin(along) + 1.5 * labels + rng.uniform(-1, 1, n) * rng.uniform(0.05, 0.35)
    return np.column_stack([along, across]), labels


def solids_in_haze(rng, n):
    stray = int(n * _between(rng, 0.05, 0.35))
    offsets = _ball(rng, n - stray, rng.choice([2, 2, 3]))
    offsets[:, 0] *= rng.uniform(0.4, 1)
    X, labels = _spread_out(rng, offsets, _labels(rng, n - stray, 7), rng.uniform(2.6, 4), 1.5)
    return _with_noise(X, labels, _around(rng, X, stray, 0.2))


def age_and_amounts(rng, n):
    """Whole years beside measured values."""
    offsets = rng.logistic(size=(n, rng.choice([2, 3, 4]))) * 0.55
    X, labels = _spread_out(rng, offsets, _labels(rng, n, 5), rng.uniform(8, 11))
    X *= _between(rng, 1, 8)
    X[:, -1] = np.floor(X[:, -1])
    return X, labels


def core_and_shells(rng, n):
    labels, d = _labels(rng, n, 3, 200, 1.5), rng.choice([2, 3])
    radius = 2.0 * labels + rng.normal(0, rng.uniform(0.1, 0.25), n)
    return _directions(rng, n, d) * radius[:, None], labels


def embeddings(rng, n):
    labels, d = _labels(rng, n, 12), rng.choice([16, 48])
    offsets = rng.standard_normal((n, d)) / np.arange(1, d + 1) @ _rotation(rng, d)
    X = _directions(rng, labels.max() + 1, d)[labels] + offsets * rng.uniform(0.12, 0.25)
    return X / np.linalg.norm(X, axis=1, keepdims=True), labels


def intervals(rng, n):
    offsets = rng.uniform(-1, 1, (n, 1))
    return _spread_out(rng, offsets, _labels(rng, n, 6), rng.uniform(2.5, 4), 2)


def towns(rng, n):
    count = int(np.clip(n / 80, 2, 60))
    shares = 1 / np.arange(2, count + 2)
    labels = rng.choice(count, n, p=shares / shares.sum())
    return _spread_out(rng, rng.standard_normal((n, 2)), labels, rng.uniform(6, 9), 3)


def repeated_rows(rng, n):
    X, labels = _normal(rng, n, rng.choice([2, 3, 5]), rng.uniform(6, 9), most=5)
    shares = rng.lognormal(0, rng.uniform(0.3, 1.5), n)
    drawn = rng.choice(n, n, p=shares / shares.sum())
    return X[drawn], labels[drawn]


def blobs_and_outliers(rng, n):
    X, labels = _normal(rng, n, rng.choice([2, 4, 10]), rng.uniform(6, 9))
    return _with_noise(X, labels, _around(rng, X, 3 + n // 200, 1.0))


def tilted_ellipses(rng, n):
    labels, d = _labels(rng, n, 8), rng.choice([2, 3, 5])
    shapes = [_rotation(rng, d) * _between(rng, 0.15, 1, (d, 1)) for _ in range(labels.max() + 1)]
    offsets = np.einsum("ni,nij->nj", rng.standard_normal((n, d)), np.array(shapes)[labels])
    return _spread_out(rng, offsets, labels, rng.uniform(4.5, 7))


def one_stretched_cloud(rng, n):
    d = rng.choice([1, 1, 2, 2, 3, 6, 16])
    X = rng.standard_normal((n, d)) if rng.random() < 0.6 else _ball(rng, n, d)
    return _one(X * _between(rng, 1, 5, d))


def one_peaked_cloud(rng, n):
    draw = rng.logistic if rng.random() < 0.5 else rng.gumbel
    return _one(draw(size=(n, rng.choice([1, 2, 3, 6]))))


STUDIED = [
    *(gaussians, bumps, touching_balls, heavy_tails, arcs, blobs_in_haze, one_rounded_column),
    *(tight_and_loose, flat_in_many_columns, one_column, crowd, counts, giant_and_dwarfs, cigars),
    *(one_plain_cloud, one_skewed_cloud),
]
SEALED = [
    *(laplace_peaks, mounds, squares_on_corners, lognormal_peaks, waves, solids_in_haze),
    *(age_and_amounts, core_and_shells, embeddings, intervals, towns, repeated_rows),
    *(blobs_and_outliers, tilted_ellipses, one_stretched_cloud, one_peaked_cloud),
]


def varied(families):
    """(name, X, labels) for each family, with `TABLES` of each size."""
    for family in families:
        for n, repeats in TABLES.items():
            for repeat in range(repeats):
                rng = np.random.default_rng([*family.__name__.encode(), n, repeat])
                X, labels = family(rng, n)
                numbers = np.unique(np.append(labels, -1), return_inverse=True)[1]
                yield f"{family.__name__}/{n}/{repeat}", X, numbers[:-1] - 1
