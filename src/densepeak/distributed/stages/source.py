"""The caller's rows: checking them, sampling them, and handing results back to them."""

import re
import zlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from densepeak.distributed.engines.base import ALONE, BadInput, Channel, Engine, Frame, Task, Work
from densepeak.distributed.stages.partitioners import row_hashes
from densepeak.estimators.distances import check_range
from densepeak.estimators.inputs import check_total_weight, check_weights
from densepeak.runtime.arrays import Floats, Ints
from densepeak.search.metric import Metric
from densepeak.search.rows import distinct_rows

Columns = dict[str, Any]  # a batch of results; "row" numbers the caller's rows from 0
Labeller = Callable[[Floats], Ints]  # from standardized rows to their clusters


class Form(NamedTuple):
    """How a task reads a frame."""

    columns: Sequence[Any]
    weight: Any  # the name of a column, or None
    whole: bool  # whether weights count copies
    metric: Metric
    starts: Ints  # the number of each frame's first row
    digests: dict[int, int]  # of the frames' values when they were first read
    fractional: bool = False  # whether some weight is no whole number

    def read(self, frame: Frame, number: int) -> tuple[Floats, Floats | None, int]:
        """A frame's standardized rows, their weights, and a digest of both."""
        table = frame.numbers(self.columns)
        weights = None if self.weight is None else frame.numbers([self.weight]).ravel()
        digest = zlib.crc32(table.data, 0 if weights is None else zlib.crc32(weights.data))
        if self.digests.get(number, digest) != digest:
            raise BadInput(
                f"partition {number} of the data changed when it was computed again; "
                "write the data to files first, and cluster those"
            )
        try:
            if number not in self.digests:
                self._check(table, weights)
            return self.metric.standardize(table), weights, digest
        except ValueError as error:
            start = self.starts[number]
            text = re.sub(r"\brow (\d+)", lambda row: f"row {start + int(row[1])}", str(error))
            raise BadInput(text.replace("sample_weight", f"column {self.weight!r}")) from None

    def frame_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def _check(self, table: Floats, weights: Floats | None) -> None:
        if not (finite := np.isfinite(table)).all():
            row, axis = np.unravel_index(finite.argmin(), table.shape)
            found = "a null or NaN" if np.isnan(table[row, axis]) else "infinity"
            raise ValueError(f"column {self.columns[int(axis)]!r} has {found} at row {row}")
        check_range(self.metric, table)
        if weights is not None and weights.any():
            check_weights(weights, len(weights), whole=self.whole)


class Source(NamedTuple):
    """The caller's data, held by the workers."""

    data: Any
    frames: Channel
    form: Form


class Survey(NamedTuple):
    """What a first pass finds."""

    sample: Floats  # distinct rows of positive weight, in lexicographic order
    largest: float  # the largest magnitude in the rows of positive weight


class _Scan(NamedTuple):
    sample: Floats
    ceiling: int  # the sample has each row whose hash is at most this
    largest: float
    weight: float
    fractional: bool
    digest: int


def choose_columns(
    kinds: dict[Any, str | None], columns: Any, weight: Any
) -> tuple[list[Any], Any]:
    """The names of the columns to cluster on, and of the weights. Each must hold numbers."""
    names = list(kinds)

    def named(wanted: Any) -> Any:
        if not isinstance(wanted, Hashable):
            raise ValueError(f"a column is given by its name; got a {type(wanted).__name__}")
        by_position = wanted not in kinds and wanted in range(len(names))
        return names[int(cast(int, wanted))] if by_position else wanted

    weight = named(weight)
    if columns is None:
        columns = [name for name in names if name != weight]
    columns = [named(column) for column in ([columns] if isinstance(columns, str) else columns)]
    for name in [*columns, *([] if weight is None else [weight])]:
        if name not in kinds:
            raise ValueError(f"there is no column {name!r}; the columns are {names}")
        if kinds[name]:
            raise ValueError(
                f"column {name!r} holds {kinds[name]}, not numbers; "
                "convert it, or name the others in `columns`"
            )
    if not columns:
        raise ValueError("there is no column to cluster on")
    return columns, weight


def read(
    engine: Engine, data: Any, columns: list[Any], weight: Any, whole: bool, metric: Metric
) -> Source:
    """Have the workers hold the data, and number its rows."""
    frames = engine.read(data)
    if not frames.sizes:
        raise ValueError("the data has no rows")
    sizes = np.zeros(max(frames.sizes) + 1, np.int64)
    sizes[list(frames.sizes)] = list(frames.sizes.values())
    return Source(data, frames, Form(columns, weight, whole, metric, np.cumsum(sizes) - sizes, {}))


