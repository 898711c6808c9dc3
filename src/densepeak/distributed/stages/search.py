"""Searches that cross groups. For a radius the data is copied; otherwise the query travels."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, Channel, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.layout import Layout
from densepeak.distributed.stages.placing import (
    Cloud,
    Summits,
    Visitors,
    locate,
    partition_of,
    position_of,
)
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.index import Standing
from densepeak.search.metric import Metric
from densepeak.search.pairs import squared_distances

_CROWDED = 20_000_000  # ghosts in one group: some gigabytes while it is searched


class Found(NamedTuple):
    """The best answer to each query so far; infinity and -1 where there is none."""

    reduced: Floats
    ids: Ints
    addresses: Ints


class Guests(NamedTuple):
    """Visitors, listed at the group of their nearest point."""

    hosts: Ints  # positions
    reduced: Floats
    tags: Ints


class _Queries(NamedTuple):
    points: Floats
    density: Floats  # with the id, this decides which points are denser
    ids: Ints
    askers: Ints  # addresses


class _Replies(NamedTuple):
    positions: Ints  # of the queries
    reduced: Floats
    ids: Ints
    addresses: Ints


def ghosts(cloud: Cloud, limit: float, **values: Channel) -> Channel:
    """For each group, the other groups' points within a reduced distance, with their values."""
    layout, sample = cloud.layout, cloud.sample
    shares = [len(rows) / len(sample) for _, rows in layout.reached(sample, limit, None)]
    copies = max(sum(shares) - 1, 0.0)
    cloud.engine.announce(f"about {copies:.2f} copies of each point will be made")
    if (held := max(shares, default=0.0) * cloud.n_points) > _CROWDED and copies > 1:
        warnings.warn(
            f"this cutoff makes about {copies:.0f} copies of each point, and one task will hold "
            f"{held:,.0f} points; a smaller cutoff or kernel='cutoff' needs fewer",
            stacklevel=2,
        )
    inputs = cloud.points, *values.values()
    return cloud.engine.step(_copy, *inputs, layout=layout, limit=limit, names=[*values])["copies"]


def _copy(
    task: Task, points: Floats, *values: Any, layout: Layout, limit: float, names: list[str]
) -> None:
    own = {"points": points, **dict(zip(names, values, strict=True))}
    for group, rows in layout.reached(points, limit, task.number):
        task.send("copies", group, take(own, rows))


def nearest_denser(
    cloud: Cloud, density: Channel, summits: Summits
) -> tuple[Channel, Channel, float]:
    """What each point finds in its own group, and the replies of the others: see `best_of`.

    Also returns the reduced distance from the densest point to the farthest.
    """
    own = cloud.points, density, cloud.ids
    asked = cloud.engine.step(_ask_denser, *own, layout=cloud.layout, summits=summits)
    answered = cloud.engine.step(_answer, asked["copies"], *own, metric=cloud.metric)
    return asked["found"], answered["replies"], max(asked.reports.values())


def find_hosts(cloud: Cloud, visitors: Visitors) -> Channel:
    """The `Guests` of each group."""
    engine, own = cloud.engine, (cloud.points, Channel({}), cloud.ids)
    known = {"layout": cloud.layout, "summits": cloud.landmarks}
    asked = engine.step(_ask_nearest, visitors.points, cloud.points, cloud.ids, **known)
    answered = engine.step(_answer, asked["copies"], *own, metric=cloud.metric)
    inputs = asked["found"], answered["replies"], visitors.tags
    lowest = locate(cloud.landmarks.groups[0], np.zeros(1, np.int64))
    return engine.step(_check_in, *inputs, lowest=lowest)["guests"]


def best_of(found: Found, replies: _Replies | None) -> Found:
    """The nearest answer to each query, and of several the one with the lowest id."""
    if replies is None:
        return found
    asked = np.unique(replies.positions)
    asked = asked[found.ids[asked] >= 0]
    offers = concatenate(replies, _Replies(asked, *take(found, asked)))
    order = np.lexsort((offers.ids, offers.reduced, offers.positions))
    best = take(offers, order[np.unique(offers.positions[order], return_index=True)[1]])
    found = Found._make(map(np.copy, found))
    for column, values in zip(found, best[1:], strict=True):
        column[best.positions] = values
    return found


def _search(
    group: int, points: Floats, density: Floats, ids: Ints, metric: Metric, queries: _Queries | None
) -> Found:
    index = build_index(points, metric, ALONE)
    if queries is None:
        positions, reduced = index.nearest_denser(density)
    else:
        standing = Standing(queries.density, np.searchsorted(ids, queries.ids))
        positions, reduced = index.nearest_denser(density, queries.points, standing)
    found = Found(reduced, ids.take(positions), locate(group, positions))
    found.ids[positions < 0] = found.addresses[positions < 0] = -1
    return found


def _forward(task: Task, queries: _Queries, found: Found, layout: Layout, summits: Summits) -> None:
    """Send each query to the groups that could do better or as well."""
    limits = found.reduced.copy()
    if len(lost := np.flatnonzero(found.ids < 0)):
        known = summits.points, summits.density, summits.ids, layout.metric
        limits[lost] = _search(0, *known, take(queries, lost)).reduced
    highest = dict(zip(summits.groups.tolist(), summits.density, strict=True))
    for group, rows in layout.reached(queries.points, limits, task.number):
        task.send("copies", group, take(queries, rows[queries.density[rows] <= highest[group]]))
    task.keep(found=found)


def _ask_denser(
    task: Task, points: Floats, density: Floats, ids: Ints, layout: Layout, summits: Summits
) -> float:
    found = _search(task.number, points, density, ids, layout.metric, None)
    askers = locate(task.number, np.arange(len(points)))
    _forward(task, _Queries(points, density, ids, askers), found, layout, summits)
    top = summits.points[summits.density.argmax()][None]
    embed = layout.metric.embed
    return float(squared_distances(embed(top), embed(points), layout.metric.space).max())


def _ask_nearest(
    task: Task,
    visitors: Floats,
    points: Floats | None,
    ids: Ints,
    layout: Layout,
    summits: Summits,
) -> None:
    n = len(visitors)
    nobody = np.full(n, -1)
    queries = _Queries(visitors, np.full(n, -1.0), nobody, locate(task.number, np.arange(n)))
    found = Found(np.full(n, np.inf), nobody, nobody)
    if points is not None:
        found = _search(task.number, points, np.zeros(len(points)), ids, layout.metric, queries)
    _forward(task, queries, found, layout, summits)


def _answer(
    task: Task, queries: _Queries, points: Floats, density: Floats | None, ids: Ints, metric: Metric
) -> None:
    density = np.zeros(len(points)) if density is None else density
    found = _search(task.number, points, density, ids, metric, queries)
    useful = np.flatnonzero(found.ids >= 0)
    askers = queries.askers[useful]
    replies = _Replies(position_of(askers), *take(found, useful))
    task.scatter("replies", partition_of(askers), replies)


def _check_in(task: Task, found: Found, replies: _Replies | None, tags: Ints, lowest: Ints) -> None:
    reduced, _, addresses = best_of(found, replies)
    addresses = np.where(addresses < 0, lowest, addresses)  # Infinite distances are all tied.
    task.scatter("guests", partition_of(addresses), Guests(position_of(addresses), reduced, tags))
