"""KRDBSCAN, RNN-DBSCAN and IS-DBSCAN: their own rules, on steps that run patch by patch."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Step, Task
from densepeak.distributed.result import Result
from densepeak.distributed.stages.neighbors import Depth, Lists
from densepeak.distributed.stages.patches import Patch, Shared, build_patches
from densepeak.distributed.stages.placing import Cloud
from densepeak.estimators.reverse import rule_of
from densepeak.methods.components import merge_clusters, relabel
from densepeak.methods.lists import Lists as TrueLists
from densepeak.methods.lists import cap_neighbors
from densepeak.methods.reverse.borders import longest_edges
from densepeak.methods.reverse.graph import MAX_TIES, Graph, graph_at
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.metric import Metric


class ReverseResult(Result):
    """The result of a reverse-neighbour method, which also has `n_neighbors_` and `reach_`."""

    n_neighbors_: int
    reach_: Floats
    partition_rows = 250_000

    def check(self, width: int) -> None:
        super().check(width)
        if self.estimator.n_neighbors is None:
            raise ValueError(
                "n_neighbors must be given on a cluster: choosing it takes a whole clustering for "
                "each of many values. Fit a sample on one machine, and take its n_neighbors_"
            )

    def _fit(self) -> None:
        cloud, rule = self._placement.cloud, rule_of(self.estimator)
        self.n_neighbors_ = cap_neighbors(int(self.estimator.n_neighbors), cloud.total)
        with self._engine.stage("neighbours"):
            steps = CloudSteps(cloud, self.n_neighbors_)
        with self._engine.stage("labels"):
            labels, self.reach_ = rule.conclude(steps, rule.cluster(steps))
            self.n_clusters_ = len(self.reach_)
            own = steps.visit(_own_labels, labels, reach=self.reach_)
        self._publish(own["labels"], own["reach"])


class Labels(NamedTuple):
    """The labels of every patch's nodes. A new numbering is applied when they are next read."""

    shared: Channel
    n_clusters: int
    numbers: tuple[Ints, ...] = ()


class CloudSteps:
    """The `Steps` of the rules, for a cloud."""

    def __init__(self, cloud: Cloud, k: int) -> None:
        self.engine, self.k, self.metric = cloud.engine, k, cloud.metric
        measure = partial(_graph_of, k, cloud.n_points, cloud.metric)
        depth = Depth(min(k, cloud.n_points - 1), MAX_TIES)
        built = build_patches(
            cloud, depth, partial(_share_limits, measure), partial(_trim, measure)
        )
        self.graph, self.bounded = (built["patch"], built["limits"]), any(built.reports.values())

    def visit(self, function: Callable[..., Any], *labels: Labels, **parameters: Any) -> Step:
        """Call `function(task, patch, graph, *labels)` for each patch."""
        return self.engine.step(
            _visit,
            *self.graph,
            *(each.shared for each in labels),
            numbers=[each.numbers for each in labels],
            known=(self.k, self.metric, self.bounded),
            action=partial(function, **parameters),
        )

    def cores(self, test: Callable[..., Any], join: Callable[..., Any]) -> Labels:
        """Each patch finds its components. One that has a foreign core meets that core's own."""
        core = Labels(self.visit(_test, test=test)["labels"], 0)
        joined = self.visit(_join, core, join=join)
        met = self.engine.step(_meet, joined["mine"], joined["theirs"])
        pairs = np.concatenate(list(met.reports.values()), axis=1)
        lowest, ends = np.unique(pairs, return_inverse=True)
        numbers = merge_clusters(ends[0], ends[1], len(lowest), "weak")
        numbered = self.engine.step(_number, joined["theirs"], lowest=lowest, numbers=numbers)
        return Labels(numbered["labels"], int(numbers.max(initial=-1)) + 1)

    def attach(self, how: Callable[..., None], cores: Labels, labels: Labels, *more: Any) -> Labels:
        attached = self.visit(_attach, cores, labels, how=how, more=more)
        return Labels(attached["labels"], cores.n_clusters)

    def sizes(self, labels: Labels) -> Floats:
        return _combined(np.add, self.visit(_sizes, labels), labels.n_clusters)

    def relabel(self, labels: Labels, numbers: Ints) -> Labels:
        count = int(numbers.max(initial=-1)) + 1
        return Labels(labels.shared, count, (*labels.numbers, numbers))

    def longest(self, cores: Labels) -> Floats:
        count = cores.n_clusters
        return _combined(np.maximum, self.visit(_longest, cores, count=count), count)

    def one_cluster(self) -> Labels:
        return Labels(self.visit(_all_alike)["labels"], 1)


