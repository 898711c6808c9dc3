"""DensityPeaks. The groups sum up their basins, and one task merges that table."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from densepeak.distributed.engines.base import ALONE, Channel, Step, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.methods.peaks import Candidates, PeakResult
from densepeak.distributed.stages import placing
from densepeak.distributed.stages.neighbors import Depth
from densepeak.distributed.stages.patches import Patch, Shared, build_patches
from densepeak.distributed.stages.placing import partition_of, position_of
from densepeak.distributed.stages.pointers import ending, follow, send_pointers
from densepeak.distributed.stages.sampling import Sampler, find_ids
from densepeak.estimators.options import check_flag, check_number
from densepeak.methods.peaks import PeakTree
from densepeak.methods.prominence.basins import (
    BROAD_SADDLE,
    TOP,
    Borders,
    climb,
    join_borders,
    tally_basins,
    tally_borders,
)
from densepeak.methods.prominence.landscape import (
    DEPTH_SAMPLE,
    GAUGE_SAMPLE,
    REACH,
    Landscape,
    Relief,
    counted_centers,
    drop_noise,
    find_landscape,
    rank_by_prominence,
)
from densepeak.methods.prominence.noise import smooth_heights
from densepeak.methods.prominence.summits import Summits, strongest
from densepeak.methods.prominence.terrain import Gauge, neighbor_count, survey, take_gauge
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.search.index import Neighbors
from densepeak.search.metric import EMBEDDED

_HUB = 0  # the partition that merges the basins
_SHOWN = 2000  # peaks in a plot, besides the centres


class _Basins(NamedTuple):
    """A group's part of some basins."""

    peaks: Ints  # their ids
    table: Floats
    groups: Ints


class _Marks(NamedTuple):
    """The points that the merging looks at: peaks, their parents, and a sample."""

    ids: Ints
    addresses: Ints
    weights: Floats
    tree: PeakTree  # with addresses as parents
    smooth: Floats
    basins: Ints  # the ids of their peaks


class _Peaks(NamedTuple):
    ids: Ints
    summits: Summits


class _Fates(NamedTuple):
    """What becomes of some basins."""

    peaks: Ints
    links: Ints  # the address that the peak points at, or -1
    noise_height: Floats


class ProminenceResult(PeakResult):
    """The result of `DensityPeaks`, which also has `n_neighbors_`."""

    n_neighbors_: int
    partition_rows = 250_000

    def recut(
        self,
        n_clusters: int | None = None,
        *,
        min_prominence: float | None = None,
        min_density: float | None = None,
        min_delta: float | None = None,
        centers: ArrayLike | None = None,
    ) -> Self:
        """Choose the centres again, as the estimator's `recut` does. `labelled` is then new."""
        if min_prominence is None:
            return super().recut(
                n_clusters, min_density=min_density, min_delta=min_delta, centers=centers
            )
        if not n_clusters is min_density is min_delta is centers is None:
            raise ValueError("recut takes min_prominence alone, with no other choice of centres")
        least = check_number("min_prominence", min_prominence, "[0, inf]")
        self._cut(self._with_ids(self._peaks(partial(_prominent, least)).ids))
        return self

    def prominence_summary(self) -> tuple[Floats, Ints]:
        """The prominence of the centres and the best other peaks, and their labels or -1."""
        peaks = self._peaks(partial(_leading, self._centers.ids))
        labels = {peak: label for label, peak in enumerate(self._centers.ids.tolist())}
        return peaks.summits.prominence, np.array([labels.get(p, -1) for p in peaks.ids.tolist()])

    def check(self, width: int) -> None:
        self.estimator._check_n_clusters()
        check_flag("noise", self.estimator.noise)

    def _fit(self) -> None:
        engine, cloud = self._engine, self._tree_cloud
        self.n_neighbors_ = k = neighbor_count(cloud.n_points, cloud.n_points - 1)
        with engine.stage("neighbours"):
            ids = Sampler(cloud, weighted=False).at_most(GAUGE_SAMPLE)[0]
            built = build_patches(cloud, Depth(k), partial(_sample_lists, k, ids))
        with engine.stage("density"):
            found, lists, lightest, heaviest = zip(*built.reports.values(), strict=True)
            lists = take(concatenate(*lists), np.argsort(np.concatenate(found)))
            gauge = take_gauge(lists, cloud.n_points, squared=cloud.metric.name in EMBEDDED)
            known = {"gauge": gauge, "weighted": min(lightest) < max(heaviest)}
            surveyed = engine.step(_survey, built["patch"], cloud.points, **known)
        highest = max(summit.density[0] for summit in surveyed.reports.values())
        self._link(surveyed, partial(_relative, highest))
        with engine.stage("basins"):
            self._merge(built["patch"], surveyed, gauge)
        del built, surveyed
        self.recut(self.estimator.n_clusters)

    def _merge(self, patch: Channel, surveyed: Step, gauge: Gauge) -> None:
        engine, cloud, linked = self._engine, self._tree_cloud, self._held["linked"]
        terrain, parents = surveyed["terrain"], linked["pointers"]
        climbed = engine.step(_climb, patch, terrain, parents, gauge=gauge, metric=cloud.metric)
        basins = follow(engine, climbed["pointers"], climbed["entries"], np.empty(0, np.int64))
        sample = Sampler(cloud).at_most(DEPTH_SAMPLE)
        own = basins, surveyed["density"], linked["delta"], parents, climbed["smooth"]
        marked = engine.step(_mark, patch, *own, climbed["above"], sample=sample[0])
        step = engine.step(
            _tally, patch, terrain, marked["basins"], climbed["roughness"], gauge=gauge
        )
        known = {"gauge": gauge, "sample": sample if cloud.n_points > DEPTH_SAMPLE else None}
        merged = engine.step(_merge, step["basins"], step["borders"], marked["marks"], **known)
        inputs = climbed["pointers"], cloud.ids, basins, climbed["smooth"], merged["fates"]
        routed = engine.step(_route, *inputs)
        self._held |= {"peaks": merged["peaks"], "routed": routed, "radius": climbed["reach"]}

    def _choose(self, count: int | None) -> Candidates:
        if count is None:
            return self._with_ids(self._peaks(_automatic).ids)
        total = self._tree_cloud.total
        peaks = self._peaks(partial(_strongest, count, total))
        spare = self._best(count).ids if len(peaks.ids) < count else peaks.ids
        found = self._with_ids(np.union1d(peaks.ids, spare))
        landscape = _landscape_of(found, peaks)
        return take(found, counted_centers(landscape, found.tree, np.array([total]), count))

    def _cut(self, centers: Candidates) -> None:
        peaks = self._peaks(partial(_among, centers.ids))
        found = take(centers, np.argsort(centers.ids))
        if not np.isin(peaks.ids, found.ids).all():
            found = self._with_ids(np.union1d(peaks.ids, found.ids))
        everyone = np.arange(len(found.ids))
        order = rank_by_prominence(_landscape_of(found, peaks), found.density, everyone)
        super()._cut(take(found, order))

    @property
    def _paths(self) -> Step:
        routed: Step = self._held["routed"]
        return routed

    def _finish(self, labels: Channel) -> None:
        reach: Channel | float = np.inf
        if self.estimator.noise:
            noise, reach = self._paths["noise"], self._held["radius"]
            with self._engine.stage("labels"):
                noisy = self._at_centers(noise).astype(np.bool_)
                labels = self._engine.step(_drop_noise, labels, noise, noisy=noisy)["labels"]
        self._publish(labels, reach, density=self._density, delta=self._delta)

    def _peaks(self, select: Callable[[_Peaks], Bools]) -> _Peaks:
        """Some peaks, and all that join no other."""
        with self._engine.stage("centres"):
            peaks: _Peaks = self._engine.step(_pick, self._held["peaks"], select=select).reports[
                _HUB
            ]
        return peaks


