"""The peak methods from their density on: parents, centres, labels and the decision graph."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from densepeak.distributed.engines.base import Channel, Step, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.result import Result
from densepeak.distributed.stages.placing import Cloud, Summits, locate, partition_of, position_of
from densepeak.distributed.stages.pointers import follow, send_pointers
from densepeak.distributed.stages.sampling import find_ids
from densepeak.distributed.stages.search import Found, best_of, nearest_denser
from densepeak.estimators.base import cap_clusters
from densepeak.estimators.options import check_count
from densepeak.estimators.peaks import check_cut, check_rows
from densepeak.methods.count import automatic_centers, longest_link, most_clusters
from densepeak.methods.peaks import PeakTree, best_centers, centers_above, rank_centers
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.metric import Metric

_SHOWN, _BINS = 2000, 128  # The decision graph has this many markers, and bins along each axis.


class Candidates(NamedTuple):
    """Points that the driver looks at, in their order."""

    density: Floats
    delta: Floats
    parent: Ints  # -1 at the top, and 0 elsewhere
    ids: Ints
    addresses: Ints
    points: Floats
    weights: Floats
    first: Ints

    @property
    def tree(self) -> PeakTree:
        return PeakTree(self.density, self.delta, self.parent)


class DecisionSummary(NamedTuple):
    """The best candidates on the decision graph, and a histogram of the other points."""

    density: Floats
    delta: Floats
    centers: Ints  # positions in the two, in the order of their labels
    histogram: tuple[Floats, Floats, Floats]  # as `numpy.histogram2d` gives


class _Outline(NamedTuple):
    """What a group reports of its part of the decision graph."""

    gamma: Floats  # the largest, the 2nd, the 4th, the 8th, and so on
    extent: Floats  # the least and the greatest density and delta
    longest: float  # its `longest_link`


class PeakResult(Result):
    """A clustering grown from centres, which can be chosen again.

    It also has `center_indices_`, the centres' row numbers, counted from 0 across the partitions.
    """

    center_indices_: Ints
    _TREE_POINTS = "distinct rows"

    def recut(
        self,
        n_clusters: int | None = None,
        *,
        min_density: float | None = None,
        min_delta: float | None = None,
        centers: ArrayLike | None = None,
    ) -> Self:
        """Choose the centres again, as the estimator's `recut` does. `labelled` is then new."""
        if limits := check_cut(n_clusters, min_density, min_delta, centers):
            self._cut(_ranked(self._candidates(partial(_above, limits))))
        elif centers is not None:
            self._cut(_ranked(self._in_rows(centers)))
        elif n_clusters is None:
            self._cut(self._choose(None))
        else:
            count = check_count("n_clusters", n_clusters)
            self._cut(
                self._choose(cap_clusters(count, self._tree_cloud.n_points, self._TREE_POINTS))
            )
        return self

    def decision_summary(self) -> DecisionSummary:
        """What `densepeak.plot.decision_graph` draws of this result."""
        shown = concatenate(self._centers, self._best(_SHOWN))
        extents = np.array([outline.extent for outline in self._held["linked"].reports.values()])
        spans = zip(extents[:, 0].min(axis=0), extents[:, 1].max(axis=0), strict=True)
        edges = [np.histogram_bin_edges([], _BINS, span) for span in spans]
        step = self._engine.step(_bin, self._density, self._delta, edges=edges)
        others = np.flatnonzero(~np.isin(shown.ids[self.n_clusters_ :], self._centers.ids))
        centers = np.arange(self.n_clusters_)
        shown = take(shown, np.append(centers, self.n_clusters_ + others))
        counts = sum(step.reports.values()) - np.histogram2d(shown.density, shown.delta, edges)[0]
        return DecisionSummary(shown.density, shown.delta, centers, (counts, edges[0], edges[1]))

    @property
    def _tree_cloud(self) -> Cloud:
        """The points of the decision graph."""
        return self._placement.cloud

    @property
    def _density(self) -> Channel:
        density: Channel = self._held["density"]
        return density

    @property
    def _delta(self) -> Channel:
        delta: Channel = self._held["linked"]["delta"]
        return delta

    @property
    def _paths(self) -> Step:
        """The step that sent the pointers which labels follow."""
        linked: Step = self._held["linked"]
        return linked

    def _link(self, measured: Step, shown: Callable[[Floats], Floats] | None = None) -> None:
        """Go on from a step that keeps "density" and reports its `Summits`.

        `shown` turns those densities into the ones of the decision graph.
        """
        cloud, density = self._tree_cloud, measured["density"]
        with self._engine.stage("delta"):
            summits = Summits.merge(measured.reports.values())
            found, replies, farthest = nearest_denser(cloud, density, summits)
            known = {"metric": cloud.metric, "farthest": farthest, "shown": shown}
            linked = self._engine.step(_choose_parents, found, replies, density, **known)
        self._held |= {"density": linked["density"] if shown else density, "linked": linked}

    def _choose(self, count: int | None) -> Candidates:
        """This many centres, or the automatic ones."""
        n = self._tree_cloud.n_points
        found = self._best(count or most_clusters(n) + 1)
        if count:
            return take(found, best_centers(found.tree, count))
        longest = max(outline.longest for outline in self._held["linked"].reports.values())
        return take(found, automatic_centers(found.tree, found.weights, (n, longest)))

    def _cut(self, centers: Candidates) -> None:
        self._centers, self.n_clusters_ = centers, len(centers.ids)
        self.cluster_centers_, self.center_indices_ = centers.points, centers.first
        with self._engine.stage("labels"):
            paths = self._paths
            labels = follow(self._engine, paths["pointers"], paths["entries"], centers.addresses)
        self._finish(labels)

    def _at_centers(self, values: Channel) -> Ints:
        """The whole numbers that a channel has for the centres."""
        step = self._engine.step(_look_up, values, addresses=self._centers.addresses)
        return np.asarray(sum(step.reports.values()))

    def _finish(self, labels: Channel) -> None:
        """Publish, given the labels of `_tree_cloud`."""
        self._publish(labels, density=self._density, delta=self._delta)

    def _best(self, count: int) -> Candidates:
        """The first `count` points by `best_centers`, among not many more."""
        outlines = [outline.gamma for outline in self._held["linked"].reports.values()]
        gamma = np.concatenate(outlines)
        standing_for = np.concatenate(
            [np.diff(2 ** np.arange(len(g)), prepend=0) for g in outlines]
        )
        order = np.argsort(-gamma)
        enough = gamma[order][np.cumsum(standing_for[order]) >= count]
        return self._candidates(partial(_leading, count, enough[0] if len(enough) else -np.inf))

    def _candidates(self, select: Callable[[Candidates], Ints]) -> Candidates:
        cloud = self._tree_cloud
        graph = self._density, self._delta, self._held["linked"]["pointers"]
        own = cloud.ids, cloud.points, cloud.weights, cloud.first
        with self._engine.stage("centres"):
            step = self._engine.step(_nominate, *graph, *own, select=select)
        found: Candidates = concatenate(*step.reports.values())
        return take(found, np.argsort(found.ids))

    def _with_ids(self, ids: Ints) -> Candidates:
        return self._candidates(partial(_by_id, ids))

    def _in_rows(self, centers: ArrayLike) -> Candidates:
        rows = check_rows(centers, self._placement.source.frames.rows)
        found = self._candidates(partial(_listed, rows))
        if len(missing := np.setdiff1d(rows, found.first)):
            raise ValueError(
                f"centers has row {missing[0]}, which repeats an earlier row, "
                "was screened out or has weight 0"
            )
        return found


