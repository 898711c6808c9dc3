"""The engine for Dask. A channel is futures, which the scheduler frees once nothing holds them."""

import gc
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from operator import getitem
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Future, get_client, wait

from densepeak.distributed.engines.base import Channel, Engine, Receipt, Work
from densepeak.distributed.engines.batches import concatenate
from densepeak.distributed.engines.frames import PandasFrame

# A batch is handed over by a task of its own. Beyond this many on one channel for each sender,
# which would grow as the square of the partitions, they go through Dask's peer-to-peer shuffle.
DIRECT_BATCHES = 48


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
        frames = self.client.compute([dask.delayed(PandasFrame)(part) for part in parts])
        counts = self.client.gather(self.client.map(_count, frames, pure=False))
        sizes = {number: count for number, count in enumerate(counts) if count}
        return Channel(sizes, {number: [frame] for number, frame in enumerate(frames)})

    def write(
        self, data: Any, added: dict[str, type], work: Work, inputs: Sequence[Channel]
    ) -> Any:
        extend = dask.delayed(partial(_extend, added, work), pure=False)
        # A future among a task's own arguments would stay alive in a local scheduler's log.
        parts = [
            extend(
                dask.delayed(frame),
                number,
                [list(map(dask.delayed, own)) for own in _inputs_of(number, inputs[1:])],
            )
            for number, (frame,) in inputs[0].stored.items()
        ]
        meta = _prototype(data).extended(added, work, 0, [])
        known = isinstance(data, dd.DataFrame) and data.known_divisions
        divisions = data.divisions if known and data.npartitions == len(parts) else None
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(parts, meta, divisions, verify_meta=False)

    def _run(
        self, work: Work, inputs: Sequence[Channel]
    ) -> tuple[dict[int, Receipt], Callable[[str], Any]]:
        numbers, name = list(inputs[0].sizes), work.function.__name__.strip("_")
        arguments = [_inputs_of(number, inputs) for number in numbers]
        tasks = self.client.map(partial(_call, work), numbers, arguments, key=name, pure=False)
        gathered = self.client.gather(self.client.map(getitem, tasks, [0] * len(tasks), pure=False))
        receipts: dict[int, Receipt] = dict(zip(numbers, gathered, strict=True))
        outputs = dict(zip(numbers, tasks, strict=True))

        def store(channel: str) -> dict[int, list[Future]]:
            routes = [
                (sender, to)
                for sender, receipt in receipts.items()
                for name, to in receipt.sizes
                if name == channel
            ]
            direct = len(routes) <= DIRECT_BATCHES * len(tasks)
            return (self._hand_over if direct else self._shuffle)(channel, outputs, routes)

        return receipts, store

    def close(self) -> None:
        """A channel's futures go with the channel, but Dask's collections hold theirs in cycles."""
        gc.collect()

    def _hand_over(
        self, channel: str, outputs: dict[int, Future], routes: list[tuple[int, int]]
    ) -> dict[int, list[Future]]:
        senders, keys = zip(*((outputs[s], (channel, to)) for s, to in routes), strict=True)
        stored: dict[int, list[Future]] = {}
        batches = self.client.map(_batch, senders, keys, key=channel, pure=False)
        for (_, to), batch in zip(keys, batches, strict=True):
            stored.setdefault(to, []).append(batch)
        return stored

    def _shuffle(
        self, channel: str, outputs: dict[int, Future], routes: list[tuple[int, int]]
    ) -> dict[int, list[Future]]:
        receivers = sorted({to for _, to in routes})
        parcels = [dask.delayed(_parcels)(out, channel, sender) for sender, out in outputs.items()]
        table = dd.from_delayed(parcels, _parcels((None, {}), channel, 0), verify_meta=False)
        table = table.set_index("to", divisions=[*receivers, receivers[-1]], shuffle_method="p2p")
        batches = self.client.compute([dask.delayed(_unpack)(part) for part in table.to_delayed()])
        wait(batches)
        return {to: [batch] for to, batch in zip(receivers, batches, strict=True)}


def _prototype(data: Any) -> PandasFrame:
    if isinstance(data, dd.DataFrame):
        return PandasFrame(dd.utils.make_meta(data))
    if not isinstance(data, da.Array) or data.ndim != 2:
        raise ValueError(f"data must be a Dask DataFrame or a 2-D Dask array; got {data!r}")
    return PandasFrame(np.empty((0, data.shape[1]), data.dtype))


def _inputs_of(number: int, inputs: Sequence[Channel]) -> list[list[Future]]:
    return [channel.stored[number] if number in channel.sizes else [] for channel in inputs]


def _count(frame: PandasFrame) -> int:
    return len(frame.rows)


def _call(work: Work, number: int, inputs: Any) -> Any:
    return work(number, inputs)


def _batch(output: Any, key: tuple[str, int]) -> Any:
    return output[1][key]


def _extend(
    added: dict[str, type], work: Work, frame: PandasFrame, number: int, inputs: Any
) -> pd.DataFrame:
    return frame.extended(added, work, number, inputs)


def _parcels(output: Any, channel: str, sender: int) -> pd.DataFrame:
    sent = {
        to: pickle.dumps(batch, 5) for (name, to), batch in output[1].items() if name == channel
    }
    payloads = pd.array(list(sent.values()), pd.ArrowDtype(pa.large_binary()))
    return pd.DataFrame({"to": np.array(list(sent), np.int64), "sender": sender, "batch": payloads})


def _unpack(parcels: pd.DataFrame) -> Any:
    return concatenate(*map(pickle.loads, parcels.sort_values("sender")["batch"]))
