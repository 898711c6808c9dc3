"""Batches, the form in which rows travel.

A batch is an array, or a named tuple or dictionary of batches of one length. In one that a
partition only keeps for itself, the lengths may differ.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from densepeak.runtime.arrays import Ints

Batch = TypeVar("Batch")


def _each(function: Callable[..., Any], *batches: Any) -> Any:
    first = batches[0]
    if isinstance(first, dict):
        return {name: _each(function, *(batch[name] for batch in batches)) for name in first}
    if isinstance(first, tuple):
        return type(first)(*map(partial(_each, function), *batches))
    return function(*batches)


def length(batch: Any) -> int:
    """The number of rows."""
    if isinstance(batch, dict):
        batch = tuple(batch.values())
    return length(batch[0]) if isinstance(batch, tuple) else len(batch)


def size(batch: Any) -> int:
    """The number of bytes."""
    if isinstance(batch, dict):
        batch = tuple(batch.values())
    return sum(map(size, batch)) if isinstance(batch, tuple) else np.asarray(batch).nbytes


def take(batch: Batch, rows: Ints) -> Batch:
    """These rows."""
    taken: Batch = _each(lambda array: array.take(rows, axis=0), batch)
    return taken


def detached(batch: Batch) -> Batch:
    """The same rows, in arrays that keep no larger buffer alive."""
    own: Batch = _each(partial(np.require, requirements=["O"]), batch)
    return own


def concatenate(*batches: Batch | None) -> Batch:
    """The rows of the batches that there are, in arrays of the form that kernels take."""

    def join(*arrays: Any) -> Any:
        joined = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        return np.require(joined, requirements=["C", "A", "W"])

    whole: Batch = _each(join, *(batch for batch in batches if batch is not None))
    return whole


def split(batch: Batch, keys: Ints) -> Iterator[tuple[int, Batch]]:
    """The rows under each key, in their order. Keys are not negative."""
    counts = np.bincount(keys)
    order = np.argsort(keys.astype(np.min_scalar_type(len(counts))), kind="stable")
    ends = np.cumsum(counts)
    for key in np.flatnonzero(counts).tolist():
        yield key, take(batch, order[ends[key] - counts[key] : ends[key]])
