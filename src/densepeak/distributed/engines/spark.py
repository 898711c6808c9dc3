"""The engine for Spark, on the DataFrame API alone.

A step's output is one persisted DataFrame of parcels, already shuffled to their receivers. Every
step shuffles the same way, so the next one reads its inputs where they lie. What an executor
loses, Spark computes again.
"""

import gc
import io
import pickle
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial, reduce
from itertools import chain, groupby
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame, SparkSession, functions, types

from densepeak.distributed.engines.base import Channel, Engine, Frame, Outcome, Work
from densepeak.runtime.arrays import Floats

_PARCELS = "bucket int, receiver int, channel string, sender int, piece int, payload binary"
PANDAS_WARNING = "PySpark does not yet fully support pandas"  # Nothing here goes through pandas.
# Small rows in small batches let the JVM reuse its buffers, which halves its time.
_PIECE_BYTES, _BATCH_PIECES = 2**17, 8
_RECEIPTS = ""  # the channel to the driver
# Spark plans a query as a tree, which doubles with every few steps that share their inputs.
# A plan with more leaves than this is cut off by a checkpoint.
_MOST_LEAVES = 48
_SETTINGS = threading.Lock()  # Fits in two threads must not take each other's for the caller's.


class ArrowFrame(Frame):
    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows

    def numbers(self, columns: Sequence[Any]) -> Floats:
        table = np.empty((len(self.rows), len(columns)))
        for axis, name in enumerate(columns):
            table[:, axis] = self.rows[name].cast(pa.float64(), safe=False).to_numpy()
        return table


class _Output:
    """A step's parcels, which stay persisted while a channel refers to this."""

    def __init__(self, parcels: DataFrame, leaves: int) -> None:
        self.parcels, self.leaves = parcels, leaves


