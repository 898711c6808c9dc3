"""SDPC. There are nearly as many cells as points, so their counts stay with the workers."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Task
from densepeak.distributed.engines.batches import take
from densepeak.distributed.methods.dpc import DPCResult
from densepeak.distributed.stages.partitioners import row_hashes
from densepeak.distributed.stages.placing import (
    Census,
    Cloud,
    Visitors,
    keep_points,
    locate,
    partition_of,
    position_of,
)
from densepeak.distributed.stages.sampling import CloudPairs
from densepeak.distributed.stages.search import Guests, find_hosts
from densepeak.methods.grid import cell_coordinates, occupied_cells
from densepeak.methods.screening import Sieve, cell_side, least_kept, restore_screened
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.metric import Metric


class _Cells(NamedTuple):
    coordinates: Floats
    weights: Floats
    addresses: Ints  # of the cells, in the groups that counted them


class _Values(NamedTuple):
    positions: Ints
    values: Floats | Ints


class SDPCResult(DPCResult):
    """The result of `SDPC`. A screened row has NaN as its density and delta."""

    _TREE_POINTS = "distinct retained rows"

    def _fit(self) -> None:
        options = self.estimator
        self._screen()
        sieve = Sieve(lambda: CloudPairs(self._tree_cloud), self._restore)
        cutoff = options.cutoff or self._choose_cutoff
        self.cutoff_ = restore_screened(sieve, cutoff, options.restore_cutoffs, options.n_clusters)
        self._find_peaks()

    @property
    def _tree_cloud(self) -> Cloud:
        retained: Cloud = self._held.get("retained") or self._placement.cloud
        return retained

    def _screen(self) -> None:
        engine, options, cloud = self._engine, self.estimator, self._placement.cloud
        low, high = np.nanmin(cloud.layout.low, axis=0), np.nanmax(cloud.layout.high, axis=0)
        side = cell_side(high - low, cloud.total, float(options.cell_scale))
        grid = {"metric": cloud.metric, "low": low, "side": side, "owners": engine.partitions}
        with engine.stage("screening"):
            counted = engine.step(_count_cells, cloud.points, cloud.weights, **grid)
            pooled = engine.step(_pool_cells, counted["cells"])
            tally: Counter[float] = sum(pooled.reports.values(), Counter())
            weights, cells = map(np.array, zip(*sorted(tally.items()), strict=True))
            least = least_kept(weights, cells, float(options.screen_ratio))
            inputs = counted["cell_of"], pooled["totals"], *cloud.channels
            self._retain(_retain_crowded, *inputs, least=least)

    def _retain(self, function: Callable[..., Any], *inputs: Channel, **parameters: Any) -> None:
        cloud = self._placement.cloud
        step = self._engine.step(function, *inputs, metric=cloud.metric, **parameters)
        retained, screened = cloud.narrowed(step), Visitors(step["screened"], step["addresses"])
        self._held |= {"retained": retained, "kept": step["kept"]}
        self._held["guests"] = find_hosts(retained, screened)

    def _restore(self, farthest: float) -> None:
        cloud, held = self._placement.cloud, self._held
        with self._engine.stage("screening"):
            known = {"metric": cloud.metric, "farthest": farthest}
            restored = self._engine.step(_call_back, held["guests"], **known)["restored"]
            if restored.rows:
                self._retain(_retain_more, held["kept"], restored, *cloud.channels)

    def _spread(self, labels: Channel) -> dict[str, Channel]:
        engine, cloud = self._engine, self._placement.cloud
        with engine.stage("labels"):
            if self.estimator.assign == "center":
                order, points = np.argsort(self._centers.ids), self._centers.points
                known = {"centers": points[order], "labels": self._at_centers(labels)[order]}
                inputs = self._held["kept"], cloud.points
                joined = engine.step(_join_centers, *inputs, metric=cloud.metric, **known)
            else:
                joined = engine.step(_join_hosts, self._held["guests"], labels)
            retained = labels, self._density, self._delta
            step = engine.step(_unite, self._held["kept"], joined["labels"], *retained)
        return {name: step[name] for name in ("labels", "density", "delta")}


def _count_cells(
    task: Task,
    points: Floats,
    weights: Floats,
    metric: Metric,
    low: Floats,
    side: float,
    owners: int,
) -> None:
    grid = occupied_cells(cell_coordinates(metric.embed(points), low, side), weights, ALONE)
    cells = _Cells(grid.cells, grid.weights, locate(task.number, np.arange(len(grid.cells))))
    task.scatter("cells", row_hashes(grid.cells) % owners, cells)
    task.keep(cell_of=grid.cell_of)


def _pool_cells(task: Task, cells: _Cells) -> Counter[float]:
    """Tell the groups their cells' whole weights. Reports how many cells have each weight."""
    grid = occupied_cells(cells.coordinates, cells.weights, ALONE)
    _send_back(task, "totals", cells.addresses, grid.weights[grid.cell_of])
    weights, counts = np.unique(grid.weights, return_counts=True)
    return Counter(dict(zip(weights.tolist(), counts.tolist(), strict=True)))


def _send_back(task: Task, channel: str, addresses: Ints, values: Floats | Ints) -> None:
    task.scatter(channel, partition_of(addresses), _Values(position_of(addresses), values))


def _retain_crowded(
    task: Task, cell_of: Ints, totals: _Values, *own: Floats, metric: Metric, least: float
) -> Census | None:
    crowded = np.empty(len(totals.positions), np.bool_)
    crowded[totals.positions] = totals.values >= least
    return _divide(task, crowded[cell_of], own, metric)


def _retain_more(
    task: Task, kept: Bools, restored: Ints | None, *own: Floats, metric: Metric
) -> Census | None:
    if restored is not None:
        kept = kept.copy()
        kept[restored] = True
    return _divide(task, kept, own, metric)


def _divide(task: Task, kept: Bools, own: tuple[Floats, ...], metric: Metric) -> Census | None:
    screened = np.flatnonzero(~kept)
    task.keep(kept=kept, screened=own[0][screened], addresses=locate(task.number, screened))
    return keep_points(task, [take(column, np.flatnonzero(kept)) for column in own], metric)


def _call_back(task: Task, guests: Guests, metric: Metric, farthest: float) -> None:
    addresses = guests.tags[metric.distance(guests.reduced) > farthest]
    task.scatter("restored", partition_of(addresses), position_of(addresses))


def _join_hosts(task: Task, guests: Guests, labels: Ints) -> None:
    _send_back(task, "labels", guests.tags, labels[guests.hosts])


def _join_centers(
    task: Task, kept: Bools, points: Floats, metric: Metric, centers: Floats, labels: Ints
) -> None:
    if len(screened := np.flatnonzero(~kept)):
        nearest = build_index(centers, metric, ALONE).nearest(points[screened])
        task.keep(labels=_Values(screened, labels[nearest.ids]))


def _unite(task: Task, kept: Bools, joined: _Values | None, *retained: Any) -> None:
    columns = np.empty(len(kept), np.int64), *np.full((2, len(kept)), np.nan)
    if joined is not None:
        columns[0][joined.positions] = joined.values
    if kept.any():
        for column, values in zip(columns, retained, strict=True):
            column[kept] = values
    task.keep(labels=columns[0], density=columns[1], delta=columns[2])
