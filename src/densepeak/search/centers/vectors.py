"""Arithmetic along one row. It is quick on wide rows, and the same on every CPU."""

import numpy as np

from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import Pointer
from densepeak.runtime.lanes import WIDTH, broadcast, load, total


@inline
def dot(a: Pointer, b: Pointer, d: int) -> float:
    """The inner product, in float64."""
    result = 0.0
    if d >= WIDTH:
        products = broadcast(0.0)
        for first in range(0, d & -WIDTH, WIDTH):
            products = products + load(a, first) * load(b, first)
        result = total(products)
    for axis in range(d & -WIDTH, d):
        result += np.float64(a[axis]) * b[axis]
    return result


@inline
def squared_gap(a: Pointer, b: Pointer, d: int) -> float:
    """The squared distance, added in another order than the one that decides what is nearer."""
    result = 0.0
    if d >= WIDTH:
        squares = broadcast(0.0)
        for first in range(0, d & -WIDTH, WIDTH):
            gaps = load(a, first) - load(b, first)
            squares = squares + gaps * gaps
        result = total(squares)
    for axis in range(d & -WIDTH, d):
        result += (a[axis] - b[axis]) * (a[axis] - b[axis])
    return result


@inline
def add_multiple(target: Pointer, row: Pointer, factor: float, d: int) -> None:
    """target += factor * row."""
    for axis in range(d):
        target[axis] += factor * row[axis]
