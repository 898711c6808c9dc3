"""The interface of an engine.

Work is a series of steps. A step calls one pure function for each of some numbered partitions.
The function receives what earlier steps sent to that partition, sends batches of its own on named
channels, and may return a small report to the driver. An engine can repeat any call.

A step costs an engine time however little it does. So a step that sends little sends it to the
driver, and one whose inputs are all there runs there, unless it turns out to send much: most of a
small fit starts no job.
"""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from densepeak.distributed.engines.batches import concatenate, length, size, split
from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.workers import Workers

ALONE = Workers(1)  # An engine runs one task on each core already.
SMALL_BYTES = 2**22  # the most that one step on an engine sends to the driver, besides its reports
DRIVER_BYTES = 2**25  # A step on the driver that sends more starts again on the workers.

Route: TypeAlias = tuple[str, int]  # a channel and a partition


class OnDriver(dict[int, list[Any]]):
    """The batches of a channel that the driver holds, by partition."""


class Channel(NamedTuple):
    """What a step sent under one name. It is held while this object lives."""

    sizes: dict[int, int]  # the rows that wait for each partition that has any
    stored: Any = None  # `OnDriver`, or in the engine's own form

    @property
    def rows(self) -> int:
        return sum(self.sizes.values())

    def at(self, number: int) -> list[Any]:
        """A partition's batches or their futures, where those are stored by partition."""
        return self.stored[number] if number in self.sizes else []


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
        self.sent: dict[Route, Any] = {}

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
    sizes: dict[Route, int]  # the rows sent
    sent: dict[Route, Any] | None = None  # the batches too, if they are small
    refusal: str | None = None  # of bad input, which no retry would mend


# The receipts of a step's tasks, and what gives the `stored` of each of its channels.
Outcome: TypeAlias = tuple[dict[int, Receipt], Callable[[str], Any]]


class Work(NamedTuple):
    """A step's function, ready to be sent to the workers."""

    function: Callable[..., Any]
    parameters: dict[str, Any]
    enclosed: int = 0  # the most bytes that go in a receipt

    def __call__(
        self, number: int, inputs: Sequence[Sequence[Any]]
    ) -> tuple[Receipt, dict[Route, Any]]:
        """Run one task. Each input is the batches that a channel holds, in their senders' order."""
        task = Task(number)
        values = [_join(batches) for batches in inputs]
        try:
            report = self.function(task, *values, **self.parameters)
        except BadInput as error:
            return Receipt(None, {}, refusal=str(error)), {}
        sizes = {route: length(batch) for route, batch in task.sent.items()}
        small = size(task.sent) <= self.enclosed
        return Receipt(report, sizes, task.sent if small else None), task.sent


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


def run_here(work: Work, inputs: Sequence[Channel], room: float = math.inf) -> Outcome | None:
    """`Engine._run` in this process; None as soon as the tasks have sent more than `room` bytes."""
    receipts, outputs = {}, []
    for number in inputs[0].sizes:
        receipts[number], sent = work(number, [channel.at(number) for channel in inputs])
        outputs.append(sent)
        if (room := room - size(sent)) < 0:
            return None
    return receipts, _sort_out(outputs)


def _sort_out(outputs: Iterable[dict[Route, Any]]) -> Callable[[str], OnDriver]:
    stored: defaultdict[str, OnDriver] = defaultdict(OnDriver)
    for sent in outputs:
        for (name, to), batch in sent.items():
            stored[name].setdefault(to, []).append(batch)
    return stored.__getitem__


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
        The inputs are `on_workers`.
        """

    @abstractmethod
    def _run(self, work: Work, inputs: Sequence[Channel]) -> Outcome:
        """Run a step's tasks on the workers."""

    @abstractmethod
    def _upload(self, batches: dict[int, Any]) -> Any:
        """The `stored` of a channel that has one batch for each of these partitions."""

    @abstractmethod
    def close(self) -> None:
        """Free whatever the channels hold."""

    def step(self, function: Callable[..., Any], *inputs: Channel, **parameters: Any) -> Step:
        """Call `function(task, *inputs, **parameters)` for each partition with rows in the first.

        A task gets its own rows of each channel as one batch, or None.
        """
        if not inputs[0].sizes:
            return Step({}, {})
        outcome = None
        if all(isinstance(channel.stored, OnDriver) for channel in inputs if channel.sizes):
            outcome = run_here(Work(function, parameters), inputs, DRIVER_BYTES)
        receipts, store = outcome or self._run_there(function, inputs, parameters)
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

    def on_workers(self, channel: Channel) -> Channel:
        """The channel in the engine's own form."""
        if not isinstance(channel.stored, OnDriver):
            return channel
        batches = {number: concatenate(*channel.at(number)) for number in channel.sizes}
        return channel._replace(stored=self._upload(batches))

    def _run_there(
        self, function: Callable[..., Any], inputs: Sequence[Channel], parameters: dict[str, Any]
    ) -> Outcome:
        work = Work(function, parameters, SMALL_BYTES // len(inputs[0].sizes))
        receipts, store = self._run(work, list(map(self.on_workers, inputs)))
        receipts = dict(sorted(receipts.items()))
        enclosed = [receipt.sent for receipt in receipts.values() if receipt.sent is not None]
        return receipts, _sort_out(enclosed) if len(enclosed) == len(receipts) else store

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Book the time and the copies of the steps inside under a name."""
        self._stage, began = name, time.perf_counter()
        yield
        seconds = time.perf_counter() - began
        self.seconds[name] += seconds
        self.announce(f"{name}: {seconds:.1f} s")
