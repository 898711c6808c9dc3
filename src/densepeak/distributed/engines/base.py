"""The interface of an engine.

Work is a series of steps. A step calls one pure function for each of some numbered partitions.
The function receives what earlier steps sent to that partition, sends batches of its own on named
channels, and may return a small report to the driver. An engine can repeat any call.
"""

import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from densepeak.distributed.engines.batches import concatenate, length, split
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.workers import Workers

ALONE = Workers(1)  # An engine runs one task on each core already.


class Channel(NamedTuple):
    """What a step sent under one name. It stays with the workers while this object lives."""

    sizes: dict[int, int]  # the rows that wait for each partition that has any
    stored: Any = None

    @property
    def rows(self) -> int:
        return sum(self.sizes.values())


NOTHING = Channel({})


class Step:
    """The reports of a step's tasks, in the order of their partitions, and its channels by name."""

    def __init__(self, reports: dict[int, Any], channels: dict[str, Channel]) -> None:
        self.reports, self._channels = reports, channels

    def __getitem__(self, name: str) -> Channel:
        return self._channels.get(name, NOTHING)


class Task:
    """One call of a step's function: its partition's number, and what it sends."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.sent: dict[tuple[str, int], Any] = {}

    def keep(self, **batches: Any) -> None:
        """Send batches to this partition itself."""
        for channel, batch in batches.items():
            self.send(channel, self.number, batch)

    def send(self, channel: str, to: int, batch: Any) -> None:
        """Send a batch to a partition, at most once for each channel."""
        if length(batch):
            self.sent[channel, to] = batch

    def scatter(self, channel: str, to: Ints, batch: Any) -> None:
        """Send each row of a batch to its own partition."""
        for number, rows in split(batch, to):
            self.send(channel, number, rows)


class Receipt(NamedTuple):
    """What the driver learns of a task."""

    report: Any
    sizes: dict[tuple[str, int], int]  # the rows sent, by channel and partition
    refusal: str | None = None  # of bad input, which no retry would mend


class Work(NamedTuple):
    """A step's function, ready to be sent to the workers."""

    function: Callable[..., Any]
    parameters: dict[str, Any]

    def __call__(
        self, number: int, inputs: Sequence[Sequence[Any]]
    ) -> tuple[Receipt, dict[tuple[str, int], Any]]:
        """Run one task. Each input is the batches that a channel holds, in their senders' order."""
        task = Task(number)
        values = [_join(batches) for batches in inputs]
        try:
            report = self.function(task, *values, **self.parameters)
        except BadInput as error:
            return Receipt(None, {}, str(error)), {}
        return Receipt(report, {key: length(b) for key, b in task.sent.items()}), task.sent


class BadInput(ValueError):
    """A fault in the caller's rows. The driver raises it as a plain ValueError."""


class Frame(ABC):
    """One partition of the caller's data, as a task receives it."""

    @abstractmethod
    def numbers(self, columns: Sequence[Any]) -> Floats:
        """These columns as a C-ordered table, with NaN for a null."""


def _join(batches: Sequence[Any]) -> Any:
    if not batches:
        return None
    return batches[0] if isinstance(batches[0], Frame) else concatenate(*batches)


class Engine(ABC):
    """Runs steps on the cluster that holds some data, and keeps their accounts."""

    def __init__(self) -> None:
        self.partitions = 1  # how many the points are in; an engine may size its shuffles by it
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.copies: Counter[str] = Counter()  # rows sent on channels named "copies", by stage
        self.announce: Callable[[str], None] = lambda line: None
        self._stage = ""

    @abstractmethod
    def column_kinds(self, data: Any) -> dict[Any, str | None]:
        """For each column, None if it holds numbers, or else the name of its type."""

    @abstractmethod
    def read(self, data: Any) -> Channel:
        """The caller's partitions, each as a `Frame`."""

    @abstractmethod
    def write(
        self, data: Any, added: dict[str, type], work: Work, inputs: Sequence[Channel]
    ) -> Any:
        """`data` with columns added, lazily and in the engine's own type.

        The first input is `read(data)`. For each frame with rows, `work` reports the new columns.
        """

    @abstractmethod
    def _run(
        self, work: Work, inputs: Sequence[Channel]
    ) -> tuple[dict[int, Receipt], Callable[[str], Any]]:
        """Run a step's tasks. Returns their receipts, and what gives a channel's `stored`."""

    @abstractmethod
    def close(self) -> None:
        """Free whatever the channels hold."""

    def step(self, function: Callable[..., Any], *inputs: Channel, **parameters: Any) -> Step:
        """Call `function(task, *inputs, **parameters)` for each partition with rows in the first.

        A task gets its own rows of each channel as one batch, or None.
        """
        if not inputs[0].sizes:
            return Step({}, {})
        receipts, store = self._run(Work(function, parameters), inputs)
        receipts = dict(sorted(receipts.items()))
        sizes: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for receipt in receipts.values():
            if receipt.refusal:
                raise ValueError(receipt.refusal)
            for (name, to), rows in receipt.sizes.items():
                sizes[name][to] += rows
        channels = {name: Channel(dict(sorted(sizes[name].items())), store(name)) for name in sizes}
        if "copies" in channels:
            self.copies[self._stage] += channels["copies"].rows
        return Step({number: receipt.report for number, receipt in receipts.items()}, channels)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Book the time and the copies of the steps inside under a name."""
        self._stage, began = name, time.perf_counter()
        yield
        seconds = time.perf_counter() - began
        self.seconds[name] += seconds
        self.announce(f"{name}: {seconds:.1f} s")
