"""The graph stages of DensityPeaks from a full distance matrix, and merging with no shortcuts."""

import math
from collections import defaultdict

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist

from densepeak.methods.prominence import basins as columns
from densepeak.methods.prominence import evidence, merging


@njit
def split_score(a, b, border, widths, gauge, c):
    """The formula is the definition; only a kernel can call it."""
    return evidence.split_score(a, b, border, widths, gauge, c)


def neighbor_lists(points, k):
    squares = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    ids = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return ids, np.sqrt(np.take_along_axis(squares, ids, axis=1))


def heights(ids, distances, weights, count, dimension):
    mass = (weights + weights[ids[:, :count]].sum(axis=1)) / (count + 1)
    return np.log(mass) - dimension * np.log(distances[:, :count].mean(axis=1))


def spreads(distances, count):
    return np.minimum(distances[:, count - 1] / distances[:, : count - 1].mean(axis=1) - 1, 2)


def uphill(ids, distances, height):
    def step(point):
        for other, distance in zip(ids[point, :8], distances[point], strict=False):
            higher = (height[other], -other) > (height[point], -point)
            if higher and distance <= 1.15 * distances[other, 7]:
                return other
        return -1

    return np.array([step(point) for point in range(len(ids))])


def borders(ids, distances, basin, terrain, dimension):
    """For each ordered pair of basins, its row of the table."""
    edges = defaultdict(list)
    for (point, rank), other in np.ndenumerate(ids):
        if basin[point] == basin[other]:
            continue
        distance, say = distances[point, rank], round(128 / (rank + 4))
        radius = math.sqrt(distances[point, 7] * distances[other, 7])
        sag = dimension * max(math.log(distance / radius), 0)
        ends = [height[[point, other]] for height in (terrain.height, terrain.broad)]
        counts = [1, rank < 4, rank < 16 and distance <= distances[other, 15], say]
        levels, saddles = [say * end.mean() for end in ends], [end.min() - sag for end in ends]
        edges[basin[point], basin[other]].append(counts + levels + saddles)
    return {pair: combine(rows, columns.SADDLE) for pair, rows in edges.items()}


def combine(rows, first_maximum):
    rows = np.array(rows)
    return np.append(rows[:, :first_maximum].sum(axis=0), rows[:, first_maximum:].max(axis=0))


def merge_scores(basins, crossings, gauge):
    """Each basin's score, with all groups and borders judged anew before each merge."""
    c, groups = evidence.for_table(evidence.COEFFICIENTS, gauge), dict(enumerate(basins))
    owner, cuts = np.arange(len(basins)), {group: [] for group in groups}
    scores, reached = np.full(len(basins), np.inf), 0.0

    def judge(a, b, border):
        widths = tuple(
            evidence.width.py_func(sum(x**3 for x in cuts[g]), sum(x**2 for x in cuts[g]))
            for g in (a, b)
        )
        return split_score(groups[a], groups[b], border, widths, gauge, c)

    while True:
        parts = defaultdict(list)
        for (a, b), row in crossings:
            if owner[a] != owner[b]:
                parts[owner[a], owner[b]].append(row)
                parts[owner[b], owner[a]].append(row)
        options = []
        for (a, b), rows in parts.items():
            border = combine(rows, columns.SADDLE)
            score = judge(a, b, border)
            cost = c.lean * score - border[columns.BROAD_SADDLE]
            order = (1, score, a, b) if score > 0 else (0, groups[a][columns.SIZE], a, cost, b)
            options.append((order, a, b, score, border[columns.EDGES]))
        if not options:
            return scores
        _, a, b, score, cut = min(options)
        upper, lower = sorted((a, b), key=lambda g: (-groups[g][columns.TOP], g))
        reached = max(reached, score)
        scores[lower] = reached if reached > 0 else score
        fall = groups[upper][columns.TOP] - groups[lower][columns.TOP]
        if groups[lower][columns.SIZE] == 1 and fall > merging.REMOTE * gauge.dimension:
            crossings = [(ends, row) for ends, row in crossings if lower not in ends]
            continue
        groups[upper] = combine([groups[a], groups[b]], columns.TOP)
        cuts[upper] += [*cuts[lower], cut]
        owner[owner == lower] = upper
