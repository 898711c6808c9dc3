"""Searches that cross groups. For a radius the data is copied; otherwise the query travels."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from densepeak.distributed.engines.base import ALONE, NOTHING, Channel, Task
from densepeak.distributed.engines.batches import concatenate, take
from densepeak.distributed.stages.placing import (
    Cloud,
    Summits,
    Visitors,
    locate,
    partition_of,
    position_of,
)
from densepeak.distributed.stages.waves import Demand, Wave, ask_around, trial_wave, waves_after
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.choice import build_index
from densepeak.search.index import Standing
from densepeak.search.metric import Metric
from densepeak.search.pairs import squared_distances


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


def ghosts(
    cloud: Cloud, limit: float, *, at_once: bool = False, **values: Channel
) -> Iterator[Channel]:
    """For each group, the other groups' points within a reduced distance, with their values.

    They come in as many waves as it takes for a task to hold them, unless `at_once`.
    """
    reached = sum(len(rows) for _, rows in cloud.layout.reached(cloud.sample, limit, None))
    copies = max(reached / len(cloud.sample) - 1, 0.0)
    cloud.engine.announce(f"about {copies:.2f} copies of each point will be made")
    inputs = cloud.points, *values.values()
    send = partial(cloud.engine.step, _copy, *inputs, limit=limit, names=[*values])
    trial = Wave(cloud.layout) if at_once else trial_wave(cloud)
    step = send(wave=trial)
    received, waves = waves_after(trial, step.reports)
    if received:
        yield step["copies"]
    del step
    for wave in waves:
        yield send(wave=wave)["copies"]


def _copy(
    task: Task, points: Floats, *values: Any, wave: Wave, limit: float, names: list[str]
) -> Demand:
    own = {"points": points, **dict(zip(names, values, strict=True))}
    return wave.send(task, own, wave.reached(task, points, limit))


def nearest_denser(
    cloud: Cloud, density: Channel, summits: Summits
) -> tuple[Channel, Channel, float]:
    """What each point has found, and the last replies of the other groups: see `best_of`.

    Also returns the reduced distance from the densest point to the farthest.
    """
    step, own = cloud.engine.step, (cloud.points, density, cloud.ids)
    asked, replies = ask_around(
        trial_wave(cloud),
        lambda *known, wave: step(_ask_denser, *own, *known, wave=wave, summits=summits),
        lambda queries: step(_answer, queries, *own, metric=cloud.metric),
    )
    return asked["found"], replies, max(farthest for _, farthest in asked.reports.values())


def find_hosts(cloud: Cloud, visitors: Visitors) -> Channel:
    """The `Guests` of each group."""
    step, inputs = cloud.engine.step, (visitors.points, cloud.points, cloud.ids)
    own, summits = (cloud.points, NOTHING, cloud.ids), cloud.landmarks
    asked, replies = ask_around(
        trial_wave(cloud),
        lambda *known, wave: step(_ask_nearest, *inputs, *known, wave=wave, summits=summits),
        lambda queries: step(_answer, queries, *own, metric=cloud.metric),
    )
    lowest = locate(summits.groups[0], np.zeros(1, np.int64))
    return step(_check_in, asked["found"], replies, visitors.tags, lowest=lowest)["guests"]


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


def _forward(task: Task, queries: _Queries, found: Found, wave: Wave, summits: Summits) -> Demand:
    """Send each query to the groups that could do better or as well."""
    task.keep(found=found)
    limits = found.reduced.copy()
    if len(lost := np.flatnonzero(found.ids < 0)):
        known = summits.points, summits.density, summits.ids, wave.layout.metric
        limits[lost] = _search(0, *known, take(queries, lost)).reduced
    highest = dict(zip(summits.groups.tolist(), summits.density, strict=True))
    reached = wave.reached(task, queries.points, limits)
    wanted = ((group, rows[queries.density[rows] <= highest[group]]) for group, rows in reached)
    return wave.send(task, queries, wanted)


def _ask_denser(
    task: Task,
    points: Floats,
    density: Floats,
    ids: Ints,
    found: Found | None,
    replies: _Replies | None,
    wave: Wave,
    summits: Summits,
) -> tuple[Demand, float]:
    metric = wave.layout.metric
    found = found or _search(task.number, points, density, ids, metric, None)
    queries = _Queries(points, density, ids, locate(task.number, np.arange(len(points))))
    top = metric.embed(summits.points[summits.density.argmax()][None])
    farthest = float(squared_distances(top, metric.embed(points), metric.space).max())
    return _forward(task, queries, best_of(found, replies), wave, summits), farthest


def _ask_nearest(
    task: Task,
    visitors: Floats,
    points: Floats | None,
    ids: Ints,
    found: Found | None,
    replies: _Replies | None,
    wave: Wave,
    summits: Summits,
) -> tuple[Demand, None]:
    n, metric = len(visitors), wave.layout.metric
    nobody = np.full(n, -1)
    queries = _Queries(visitors, np.full(n, -1.0), nobody, locate(task.number, np.arange(n)))
    if found is None and points is not None:
        found = _search(task.number, points, np.zeros(len(points)), ids, metric, queries)
    found = found or Found(np.full(n, np.inf), nobody, nobody)
    return _forward(task, queries, best_of(found, replies), wave, summits), None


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
