"""Sending copies to other groups, in waves that a task can hold.

In many columns every point may be wanted everywhere, and each group would receive all the data.
So an exchange starts with a trial, which is all of it unless some task has too much to send or to
receive. The rest follows in waves, in each of which a group serves only a share of the others.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from densepeak.distributed.engines.base import NOTHING, Channel, Step, Task
from densepeak.distributed.engines.batches import take
from densepeak.distributed.stages.layout import Layout
from densepeak.distributed.stages.placing import Cloud
from densepeak.runtime.arrays import Floats, Ints

# A task may always take as many copies as these many groups have points, or as hold these numbers.
GROUPS_HELD, VALUES_HELD = 2, 2**23

Demand: TypeAlias = Counter[int]  # how many of one task's rows each group wants


class Wave(NamedTuple):
    """One of `total` parts of an exchange. A task with more than `most` copies sends none."""

    layout: Layout
    most: float = np.inf
    number: int = 0
    total: int = 1
    done: frozenset[int] = frozenset()  # the groups that sent all theirs in the trial

    def reached(
        self, task: Task, points: Floats, limits: Floats | float
    ) -> Iterator[tuple[int, Ints]]:
        """`Layout.reached`, for the groups that this task serves now."""
        groups = np.arange(self.layout.n_groups)
        served = (groups - task.number - 1) % len(groups) % self.total == self.number
        served &= task.number not in self.done
        return self.layout.reached(points, limits, task.number, served)

    def send(self, task: Task, batch: Any, wanted: Iterable[tuple[int, Ints]]) -> Demand:
        """Send each group the rows that it wants, as "copies"."""
        demand, room, parts = Demand(), self.most, []
        for group, rows in wanted:
            demand[group], room = len(rows), room - len(rows)
            if room >= 0:
                parts.append((group, rows))
        if room >= 0:
            for group, rows in parts:
                task.send("copies", group, take(batch, rows))
        return demand


def trial_wave(cloud: Cloud, extra: int = 0) -> Wave:
    """A copy costs its coordinates, a few numbers, and `extra` more for its answer."""
    width = cloud.layout.low.shape[1] + 4 + extra
    most = max(GROUPS_HELD * max(cloud.points.sizes.values()), VALUES_HELD // width)
    return Wave(cloud.layout, most)


def waves_after(trial: Wave, demands: dict[int, Demand]) -> tuple[bool, list[Wave]]:
    """Whether the tasks can receive what the trial sent, and the waves that carry the rest."""
    done = frozenset(group for group, demand in demands.items() if demand.total() <= trial.most)
    if not (received := _load(demands[group] for group in done) <= trial.most):
        done = frozenset()
    load = _load(demands[group] for group in demands.keys() - done)
    total = min(math.ceil(load / trial.most), trial.layout.n_groups - 1)
    return received, [Wave(trial.layout, np.inf, number, total, done) for number in range(total)]


def _load(demands: Iterable[Demand]) -> int:
    """The most that any group sends or receives."""
    received, sent = Demand(), [0]
    for demand in demands:
        received.update(demand)
        sent.append(demand.total())
    return max([*sent, *received.values()])


def ask_around(
    trial: Wave, ask: Callable[..., Step], answer: Callable[[Channel], Step]
) -> tuple[Step, Channel]:
    """Queries and their replies. Returns the last step of `ask`, and the replies to that.

    The tasks of `ask(found, replies, wave=)` search their own groups at first, and later merge the
    replies. They keep "found", send queries, and report a `Demand` and one thing more.
    `answer(queries)` sends "replies". What one wave finds narrows the search of the next.
    """
    asked = ask(NOTHING, NOTHING, wave=trial)
    received, waves = waves_after(trial, {group: r[0] for group, r in asked.reports.items()})
    replies = answer(asked["copies"])["replies"] if received else NOTHING
    for wave in waves:
        asked = ask(asked["found"], replies, wave=wave)
        replies = answer(asked["copies"])["replies"]
    return asked, replies