def survey(engine: Engine, source: Source, size: int) -> tuple[Source, Survey]:
    """Check every value, and sample about `size` distinct rows by a hash of their coordinates."""
    step = engine.step(_scan, source.frames, form=source.form, share=size / source.frames.rows)
    scans: list[_Scan] = list(step.reports.values())
    total = sum(scan.weight for scan in scans)
    if not total:
        raise ValueError(f"every weight in column {source.form.weight!r} is 0")
    check_total_weight(total, f"column {source.form.weight!r}", whole=source.form.whole)
    sample = np.concatenate([scan.sample for scan in scans])
    sample = sample[row_hashes(sample) <= min(scan.ceiling for scan in scans)]
    digests = {number: scan.digest for number, scan in step.reports.items()}
    form = source.form._replace(digests=digests, fractional=any(s.fractional for s in scans))
    return source._replace(form=form), Survey(
        distinct_rows(sample, None, Metric(), ALONE).points, max(scan.largest for scan in scans)
    )


def _scan(task: Task, frame: Frame, form: Form, share: float) -> _Scan:
    table, weights, digest = form.read(frame, task.number)
    size = int(share * len(table)) + 32
    if weights is not None:
        table = table[weights > 0]
    largest = float(max(table.max(initial=0), -table.min(initial=0)))
    hashes, ceiling = row_hashes(table), 2**63 - 1
    # Copies share a hash, so the limit rises until enough different rows fall under it.
    limit = 2 * size * (ceiling // max(len(table), 1))
    while True:
        rows = np.flatnonzero(hashes <= min(limit, ceiling))
        found, first = np.unique(hashes[rows], return_index=True)
        if len(found) > size or limit >= ceiling:
            break
        limit *= 16
    ceiling = int(found[size - 1]) if len(found) > size else ceiling
    total = len(table) if weights is None else weights.sum()
    fractional = weights is not None and bool((weights % 1).any())
    return _Scan(table[rows[first[:size]]], ceiling, largest, float(total), fractional, digest)


def attach(
    engine: Engine, source: Source, leaders: Channel, results: Sequence[Channel], names: list[str]
) -> Any:
    """The caller's data with the results as further columns.

    Within a frame, only the first of some equal rows has a result. `leaders` has that row for each.
    """
    work = Work(_spread, {"form": source.form, "names": names})
    return _extend(engine, source, names, work, [leaders, *results])


def label_in_place(engine: Engine, source: Source, labeller: Labeller) -> Any:
    """Check new rows now, and have each frame label its own when they are read."""
    digests = engine.step(_digest, source.frames, form=source.form).reports
    work = Work(_label, {"form": source.form._replace(digests=digests), "labeller": labeller})
    return _extend(engine, source, ["cluster"], work, [])


def _digest(task: Task, frame: Frame, form: Form) -> int:
    return form.read(frame, task.number)[2]


def _label(task: Task, frame: Frame, form: Form, labeller: Labeller) -> list[Ints]:
    return [labeller(form.read(frame, task.number)[0]).astype(np.int64)]


def _extend(
    engine: Engine, source: Source, names: list[str], work: Work, inputs: Sequence[Channel]
) -> Any:
    taken = {str(name).lower() for name in engine.column_kinds(source.data)}
    added: dict[str, type] = {}
    for name in names:
        choices = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
        free = next(choice for choice in choices if choice not in taken)
        added[free] = np.int64 if name == "cluster" else np.float64
    stored = [engine.on_workers(channel) for channel in (source.frames, *inputs)]
    return engine.write(source.data, added, work, stored)


def _spread(
    task: Task, frame: Frame, leaders: Ints, *results: Columns | None, form: Form, names: list[str]
) -> list[Any]:
    form.read(frame, task.number)  # The results are by position, so the frame must be as it was.
    columns = []
    for name in names:
        values = np.full(len(leaders), -1 if name == "cluster" else np.nan)
        for batch in results:
            if batch is not None and name in batch:
                values[batch["row"] - form.starts[task.number]] = batch[name]
        values = values.take(leaders)
        if name == "delta":
            values[(leaders != np.arange(len(leaders))) & ~np.isnan(values)] = 0
        columns.append(values)
    return columns