class SparkEngine(Engine):
    """Runs in the session of the caller's DataFrame."""

    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        self.session = session
        self._persisted: list[tuple[weakref.ref[_Output], DataFrame]] = []
        self._checkpoints: list[DataFrame] = []
        self._buckets = [0]

    def column_kinds(self, data: Any) -> dict[Any, str | None]:
        if repeated := [name for name in data.columns if data.columns.count(name) > 1]:
            raise ValueError(f"more than one column is named {repeated[0]!r}")
        numeric = types.NumericType | types.BooleanType
        return {
            field.name: None if isinstance(field.dataType, numeric) else field.dataType.typeName()
            for field in data.schema
        }

    def read(self, data: Any) -> Channel:
        with self._settings():
            # With a token of its own, this shares its cache with no other fit of the same data.
            pack = partial(_pack_frames, uuid4().hex, data.columns)
            # mapInArrow would take a dot in a name for a field of a struct.
            plain = data.toDF(*(f"column{i}" for i in range(len(data.columns))))
            frames = plain.mapInArrow(pack, _PARCELS)
            output, sizes = self._persist(frames, 1)
        return Channel(dict(sorted(sizes.items())), (output, "frames"))

    def write(
        self, data: Any, added: dict[str, type], work: Work, inputs: Sequence[Channel]
    ) -> Any:
        kinds: dict[type, Any] = {np.int64: types.LongType(), np.float64: types.DoubleType()}
        fields = [types.StructField(name, kinds[kind]) for name, kind in added.items()]
        parcels = _gather(inputs).repartitionById(max(inputs[0].sizes) + 1, "receiver")
        schema = types.StructType([*data.schema, *fields])
        with self._settings():
            return parcels.mapInArrow(partial(_extend, list(added), work, len(inputs)), schema)

    def _run(self, work: Work, inputs: Sequence[Channel]) -> Outcome:
        settings = {
            "spark.sql.shuffle.partitions": str(self.partitions),
            "spark.sql.execution.arrow.maxRecordsPerBatch": str(_BATCH_PIECES),
            "spark.sql.inMemoryColumnarStorage.batchSize": "2",
        }
        with self._settings(settings):
            call = partial(_call, work, len(inputs), self._find_buckets())
            outputs, parcels = {c.stored[0] for c in inputs if c.sizes}, _gather(inputs)
            if len(outputs) > 1:
                # Spark drops this shuffle, as it sees that the parcels lie where it would put them.
                parcels = parcels.repartition("bucket")
            parcels = parcels.mapInArrow(call, _PARCELS)
            leaves = sum(output.leaves for output in outputs)
            output, receipts = self._persist(parcels.repartition(self.partitions, "bucket"), leaves)
            if leaves > _MOST_LEAVES:
                with self._by_name(output.parcels) as named:
                    output = _Output(self._checkpoint(named), 1)
        return receipts, lambda name: (output, name)

    def _upload(self, batches: dict[int, Any]) -> Any:
        with self._settings():
            buckets = self._find_buckets()
            packed = (_pack(b, buckets[n % len(buckets)], n, "own", n) for n, b in batches.items())
            parcels = self.session.createDataFrame(pa.Table.from_batches(chain(*packed)), _PARCELS)
        return _Output(parcels.repartition(self.partitions, "bucket"), 1), "own"

    def close(self) -> None:
        self._release(lambda output: True)
        while self._checkpoints:
            # Spark frees a checkpoint when the JVM's collector finds it, and has no public call to
            # do it sooner. With Spark Connect there is no private one either.
            if (inner := vars(self._checkpoints.pop()).get("_jdf")) is not None:
                inner.logicalPlan().rdd().unpersist(False)

    def _checkpoint(self, parcels: DataFrame) -> DataFrame:
        """To the session's checkpoint folder if it has one, or else to two executors."""
        if self.session.conf.get("spark.checkpoint.dir", None):
            return parcels.checkpoint()
        alone = str(self.session.conf.get("spark.master", "")).partition("[")[0] == "local"
        level = StorageLevel.DISK_ONLY if alone else StorageLevel.DISK_ONLY_2
        self._checkpoints.append(parcels.localCheckpoint(storageLevel=level))
        return self._checkpoints[-1]

    @contextmanager
    def _by_name(self, parcels: DataFrame) -> Iterator[DataFrame]:
        """As a temporary view. Spark Connect cannot put a deep plan in a checkpoint's message."""
        parcels.createTempView(name := f"densepeak_{uuid4().hex}")
        try:
            yield self.session.table(name)
        finally:
            self.session.catalog.dropTempView(name)

    def _release(self, chosen: Callable[[_Output | None], bool]) -> None:
        for entry in self._persisted[::-1]:
            if chosen(entry[0]()):
                entry[1].unpersist()
                self._persisted.remove(entry)

    def _persist(self, parcels: DataFrame, leaves: int) -> tuple[_Output, dict[int, Any]]:
        self._release(lambda output: output is None)
        output = _Output(parcels.persist(StorageLevel.DISK_ONLY), leaves)
        self._persisted.append((weakref.ref(output), parcels))
        mail = parcels.where(functions.col("channel") == _RECEIPTS).toArrow()
        return output, {key[1]: value for key, value in _unpack(mail, "channel")}

    def _find_buckets(self) -> list[int]:
        """For each partition, a number that Spark's hash sends there."""
        if len(self._buckets) != self.partitions:
            number = functions.col("id").cast("int")
            place = functions.pmod(functions.hash(number), self.partitions)
            numbers = self.session.range(0, 32 * self.partitions, numPartitions=1)
            found = dict(map(tuple, numbers.select(place, number).collect()))
            self._buckets = [found.get(place, place) for place in range(self.partitions)]
        return self._buckets

    @contextmanager
    def _settings(self, more: dict[str, str] | None = None) -> Iterator[None]:
        """Plan without adaptive execution, which would merge partitions and forget their layout."""
        conf, settings = self.session.conf, {"spark.sql.adaptive.enabled": "false"} | (more or {})
        with _SETTINGS, warnings.catch_warnings():
            warnings.filterwarnings("ignore", PANDAS_WARNING)
            before = {name: conf.get(name) for name in settings}
            try:
                for name, value in settings.items():
                    conf.set(name, value)
                yield
            finally:
                for name, value in before.items():
                    conf.set(name, value)


def _gather(inputs: Sequence[Channel]) -> DataFrame:
    """The parcels of some channels, each marked with its positions among them."""
    wanted: dict[_Output, dict[str, list[int]]] = {}
    for position, channel in enumerate(inputs):
        if channel.sizes:
            output, name = channel.stored
            wanted.setdefault(output, {}).setdefault(name, []).append(position)
    parts = []
    for output, names in wanted.items():
        masks = ", ".join(f"'{name}', {sum(1 << p for p in at)}" for name, at in names.items())
        chosen = output.parcels.where(f"channel in ({', '.join(map(repr, names))})")
        marks = f"map({masks})[channel] as inputs"
        parts.append(chosen.selectExpr("bucket", "receiver", marks, "sender", "piece", "payload"))
    return reduce(type(parts[0]).union, parts)  # Spark Connect has its own class.


