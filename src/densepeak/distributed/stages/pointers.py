"""Following pointers to their ends, across groups.

A pointer is a point's address, or `ending(value)`. Each group first skips along its own points,
which leaves a table of only those that another group points at.
"""

from typing import NamedTuple

import numpy as np

from densepeak.distributed.engines.base import NOTHING, Channel, Engine, Task
from densepeak.distributed.engines.batches import take
from densepeak.distributed.stages.placing import partition_of, position_of
from densepeak.methods.peaks import spread_labels
from densepeak.runtime.arrays import Ints

TABLE_ROWS = 2**24  # One task follows up to this many. Several do it by doubling.


class _Entries(NamedTuple):
    """Points that a partition points at, or wants to know about."""

    addresses: Ints
    askers: Ints


class _Table(NamedTuple):
    addresses: Ints
    askers: Ints
    pointers: Ints


class _Jumps(NamedTuple):
    addresses: Ints
    pointers: Ints


def ending(values: Ints) -> Ints:
    """The pointers that end a path with these values, which are not negative; and the reverse."""
    return ~values


def send_pointers(task: Task, pointers: Ints) -> None:
    """Fill the two channels that `follow` takes, "pointers" and "entries"."""
    exits = np.unique(pointers[(pointers >= 0) & (partition_of(pointers) != task.number)])
    task.scatter("entries", partition_of(exits), _Entries(exits, np.full(len(exits), task.number)))
    task.keep(pointers=pointers)


def follow(engine: Engine, pointers: Channel, entries: Channel, stops: Ints) -> Channel:
    """For each point, the value at the end of its path. A path also ends, with i, at `stops[i]`."""
    tasks = min(-(-entries.rows // TABLE_ROWS), engine.partitions)
    owners = np.arange(engine.partitions) * tasks // engine.partitions
    local = engine.step(_contract, pointers, entries, stops=stops, owners=owners)
    step = engine.step(_jump, local["table"], NOTHING, owners=owners)
    while any(step.reports.values()):
        step = engine.step(_tell, step["table"], step["wanted"])
        step = engine.step(_jump, step["table"], step["jumps"], owners=owners)
    return engine.step(_finish, local["exits"], local["roots"], step["ends"])["values"]


def _skip(inner: Ints) -> tuple[Ints, Ints]:
    """Where paths leave a forest whose parents are `inner` or -1, and which of those each takes."""
    roots = np.flatnonzero(inner < 0)
    return roots, spread_labels(inner, roots)


def _contract(
    task: Task, pointers: Ints, entries: _Entries | None, stops: Ints, owners: Ints
) -> None:
    own = np.flatnonzero(partition_of(stops) == task.number)
    pointers = pointers.copy()
    pointers[position_of(stops[own])] = ending(own)
    last, roots = _skip(np.where(partition_of(pointers) == task.number, position_of(pointers), -1))
    task.keep(exits=pointers[last], roots=roots)
    if entries is not None:
        onward = pointers[last[roots[position_of(entries.addresses)]]]
        task.send("table", int(owners[task.number]), _Table(*entries, onward))


def _advance(pointers: Ints, jumps: _Jumps | None) -> Ints:
    if jumps is None:
        return pointers
    jumps = take(jumps, np.argsort(jumps.addresses))
    at = np.searchsorted(jumps.addresses[:-1], pointers)
    return np.where(jumps.addresses[at] == pointers, jumps.pointers[at], pointers)


def _jump(task: Task, table: _Table, jumps: _Jumps | None, owners: Ints) -> bool:
    """Go as far as this task knows. Returns whether a path is unfinished."""
    table = take(table, np.argsort(table.addresses))
    pointers = _advance(table.pointers, jumps)
    at = np.searchsorted(table.addresses[:-1], pointers)
    last, roots = _skip(np.where(table.addresses[at] == pointers, at, -1))
    pointers = pointers[last[roots]]
    task.scatter("ends", table.askers, _Jumps(table.addresses, pointers))
    wanted = np.unique(pointers[pointers >= 0])
    askers = np.full(len(wanted), task.number)
    task.scatter("wanted", owners[partition_of(wanted)], _Entries(wanted, askers))
    if owners[-1]:
        task.keep(table=table._replace(pointers=pointers))
    return bool(len(wanted))


def _tell(task: Task, table: _Table, wanted: _Entries | None) -> None:
    task.keep(table=table)
    if wanted is not None:
        pointers = table.pointers[np.searchsorted(table.addresses, wanted.addresses)]
        task.scatter("jumps", wanted.askers, _Jumps(wanted.addresses, pointers))


def _finish(task: Task, exits: Ints, roots: Ints, ends: _Jumps | None) -> None:
    task.keep(values=ending(_advance(exits, ends)).take(roots))