def _choose_parents(
    task: Task,
    found: Found,
    replies: Any,
    density: Floats,
    metric: Metric,
    farthest: float,
    shown: Callable[[Floats], Floats] | None,
) -> _Outline:
    if shown:
        task.keep(density=(density := shown(density)))
    reduced, _, parents = best_of(found, replies)
    delta = metric.distance(np.where(parents < 0, farthest, reduced))
    task.keep(delta=delta)
    send_pointers(task, parents)
    tree = PeakTree(density, delta, parents)
    gamma = np.sort(tree.gamma())
    extent = [[density.min(), delta.min()], [density.max(), delta.max()]]
    return _Outline(
        gamma[-(2 ** np.arange(len(gamma).bit_length()))], np.array(extent), longest_link(tree)
    )


def _nominate(
    task: Task,
    density: Floats,
    delta: Floats,
    parents: Ints,
    ids: Ints,
    *own: Any,
    select: Callable[[Candidates], Ints],
) -> Candidates:
    addresses = locate(task.number, np.arange(len(ids)))
    everyone = Candidates(density, delta, np.minimum(parents, 0), ids, addresses, *own)
    return take(everyone, select(everyone))


def _ranked(found: Candidates) -> Candidates:
    return take(found, rank_centers(found.tree, np.arange(len(found.ids))))


def _leading(count: int, least: float, own: Candidates) -> Ints:
    count = min(count, int(np.count_nonzero(own.tree.gamma() >= least)))
    return best_centers(own.tree, count) if count else np.empty(0, np.intp)


def _above(limits: tuple[float, float], own: Candidates) -> Ints:
    return centers_above(own.tree, *limits)


def _listed(rows: Ints, own: Candidates) -> Ints:
    return rank_centers(own.tree, np.flatnonzero(np.isin(own.first, rows)))


def _by_id(ids: Ints, own: Candidates) -> Ints:
    return find_ids(own.ids, ids)


def _look_up(task: Task, values: Ints, addresses: Ints) -> Ints:
    """The values at the addresses in this group, and 0 at the others."""
    own = partition_of(addresses) == task.number
    return np.where(own, values.take(position_of(addresses), mode="clip"), 0)


def _bin(task: Task, density: Floats, delta: Floats, edges: list[Floats]) -> Floats:
    return np.histogram2d(density, delta, edges)[0]