def _combined(combine: np.ufunc, step: Step, count: int) -> Floats:
    whole = np.zeros(count)
    for clusters, values in step.reports.values():
        combine.at(whole, clusters, values)
    return whole


def _sparse(values: Floats) -> tuple[Ints, Floats]:
    return np.flatnonzero(values), values[values != 0]


def _true_lists(lists: Lists, n_nodes: int, metric: Metric) -> TrueLists:
    """Lists for this many nodes, the last of which may have none."""
    counts = np.pad(lists.counts, (0, n_nodes - len(lists.counts))).astype(np.int32)
    starts = np.cumsum(counts, dtype=np.int64) - counts
    return TrueLists(starts, counts, lists.targets, metric.distance(lists.reduced))


def _graph_of(k: int, n_points: int, metric: Metric, lists: Lists, weights: Floats) -> Graph:
    return graph_at(_true_lists(lists, len(weights), metric), weights, k, n_points, ALONE)


def _trim(measure: Callable[..., Graph], lists: Lists, weights: Floats) -> Ints:
    return measure(lists, weights).lists.counts[: len(lists.counts)]


def _share_limits(measure: Callable[..., Graph], task: Task, patch: Patch) -> bool:
    graph = measure(patch.lists, patch.nodes.weights)
    patch.share(task, "limits", graph.limits)
    return graph.bounded


def _visit(
    task: Task,
    patch: Patch,
    limits: Shared,
    *shared: Shared,
    numbers: list[tuple[Ints, ...]],
    known: tuple[int, Metric, bool],
    action: Callable[..., Any],
) -> Any:
    (k, metric, bounded), weights = known, patch.nodes.weights
    lists = _true_lists(patch.lists, len(weights), metric)
    graph = Graph(k, weights, lists, limits.ordered(), bounded)
    labels = [reduce(relabel, n, each.ordered()) for each, n in zip(shared, numbers, strict=True)]
    return action(task, patch, graph, *labels)


def _test(task: Task, patch: Patch, graph: Graph, test: Callable[..., Any]) -> None:
    patch.share(task, "labels", test(graph, ALONE))


def _join(task: Task, patch: Patch, graph: Graph, core: Any, join: Callable[..., Any]) -> None:
    """Name each component by the id of its lowest core."""
    labels = join(graph, core, ALONE)
    cores = np.flatnonzero(core)
    lowest = patch.nodes.ids[cores[np.unique(labels[cores], return_index=True)[1]]]
    names = np.append(lowest, -1)[labels]
    task.keep(mine=names)
    patch.share(task, "theirs", names)


def _meet(task: Task, mine: Ints, theirs: Shared) -> Ints:
    """The pairs of names that some core has, and each name with itself."""
    names, others = mine[mine >= 0], theirs.ordered()[mine >= 0]
    differing = np.unique(np.array([names, others])[:, names != others], axis=1)
    return np.hstack([differing, np.tile(np.unique(names), (2, 1))])


def _number(task: Task, names: Shared, lowest: Ints, numbers: Ints) -> None:
    labels = relabel(np.where(names.values < 0, -1, np.searchsorted(lowest, names.values)), numbers)
    task.keep(labels=Shared(names.ids, labels))


def _attach(
    task: Task,
    patch: Patch,
    graph: Graph,
    cores: Ints,
    labels: Ints,
    how: Callable[..., None],
    more: tuple[Any, ...],
) -> None:
    """The labels of foreign nodes come out wrong, but no rule reads those."""
    how(graph, cores, *more, labels, ALONE)
    task.keep(labels=Shared(patch.nodes.ids, labels))


def _sizes(task: Task, patch: Patch, graph: Graph, labels: Ints) -> tuple[Ints, Floats]:
    sizes = np.bincount(labels[patch.own] + 1, graph.weights[patch.own])[1:]
    return _sparse(np.asarray(sizes, np.float64))


def _longest(task: Task, patch: Patch, graph: Graph, cores: Ints, count: int) -> Any:
    return _sparse(longest_edges(graph, cores, count, ALONE))


def _all_alike(task: Task, patch: Patch, graph: Graph) -> None:
    task.keep(labels=Shared(patch.nodes.ids, np.zeros(len(patch.nodes.ids), np.int32)))


def _own_labels(task: Task, patch: Patch, graph: Graph, labels: Ints, reach: Floats) -> None:
    task.keep(labels=labels[patch.own], reach=reach.take(labels[patch.own]))
