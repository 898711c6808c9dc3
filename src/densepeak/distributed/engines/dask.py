"""The engine for Dask. A channel is futures, which the scheduler frees once nothing holds them."""

import gc
import pickle
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain, islice
from math import isqrt
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Future, get_client

from densepeak.distributed.engines.base import Channel, Engine, Outcome, Route, Work
from densepeak.distributed.engines.batches import concatenate, detached
from densepeak.distributed.engines.frames import PandasFrame

# A batch is handed over by a task of its own. Beyond this many on one channel for each sender,
# which would grow as the square of the partitions, they travel in bundles. Dask's peer-to-peer
# shuffle would do without those tasks, but it makes several copies that a worker cannot spill.
DIRECT_BATCHES = 48


class _Sender(NamedTuple):
    output: Future  # of a receipt or None, and batches by route
    sizes: dict[Route, int]


class DaskEngine(Engine):
    """Runs on the current client."""

    def __init__(self) -> None:
        super().__init__()
        try:
            self.client = get_client()
        except ValueError:
            raise ValueError(
                "there is no Dask client: create a dask.distributed.Client before the fit"
            ) from None

    def column_kinds(self, data: Any) -> dict[Any, str | None]:
        return _prototype(data).kinds()

    def read(self, data: Any) -> Channel:
        if isinstance(data, da.Array):
            data = data.rechunk({1: -1})
        parts = np.ravel(np.array(data.to_delayed(), object))
        frames = self.client.compute([dask.delayed(_frame)(part) for part in parts])
        counts = self.client.gather(self.client.map(_count, frames, pure=False))
        sizes = {number: count for number, count in enumerate(counts) if count}
        return Channel(sizes, {number: [frame] for number, frame in enumerate(frames)})

    def write(
        self, data: Any, added: dict[str, type], work: Work, inputs: Sequence[Channel]
    ) -> Any:
        extend = dask.delayed(partial(_extend, added), pure=False)
        shared = dask.delayed(self._as_tasks([work])[0])  # It may hold a model, so it goes once.
        parts = []
        for number, frame in inputs[0].stored.items():
            # The graph must hold the futures, and Dask drops those within a list. A bare one among
            # a task's arguments would stay alive in a local scheduler's log.
            own = [channel.at(number) for channel in inputs[1:]]
            futures = map(dask.delayed, chain(frame, *own))
            parts.append(extend(shared, number, list(map(len, own)), *futures))
        meta = _prototype(data).extended(added, work, 0, [])
        known = isinstance(data, dd.DataFrame) and data.known_divisions
        divisions = data.divisions if known and data.npartitions == len(parts) else None
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(parts, meta, divisions, verify_meta=False)

    def _run(self, work: Work, inputs: Sequence[Channel]) -> Outcome:
        numbers, name = list(inputs[0].sizes), work.function.__name__.strip("_")
        arguments = [[channel.at(number) for channel in inputs] for number in numbers]
        tasks = self.client.map(partial(_call, work), numbers, arguments, key=name, pure=False)
        # The priority takes each receipt before its task's output can be moved to disk.
        receipts = self.client.gather(self.client.map(_receipt, tasks, pure=False, priority=1))
        senders = [_Sender(t, receipt.sizes) for t, receipt in zip(tasks, receipts, strict=True)]
        counts = Counter(channel for sender in senders for channel, _ in sender.sizes)
        crowded = [channel for channel, n in counts.items() if n > DIRECT_BATCHES * len(tasks)]
        direct = [
            _Sender(output, {route: n for route, n in sizes.items() if route[0] not in crowded})
            for output, sizes in senders
        ]
        stored = self._hand_over(direct)
        for channel in crowded:
            stored |= self._hand_over(self._relays(channel, senders))
        return dict(zip(numbers, receipts, strict=True)), stored.__getitem__

    def _upload(self, batches: dict[int, Any]) -> Any:
        futures = self._as_tasks(batches.values())
        return {number: [future] for number, future in zip(batches, futures, strict=True)}

    def close(self) -> None:
        """A channel's futures go with the channel, but Dask's collections hold theirs in cycles."""
        gc.collect()

    def _as_tasks(self, values: Iterable[Any]) -> list[Future]:
        """Dask can repeat a task, where scattered data would be lost with its worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # The callers bound its size.
            return list(self.client.map(pickle.loads, list(map(pickle.dumps, values)), pure=False))

    def _hand_over(self, senders: list[_Sender]) -> dict[str, dict[int, list[Future]]]:
        """The batches by channel and partition. Taken sender by sender, each is read back once."""
        outputs = [sender.output for sender in senders for _ in sender.sizes]
        routes = [route for sender in senders for route in sender.sizes]
        batches = self.client.map(_batch, outputs, routes, pure=False) if routes else []
        stored: dict[str, dict[int, list[Future]]] = {}
        for (channel, to), batch in zip(routes, batches, strict=True):
            stored.setdefault(channel, {}).setdefault(to, []).append(batch)
        return stored

    def _relays(self, channel: str, senders: list[_Sender]) -> list[_Sender]:
        """Senders in place of these, each with what a run of them has for a block of partitions."""
        width = isqrt(self.partitions - 1) + 1
        bundles: defaultdict[tuple[int, int], dict[Route, int]] = defaultdict(dict)
        for number, sender in enumerate(senders):
            for (name, to), rows in sender.sizes.items():
                if name == channel:
                    bundles[number, to // width][name, to] = rows
        outputs = [senders[number].output for number, _ in bundles]
        parts = self.client.map(_bundle, outputs, list(map(list, bundles.values())), pure=False)
        # A relay holds no more than a mean partition, unless one bundle does.
        most = sum(sum(sizes.values()) for sizes in bundles.values()) / self.partitions
        runs: list[tuple[list[Future], Counter[Route]]] = []
        latest: dict[int, tuple[list[Future], Counter[Route]]] = {}
        for ((_, block), sizes), part in zip(bundles.items(), parts, strict=True):
            if block not in latest or latest[block][1].total() + sum(sizes.values()) > most:
                latest[block] = [], Counter()
                runs.append(latest[block])
            latest[block][0].append(part)
            latest[block][1].update(sizes)
        members, totals = zip(*runs, strict=True)
        return list(map(_Sender, self.client.map(_relay, members, pure=False), totals))


def _prototype(data: Any) -> PandasFrame:
    if isinstance(data, dd.DataFrame):
        return PandasFrame(dd.utils.make_meta(data))
    if not isinstance(data, da.Array) or data.ndim != 2:
        raise ValueError(f"data must be a Dask DataFrame or a 2-D Dask array; got {data!r}")
    return PandasFrame(np.empty((0, data.shape[1]), data.dtype))


def _frame(rows: Any) -> PandasFrame:
    pa.default_memory_pool().release_unused()  # Arrow keeps what it took to read a file.
    return PandasFrame(rows)


def _count(frame: PandasFrame) -> int:
    return len(frame.rows)


def _call(work: Work, number: int, inputs: Any) -> Any:
    return work(number, inputs)


def _receipt(output: Any) -> Any:
    return deepcopy(output[0])


def _batch(output: Any, route: Route) -> Any:
    """Dask counts a view as its own bytes, though it keeps all of an output read from disk."""
    return detached(output[1][route])


def _bundle(output: Any, routes: list[Route]) -> dict[Route, Any]:
    return {route: _batch(output, route) for route in routes}


def _relay(bundles: list[dict[Route, Any]]) -> tuple[None, dict[Route, Any]]:
    routes = {route for bundle in bundles for route in bundle}
    return None, {r: concatenate(*(bundle.get(r) for bundle in bundles)) for r in routes}


def _extend(
    added: dict[str, type],
    work: Work,
    number: int,
    counts: list[int],
    frame: PandasFrame,
    *batches: Any,
) -> pd.DataFrame:
    rest = iter(batches)
    return frame.extended(added, work, number, [list(islice(rest, count)) for count in counts])
