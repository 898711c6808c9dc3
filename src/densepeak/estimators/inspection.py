"""What pictures need from a fitted estimator beyond its public attributes."""

import copy
from typing import Any

import numpy as np

from densepeak.estimators.neighbor_peaks import FKNNDPC
from densepeak.methods.basins import Basins, Borders, split_by_halo, split_by_level
from densepeak.methods.peaks import best_centers, spread_labels
from densepeak.runtime.arrays import Floats, Ints, Points

_CANDIDATES = 1000  # by each of gamma and delta
_HALO_CANDIDATES = 150  # on large data, as the halo's table grows with their square
_HALO_ROWS = 20_000
_MOST_PARTS = 100_000
_LISTED_COUNTS = 100


def own_rows(model: Any) -> Points | None:
    """The fitted rows, if the model keeps every one of them with all its columns."""
    rows = getattr(model, "_rows", None)
    if rows is None or model.metric == "precomputed" or rows.inverse.min() < 0:
        return None
    return rows.points[rows.inverse] if rows.points.shape[1] == model.n_features_in_ else None


def find_basins(model: Any) -> Basins:
    """The candidates of a fitted peak estimator, and how its rows follow them."""
    tree, first, halo = model._tree, model._tree_rows().first, getattr(model, "halo", False)
    landscape, n = getattr(model, "_landscape", None), len(first)
    count = _HALO_CANDIDATES if halo and n > _HALO_ROWS else _CANDIDATES
    count = min(max(count, model.n_clusters_), n)
    chosen = [best_centers(tree, count), _highest(tree.delta, count)]
    ranked, counted = count, {}
    if landscape:
        ranked = min(_LISTED_COUNTS, n)
        counted = {k: model._choose_centers(k) for k in (*range(1, ranked + 1), model.n_clusters_)}
        chosen += [landscape.peaks[_highest(landscape.summits.prominence, count)]]
    candidates = np.union1d(
        first[np.concatenate([*chosen, *counted.values()])], model.center_indices_
    )

    finest = copy.copy(model)
    finest.halo = False
    rows = finest.recut(centers=candidates).center_indices_
    points, links = model._tree_rows().inverse[rows], landscape.links if landscape else tree.parent
    basin = spread_labels(links, points)
    parts, tops = np.arange(-1, len(rows)), basin[links < 0]
    basins = Basins(
        rows=rows,
        eligible=first,
        automatic=first[model._choose_centers(None)],
        above=np.where(links[points] < 0, -1, basin[links[points]]),
        bar=np.zeros(len(rows), np.int32),
        part=finest.labels_ + 1,
        basin=parts,
        level=np.zeros_like(parts),
        borders=Borders(*np.empty((3, 0), np.int32)),
        ranked=ranked,
        counts={k: np.union1d(basin[each], tops) for k, each in counted.items()},
        exact=not isinstance(model, FKNNDPC) and getattr(model, "assign", None) != "center",
    )
    if landscape and model.noise:
        level = (~landscape.noise).astype(np.int32)
        return split_by_level(basins, basin, level, _hosts(model, np.arange(n)))._replace(
            bar=level[points]
        )
    if not halo:
        return basins
    if basins.exact:
        hosts = _hosts(model, finest._assign(np.arange(n)))
        split = split_by_halo(
            basins, basin, hosts, model._tree_index(), tree.density, model.cutoff_
        )
        if len(split.basin) <= _MOST_PARTS:
            return split
    return basins._replace(exact=False)


def _highest(values: Floats, count: int) -> Ints:
    return np.argpartition(values, -min(count, len(values)))[-count:]


def _hosts(model: Any, of_points: Ints) -> Ints:
    """For each row, the point of the tree whose label it takes, or -1 if it is out of reach."""
    twin = copy.copy(model)
    twin._store_labels(of_points)
    return np.asarray(twin.labels_)