def _landscape_of(found: Candidates, peaks: _Peaks) -> Landscape:
    """As much of a landscape as the choice and the order of centres take."""
    unused: Any = dict.fromkeys(Landscape._fields)
    known = {"peaks": np.searchsorted(found.ids, peaks.ids), "summits": peaks.summits}
    return Landscape(**unused | known)


def _relative(highest: float, height: Floats) -> Floats:
    return np.exp(height - highest)


def _sample_lists(
    k: int, ids: Ints, task: Task, patch: Patch
) -> tuple[Ints, Neighbors, float, float]:
    nodes, weights = patch.own[find_ids(patch.nodes.ids[patch.own], ids)], patch.nodes.weights
    lists = Neighbors._make(column.reshape(len(nodes), k) for column in patch.lists.rows(nodes)[1:])
    return patch.nodes.ids[nodes], lists, weights.min(), weights.max()


def _survey(
    task: Task, patch: Patch, points: Floats, gauge: Gauge, weighted: bool
) -> placing.Summits:
    weights = patch.nodes.weights if weighted else None
    terrain = survey(patch.neighbors(gauge.k), weights, gauge, ALONE)
    patch.share(task, "terrain", terrain)
    task.keep(density=(height := terrain.height[patch.own]))
    return placing.Summits.of(task.number, points, patch.nodes.ids[patch.own], height)


def _climb(
    task: Task, patch: Patch, shared: Shared, parents: Ints, gauge: Gauge, metric: Any
) -> None:
    """A path uphill ends with the id of its peak, which asks for its parent to be marked."""
    terrain, nodes = shared.ordered(), patch.nodes
    uphill, roughness = climb(patch.neighbors(gauge.k), terrain, gauge, ALONE)
    uphill, terrain = uphill[patch.own], take(terrain, patch.own)
    send_pointers(task, np.where(uphill < 0, ending(nodes.ids[patch.own]), nodes.addresses[uphill]))
    above = parents[(uphill < 0) & (parents >= 0)]
    task.scatter("above", partition_of(above), position_of(above))
    task.keep(roughness=roughness[patch.own], smooth=smooth_heights(terrain, gauge))
    task.keep(reach=REACH * metric.distance(terrain.half_limit))


