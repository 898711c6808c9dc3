"""The engine that runs each task in this process, one after another."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from densepeak.distributed.engines.base import Channel, Engine, Receipt, Work
from densepeak.distributed.engines.frames import PandasFrame


class LocalEngine(Engine):
    """Its data is a list of pandas frames or arrays. It serves to try the stages out."""

    def column_kinds(self, data: Any) -> dict[Any, str | None]:
        return PandasFrame(data[0]).kinds()

    def read(self, data: Any) -> Channel:
        sizes = {number: len(part) for number, part in enumerate(data) if len(part)}
        return Channel(sizes, {number: [PandasFrame(part)] for number, part in enumerate(data)})

    def write(
        self, data: Any, added: dict[str, type], work: Work, inputs: Sequence[Channel]
    ) -> Any:
        return pd.concat(
            frame.extended(added, work, number, _inputs_of(number, inputs[1:]))
            for number, (frame,) in inputs[0].stored.items()
        )

    def _run(
        self, work: Work, inputs: Sequence[Channel]
    ) -> tuple[dict[int, Receipt], Callable[[str], Any]]:
        receipts = {}
        stored: dict[str, dict[int, list[Any]]] = {}
        for number in inputs[0].sizes:
            receipts[number], sent = work(number, _inputs_of(number, inputs))
            for (name, to), batch in sent.items():
                stored.setdefault(name, {}).setdefault(to, []).append(batch)
        return receipts, stored.__getitem__

    def close(self) -> None:
        """A channel's batches go with the channel."""


def _inputs_of(number: int, inputs: Sequence[Channel]) -> list[list[Any]]:
    return [channel.stored[number] if number in channel.sizes else [] for channel in inputs]
