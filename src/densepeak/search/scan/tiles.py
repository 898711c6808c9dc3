"""The rectangle of all pairs of a query and a point, cut into tiles that threads share out."""

import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.compiler import inline
from densepeak.runtime.instructions import flat
from densepeak.runtime.lanes import WIDTH
from densepeak.runtime.workers import Workers

State = TypeVar("State")

# Which pairs (query i, point j) count: all of them; those with j != i; or those with j > i, each
# of which then stands for its mirror image too.
EVERY, OTHERS, MIRRORED = range(3)


class Tile(NamedTuple):
    """Queries top..bottom against points left..right. Both start at a multiple of WIDTH."""

    top: int
    bottom: int
    left: int
    right: int
    pairing: int


class Pairs(NamedTuple):
    """Pairs of a query and a point, with their reduced distances or estimates of them."""

    queries: Ints
    points: Ints
    reduced: Floats

    @staticmethod
    def empty(size: int) -> "Pairs":
        return Pairs(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))

    @staticmethod
    def of(queries: Ints, points: Ints, reduced: Floats) -> "Pairs":
        """A copy of these arrays, in the types that kernels take."""
        return Pairs(queries.astype(np.int32), points.astype(np.int32), reduced.astype(np.float64))

    def head(self, count: int) -> "Pairs":
        return Pairs(self.queries[:count], self.points[:count], self.reduced[:count])

    def sides(self, pairing: int) -> tuple["Pairs", ...]:
        """The pairs and, if they stand for it, their mirror image."""
        mirror = Pairs(self.points, self.queries, self.reduced)
        return (self, mirror) if pairing == MIRRORED else (self,)


@inline
def put(pairs: Pairs, at: int, query: int, point: int, reduced: float) -> None:
    flat(pairs.queries)[at], flat(pairs.points)[at] = query, point
    flat(pairs.reduced)[at] = reduced


@inline
def counts(pairing: int, query: int, point: int) -> bool:
    """Whether a pair is one of those that a pairing takes."""
    return (point > query) | (pairing == EVERY) | ((pairing == OTHERS) & (point != query))


class Tiling(NamedTuple):
    """Tiles of one size. Mirrored ones are square, and leave out those below the diagonal."""

    n_queries: int
    n_points: int
    pairing: int
    height: int
    width: int

    @staticmethod
    def square(n_queries: int, n_points: int, pairing: int, side: int, threads: int) -> "Tiling":
        """Tiles of at most this side, and enough of them to keep the threads apart."""
        height = min(side, max(n_queries // (4 * threads), 128))
        height += -height % WIDTH
        width = height if pairing == MIRRORED else side + -side % WIDTH
        return Tiling(n_queries, n_points, pairing, height, width)

    def new_room(self) -> Pairs:
        """Room for all the pairs of a tile."""
        return Pairs.empty(min(self.height, self.n_queries) * min(self.width, self.n_points) + 1)

    def run(
        self,
        work: Callable[[Tile, State], Any],
        new_state: Callable[[], State],
        workers: Workers,
        label: str,
    ) -> list[State]:
        """Call `work(tile, state)` on each tile, with a state for each thread.

        Tiles that share a query never run at once, so `work` may update its queries' results.
        """
        rows, columns = -(-self.n_queries // self.height), -(-self.n_points // self.width)
        mirrored = self.pairing == MIRRORED
        blocks, dealing = self._blocks(rows, columns), threading.Lock()
        owners = [threading.RLock() for _ in range(rows)]

        def step(start: int, stop: int, state: State) -> None:
            for _ in range(start, stop):
                with dealing:
                    row, column = next(blocks)
                top, left = row * self.height, column * self.width
                bottom = min(top + self.height, self.n_queries)
                tile = Tile(top, bottom, left, min(left + self.width, self.n_points), self.pairing)
                with owners[row], owners[column if mirrored else row]:
                    work(tile, state)

        count = rows * (rows + 1) // 2 if mirrored else rows * columns
        return workers.gather(step, count, new_state, label=label)

    def _blocks(self, rows: int, columns: int) -> Iterator[tuple[int, int]]:
        """In rounds, within which no two tiles share a query.

        Mirrored tiles go outwards from the diagonal, where sorted points meet the nearest ones.
        """
        for turn in range(columns):
            if self.pairing == MIRRORED:
                order = sorted(range(rows - turn), key=lambda row: row // max(turn, 1) % 2)
                yield from ((row, row + turn) for row in order)
            else:
                yield from ((row, turn) for row in range(rows))