def _mark(
    task: Task,
    patch: Patch,
    basins: Ints,
    height: Floats,
    delta: Floats,
    parents: Ints,
    smooth: Floats,
    above: Ints | None,
    sample: Ints,
) -> None:
    own, everyone = take(patch.nodes, patch.own), np.zeros(len(patch.nodes.ids), np.int64)
    everyone[patch.own] = basins
    patch.share(task, "basins", everyone)
    wanted = concatenate(np.flatnonzero(basins == own.ids), find_ids(own.ids, sample), above)
    marks = _Marks(*own, PeakTree(height, delta, parents), smooth, basins)
    task.send("marks", _HUB, take(marks, np.unique(wanted)))


def _tally(
    task: Task, patch: Patch, shared: Shared, basins: Shared, roughness: Floats, gauge: Gauge
) -> None:
    terrain, own = shared.ordered(), patch.own
    peaks, basin = np.unique(basins.ordered(), return_inverse=True)
    basin, n = basin.astype(np.int32), len(peaks)
    table = tally_basins(basin[own], n, take(terrain, own), roughness, patch.nodes.weights[own])
    task.send("basins", _HUB, _Basins(peaks, table, np.full(n, task.number)))
    borders = join_borders(tally_borders(patch.neighbors(gauge.k), basin, n, terrain, gauge, ALONE))
    task.send("borders", _HUB, borders._replace(ends=peaks[borders.ends]))


def _merge(
    task: Task,
    parts: _Basins,
    borders: Borders | None,
    marks: _Marks,
    gauge: Gauge,
    sample: tuple[Ints, Floats] | None,
) -> None:
    marks = take(marks, np.argsort(marks.ids))
    ids, basin_of_part = np.unique(parts.peaks, return_inverse=True)
    table = np.zeros((len(ids), parts.table.shape[1]))
    table[:, TOP:] = -np.inf
    np.add.at(table[:, :TOP], basin_of_part, parts.table[:, :TOP])
    np.maximum.at(table[:, TOP:], basin_of_part, parts.table[:, TOP:])
    borders = borders or Borders(np.empty((0, 2), np.int64), np.empty((0, BROAD_SADDLE + 1)))
    borders = Borders(np.searchsorted(ids, borders.ends).astype(np.int32), borders.table.copy())

    # The parents of points that are no peaks may be missing, and are not read.
    order, parents = np.argsort(marks.addresses), marks.tree.parent
    parent = np.where(parents < 0, -1, order[np.searchsorted(marks.addresses[order][:-1], parents)])
    peaks, basin = np.searchsorted(marks.ids, ids), np.searchsorted(ids, marks.basins)
    tree, unused = marks.tree._replace(parent=parent), np.empty(0)
    relief = Relief(gauge, tree, marks.smooth, unused, peaks[basin], basin, peaks, table, borders)
    sample = sample and (np.searchsorted(marks.ids, sample[0]), sample[1])
    landscape = find_landscape(relief, marks.weights, depth_sample=sample)

    # A landscape of a few heaps has every point for a peak.
    summits, links = landscape.summits, landscape.links[landscape.peaks]
    tops = marks.ids[landscape.peaks]
    fates = _Fates(tops, np.where(links < 0, -1, marks.addresses[links]), summits.noise_height)
    homes = partition_of(marks.addresses[landscape.peaks])
    rows = np.append(np.searchsorted(tops, parts.peaks), np.arange(len(tops)))
    groups, rows = np.divmod(
        np.unique(np.append(parts.groups, homes) * len(tops) + rows), len(tops)
    )
    task.scatter("fates", groups, take(fates, rows))
    task.keep(peaks=_Peaks(tops, summits))


def _route(
    task: Task, uphill: Ints, ids: Ints, basins: Ints, smooth: Floats, fates: _Fates
) -> None:
    pointers, peaks = uphill.copy(), find_ids(ids, fates.peaks)
    pointers[peaks] = fates.links[np.searchsorted(fates.peaks, ids[peaks])]
    send_pointers(task, pointers)
    task.keep(noise=smooth < fates.noise_height[np.searchsorted(fates.peaks, basins)])


def _pick(task: Task, peaks: _Peaks, select: Callable[[_Peaks], Bools]) -> _Peaks:
    return take(peaks, np.flatnonzero(select(peaks) | (peaks.summits.into < 0)))


def _automatic(peaks: _Peaks) -> Bools:
    return peaks.summits.automatic


def _prominent(least: float, peaks: _Peaks) -> Bools:
    return peaks.summits.prominence >= least


def _strongest(count: int, total: float, peaks: _Peaks) -> Bools:
    return _among(peaks.ids[strongest(peaks.summits, count, total)], peaks)


def _leading(centers: Ints, peaks: _Peaks) -> Bools:
    best = np.argsort(-peaks.summits.prominence, kind="stable")[: len(centers) + _SHOWN]
    return _among(np.append(centers, peaks.ids[best]), peaks)


def _among(ids: Ints, peaks: _Peaks) -> Bools:
    return np.isin(peaks.ids, ids)


def _drop_noise(task: Task, labels: Ints, noise: Bools, noisy: Bools) -> None:
    task.keep(labels=drop_noise(labels.copy(), noise, noisy))
