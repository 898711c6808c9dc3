"""The engine that runs each task in this process, one after another."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from densepeak.distributed.engines.base import Channel, Engine, Outcome, Work, run_here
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
            frame.extended(added, work, number, [channel.at(number) for channel in inputs[1:]])
            for number, (frame,) in inputs[0].stored.items()
        )

    def _run(self, work: Work, inputs: Sequence[Channel]) -> Outcome:
        outcome = run_here(work, inputs)
        assert outcome
        return outcome

    def _upload(self, batches: dict[int, Any]) -> Any:
        return {number: [batch] for number, batch in batches.items()}

    def close(self) -> None:
        """A channel's batches go with the channel."""
