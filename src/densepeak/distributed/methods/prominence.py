"""DensityPeaks. The groups sum up their basins, and one task merges that table."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from densepeak.distributed.engines.base import ALONE, Channel, Step, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.methods.peaks import Candidates, PeakResult
from densepeak.distributed.stages import placing
from densepeak.distributed.stages.grain import kth_reduced, measured_cloud
from densepeak.distributed.stages.neighbors import Depth
from densepeak.distributed.stages.patches import Patch, Shared, build_patches
from densepeak.distributed.stages.placing import Cloud, partition_of, position_of
from densepeak.distributed.stages.pointers import ending, follow, send_pointers
from densepeak.distributed.stages.sampling import Sampler, find_ids, gather
from densepeak.estimators.density_peaks import check_prominence
from densepeak.estimators.options import check_flag
from densepeak.methods.peaks import PeakTree
from densepeak.methods.prominence.basins import (
    Borders,
    climb,
    join_basins,
    join_borders,
    tally_basins,
    tally_borders,
)
from densepeak.methods.prominence.grain import (
    EVEN_SAMPLE,
    Grain,
    has_steps,
    read_grain,
    with_near_copies,
)
from densepeak.methods.prominence.landscape import (
    DEPTH_SAMPLE,
    Skyline,
    counted_centers,
    drop_noise,
    find_skyline,
    rank_by_prominence,
)
from densepeak.methods.prominence.relief import Marks, Relief
from densepeak.methods.prominence.summits import strongest
from densepeak.methods.prominence.terrain import Gauge, neighbor_count, survey, take_gauge
from densepeak.runtime.arrays import Bools, Floats, Ints
from densepeak.search.index import Neighbors
from densepeak.search.metric import Metric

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
    marks: Marks  # with addresses as parents, and the ids of their peaks as basins


class _Fates(NamedTuple):
    """What becomes of some basins."""

    peaks: Ints
    links: Ints  # the address that the peak points at, or -1
    noise_height: Floats


class ProminenceResult(PeakResult):
    """The result of `DensityPeaks`, which also has `n_neighbors_`."""

    n_neighbors_: int
    _mass: float  # the sum of the capped weights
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
        least = check_prominence(min_prominence, n_clusters, min_density, min_delta, centers)
        self._cut(self._with_ids(self._peaks(partial(_prominent, least)).peaks))
        return self

    def prominence_summary(self) -> tuple[Floats, Ints]:
        """The prominence of the centres and the best other peaks, and their labels or -1."""
        peaks, summits = self._peaks(partial(_leading, self._centers.ids))
        labels = {peak: label for label, peak in enumerate(self._centers.ids.tolist())}
        return summits.prominence, np.array([labels.get(peak, -1) for peak in peaks.tolist()])

    def check(self, width: int) -> None:
        self.estimator._check_n_clusters()
        check_flag("noise", self.estimator.noise)

    def _fit(self) -> None:
        engine, cloud = self._engine, self._tree_cloud
        self.n_neighbors_ = neighbor_count(cloud.n_points, cloud.n_points - 1)
        with engine.stage("neighbours"):
            grain, measured, built = self._list_neighbors()
        with engine.stage("density"):
            _, _, lightest, heaviest = zip(*built.reports.values(), strict=True)
            gauge = take_gauge(_sampled_lists(built), cloud.n_points, cloud.metric)
            known = {"gauge": gauge, "weighted": min(lightest) < max(heaviest)}
            surveyed = engine.step(_survey, built["patch"], cloud.points, **known)
        highest = max(summit.density[0] for summit in surveyed.reports.values())
        self._link(surveyed, partial(_relative, highest))
        with engine.stage("basins"):
            self._merge(measured, built["patch"], surveyed, grain, gauge)
        self._mass = measured.total
        del measured, built, surveyed
        self.recut(self.estimator.n_clusters)

    def _list_neighbors(self) -> tuple[Grain, Cloud, Step]:
        cloud = self._tree_cloud
        n, metric, search = cloud.n_points, cloud.metric, partial(kth_reduced, cloud)
        sample = gather(cloud, Sampler(cloud, weighted=False).at_most(EVEN_SAMPLE)[0])
        points, k = sample.points if has_steps(metric) else None, self.n_neighbors_

        def listed(grain: Grain) -> tuple[Grain, Cloud, Step]:
            measured, report = measured_cloud(cloud, grain), partial(_sample_lists, k, sample.ids)
            return grain, measured, build_patches(measured, Depth(k), report)

        grain, measured, built = listed(read_grain(points, sample.weights, n, metric, search))
        coarser = with_near_copies(grain, points, _sampled_lists(built).reduced, n, metric, search)
        return listed(coarser) if coarser else (grain, measured, built)

    def _merge(
        self, cloud: Cloud, patch: Channel, surveyed: Step, grain: Grain, gauge: Gauge
    ) -> None:
        engine, linked = self._engine, self._held["linked"]
        terrain, parents = surveyed["terrain"], linked["pointers"]
        climbed = engine.step(_climb, patch, terrain, parents, gauge=gauge, metric=cloud.metric)
        basins = follow(engine, climbed["pointers"], climbed["entries"], np.empty(0, np.int64))
        sample = Sampler(cloud).at_most(DEPTH_SAMPLE)
        own = basins, surveyed["density"], linked["delta"], parents, climbed["smooth"]
        marked = engine.step(_mark, patch, *own, climbed["above"], sample=sample[0])
        step = engine.step(
            _tally, patch, terrain, marked["basins"], climbed["roughness"], gauge=gauge
        )
        known = {"grain": grain, "gauge": gauge, "sample": sample}
        merged = engine.step(_merge, step["basins"], step["borders"], marked["marks"], **known)
        inputs = climbed["pointers"], cloud.ids, basins, climbed["smooth"], merged["fates"]
        routed = engine.step(_route, *inputs)
        self._held |= {"skyline": merged["skyline"], "routed": routed, "radius": climbed["reach"]}

    def _choose(self, count: int | None) -> Candidates:
        if count is None:
            return self._with_ids(self._peaks(_automatic).peaks)
        skyline = self._peaks(partial(_strongest, count, self._mass))
        spare = self._best(count).ids if len(skyline.peaks) < count else skyline.peaks
        found = self._with_ids(np.union1d(skyline.peaks, spare))
        return take(found, counted_centers(_within(found, skyline), found.tree, self._mass, count))

    def _cut(self, centers: Candidates) -> None:
        skyline = self._peaks(partial(_among, centers.ids))
        found = take(centers, np.argsort(centers.ids))
        if not np.isin(skyline.peaks, found.ids).all():
            found = self._with_ids(np.union1d(skyline.peaks, found.ids))
        everyone = np.arange(len(found.ids))
        order = rank_by_prominence(_within(found, skyline), found.density, everyone)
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

    def _peaks(self, select: Callable[[Skyline], Bools]) -> Skyline:
        """Some peaks by their ids, and all that join no other."""
        with self._engine.stage("centres"):
            step = self._engine.step(_pick, self._held["skyline"], select=select)
        skyline: Skyline = step.reports[_HUB]
        return skyline


def _within(found: Candidates, skyline: Skyline) -> Skyline:
    """With places among the candidates for ids."""
    return skyline._replace(peaks=np.searchsorted(found.ids, skyline.peaks))


def _relative(highest: float, height: Floats) -> Floats:
    return np.exp(height - highest)


def _sample_lists(
    k: int, ids: Ints, task: Task, patch: Patch
) -> tuple[Ints, Neighbors, float, float]:
    nodes, weights = patch.own[find_ids(patch.nodes.ids[patch.own], ids)], patch.nodes.weights
    lists = Neighbors._make(column.reshape(len(nodes), k) for column in patch.lists.rows(nodes)[1:])
    return patch.nodes.ids[nodes], lists, weights.min(), weights.max()


def _sampled_lists(built: Step) -> Neighbors:
    ids, lists, _, _ = zip(*built.reports.values(), strict=True)
    ordered: Neighbors = take(concatenate(*lists), np.argsort(np.concatenate(ids)))
    return ordered


def _survey(
    task: Task, patch: Patch, points: Floats, gauge: Gauge, weighted: bool
) -> placing.Summits:
    weights = patch.nodes.weights if weighted else None
    terrain = survey(patch.neighbors(gauge.k), weights, gauge, ALONE)
    patch.share(task, "terrain", terrain)
    task.keep(density=(height := terrain.height[patch.own]))
    return placing.Summits.of(task.number, points, patch.nodes.ids[patch.own], height)


def _climb(
    task: Task, patch: Patch, shared: Shared, parents: Ints, gauge: Gauge, metric: Metric
) -> None:
    """A path uphill ends with the id of its peak, which asks for its parent to be marked."""
    nodes, neighbors = patch.nodes, patch.neighbors(gauge.k)
    slopes = take(climb(neighbors, shared.ordered(), gauge, metric, ALONE), patch.own)
    uphill = slopes.uphill
    send_pointers(task, np.where(uphill < 0, ending(nodes.ids[patch.own]), nodes.addresses[uphill]))
    above = parents[(uphill < 0) & (parents >= 0)]
    task.scatter("above", partition_of(above), position_of(above))
    task.keep(roughness=slopes.roughness, smooth=slopes.smooth, reach=slopes.reach)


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
    tree = PeakTree(height, delta, parents)
    marks = _Marks(own.ids, own.addresses, Marks(tree, own.weights, smooth, basins))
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
    marked: _Marks,
    grain: Grain,
    gauge: Gauge,
    sample: tuple[Ints, Floats],
) -> None:
    ids, addresses, marks = take(marked, np.argsort(marked.ids))
    peaks, basin_of_part = np.unique(parts.peaks, return_inverse=True)
    basins = join_basins(parts.table, basin_of_part, len(peaks))
    ends, table = borders or Borders.empty(0)
    borders = Borders(np.searchsorted(peaks, ends).astype(np.int32), table.copy())

    # The parents of points that are no peaks may be missing, and are not read.
    order, parents = np.argsort(addresses), marks.tree.parent
    parent = np.where(parents < 0, -1, order[np.searchsorted(addresses[order][:-1], parents)])
    marks = marks._replace(
        tree=marks.tree._replace(parent=parent), basin=np.searchsorted(peaks, marks.basin)
    )
    relief = Relief(grain, gauge, marks, np.searchsorted(ids, peaks), basins, borders)
    chosen, summits = find_skyline(relief, (np.searchsorted(ids, sample[0]), sample[1]))

    tops, addresses = ids[chosen], addresses[chosen]
    fates = _Fates(
        tops, np.where(summits.into < 0, -1, addresses[summits.into]), summits.noise_height
    )
    homes = partition_of(addresses)
    rows = np.append(np.searchsorted(tops, parts.peaks), np.arange(len(tops)))
    groups, rows = np.divmod(
        np.unique(np.append(parts.groups, homes) * len(tops) + rows), len(tops)
    )
    task.scatter("fates", groups, take(fates, rows))
    task.keep(skyline=Skyline(tops, summits))


def _route(
    task: Task, uphill: Ints, ids: Ints, basins: Ints, smooth: Floats, fates: _Fates
) -> None:
    pointers, peaks = uphill.copy(), find_ids(ids, fates.peaks)
    pointers[peaks] = fates.links[np.searchsorted(fates.peaks, ids[peaks])]
    send_pointers(task, pointers)
    task.keep(noise=smooth < fates.noise_height[np.searchsorted(fates.peaks, basins)])


def _pick(task: Task, skyline: Skyline, select: Callable[[Skyline], Bools]) -> Skyline:
    return take(skyline, np.flatnonzero(select(skyline) | (skyline.summits.into < 0)))


def _automatic(skyline: Skyline) -> Bools:
    return skyline.summits.automatic


def _prominent(least: float, skyline: Skyline) -> Bools:
    return skyline.summits.prominence >= least


def _strongest(count: int, total: float, skyline: Skyline) -> Bools:
    return _among(skyline.peaks[strongest(skyline.summits, count, total)], skyline)


def _leading(centers: Ints, skyline: Skyline) -> Bools:
    best = np.argsort(-skyline.summits.prominence, kind="stable")[: len(centers) + _SHOWN]
    return _among(np.append(centers, skyline.peaks[best]), skyline)


def _among(ids: Ints, skyline: Skyline) -> Bools:
    return np.isin(skyline.peaks, ids)


def _drop_noise(task: Task, labels: Ints, noise: Bools, noisy: Bools) -> None:
    task.keep(labels=drop_noise(labels.copy(), noise, noisy))
