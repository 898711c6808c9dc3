"""A binary heap of points, whose scores can rise."""

from typing import NamedTuple

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import flat


class Heap(NamedTuple):
    """The points that have a score, best first; of two with one score, the lower."""

    points: Ints
    scores: Floats
    place: Ints  # of each point: 1 + where it stands, or 0
    size: Ints  # one number


@inline
def _precedes(heap: Heap, at: int, point: int, score: float) -> bool:
    other = flat(heap.scores)[at]
    return bool((other > score) | ((other == score) & (flat(heap.points)[at] < point)))


@inline
def _put(heap: Heap, at: int, point: int, score: float) -> None:
    flat(heap.points)[at], flat(heap.scores)[at], flat(heap.place)[point] = point, score, at + 1


@inline
def _sift_up(heap: Heap, at: int, point: int, score: float) -> None:
    while at and not _precedes(heap, (at - 1) >> 1, point, score):
        above = (at - 1) >> 1
        _put(heap, at, flat(heap.points)[above], flat(heap.scores)[above])
        at = above
    _put(heap, at, point, score)


@inline
def offer(heap: Heap, point: int, score: float) -> None:
    """Enter a point, or raise its score."""
    at = flat(heap.place)[point] - 1
    if at < 0:
        heap.size[0] += 1
        _sift_up(heap, heap.size[0] - 1, point, score)
    elif score > flat(heap.scores)[at]:
        _sift_up(heap, at, point, score)


@inline
def pop(heap: Heap) -> int:
    """Take out the best point, which must not be offered again."""
    points, scores = flat(heap.points), flat(heap.scores)
    heap.size[0] -= 1
    top, last, at = points[0], heap.size[0], 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += _precedes(heap, child + 1, points[child], scores[child])
        _put(heap, at, points[child], scores[child])
        at = child
    _sift_up(heap, at, points[last], scores[last])
    return int(top)