class _Packer(pickle.Pickler):
    """Bytes are what Spark spends its time on, and most columns of numbers need few of theirs."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.ndim != 1 or len(value) < 256:
            return NotImplemented
        if value.dtype not in (np.int64, np.float64):
            return NotImplemented
        bits = value.view(np.int64)
        low, high = int(bits.min()), int(bits.max())
        if high - low >= 2**32:
            return NotImplemented
        return _widen, ((bits - low).astype(np.min_scalar_type(high - low)), low, value.dtype)


def _widen(offsets: Any, low: int, dtype: Any) -> Any:
    return np.add(offsets, low, dtype=np.int64).view(dtype)


def _pack(
    value: Any, bucket: int, receiver: int, channel: str, sender: int
) -> Iterator[pa.RecordBatch]:
    _Packer(written := io.BytesIO(), 5).dump(value)
    payload = written.getbuffer()
    ends = np.append(np.arange(0, len(payload), _PIECE_BYTES), len(payload)).astype(np.int32)
    n = len(ends) - 1
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(payload)]
    columns = {
        "bucket": np.full(n, bucket, np.int32),
        "receiver": np.full(n, receiver, np.int32),
        "channel": [channel] * n,
        "sender": np.full(n, sender, np.int32),
        "piece": np.arange(n, dtype=np.int32),
        "payload": pa.Array.from_buffers(pa.binary(), n, buffers),
    }
    yield from pa.table(columns).to_batches(_BATCH_PIECES)


def _unpack(parcels: pa.Table, *keys: str) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The values in a table of parcels, with and in the order of their `keys` and senders."""
    labels = zip(*(parcels[key].to_pylist() for key in (*keys, "sender", "piece")), strict=True)
    pieces = sorted(zip(labels, parcels["payload"], strict=True), key=lambda piece: piece[0])
    for label, same in groupby(pieces, lambda piece: piece[0][:-1]):
        yield label, pickle.loads(b"".join(payload.as_buffer() for _, payload in same))


def _tasks(parcels: Iterable[pa.RecordBatch], n_inputs: int) -> Iterator[tuple[int, list[Any]]]:
    """The number and the inputs of each task that has something on its first channel."""
    batches = list(parcels)
    values = _unpack(pa.Table.from_batches(batches), "receiver", "inputs") if batches else iter(())
    for number, own in groupby(values, lambda value: value[0][0]):
        inputs: list[list[Any]] = [[] for _ in range(n_inputs)]
        for (_, mask, _), value in own:
            for position in range(n_inputs):
                inputs[position] += [value] * (mask >> position & 1)
        if inputs[0]:
            yield number, inputs


@cache
def _freeze_imports() -> None:
    """A PySpark worker collects garbage after every task. Spare it the walk through Numba."""
    gc.collect()
    gc.freeze()


def _pack_frames(
    token: str, names: list[str], rows: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    context = TaskContext.get()
    assert context is not None
    if batches := [batch for batch in rows if len(batch)]:
        table, number = pa.Table.from_batches(batches).combine_chunks(), context.partitionId()
        yield from _pack(ArrowFrame(table.rename_columns(names)), number, number, "frames", number)
        yield from _pack(len(table), number, number, _RECEIPTS, number)


def _call(
    work: Work, n_inputs: int, buckets: list[int], parcels: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    _freeze_imports()
    for number, inputs in _tasks(parcels, n_inputs):
        receipt, sent = work(number, inputs)
        for (name, to), value in [((_RECEIPTS, number), receipt), *sent.items()]:
            yield from _pack(value, buckets[to % len(buckets)], to, name, number)


def _extend(
    added: list[str], work: Work, n_inputs: int, parcels: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for number, inputs in _tasks(parcels, n_inputs):
        receipt, _ = work(number, inputs)
        if receipt.refusal:
            raise ValueError(receipt.refusal)
        rows = inputs[0][0].rows
        for name, column in zip(added, receipt.report, strict=True):
            rows = rows.append_column(name, pa.array(column))
        yield from rows.to_batches(2**16)
