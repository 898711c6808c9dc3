"""What the ways of following the centres share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from densepeak.runtime.arrays import Floats, Ints
from densepeak.runtime.workers import Workers
from densepeak.search.centers.sums import Frame


class Assigner(ABC):
    """Keeps each point with its nearest centre, ties to the lower number.

    The answer depends on the centres alone. The cost depends on how they differ from those of the
    call before, so a centre that stays should keep its number.
    """

    def __init__(self, points: Floats, frame: Frame, workers: Workers) -> None:
        self.frame, self.workers = frame, workers
        self.centers = np.empty((0, points.shape[1]))
        self._tally = frame.new_tally(0)

    def assign(self, centers: Floats) -> Floats:
        """The tally of these centres' clusters. The next call overwrites it."""
        if centers.tobytes() != self.centers.tobytes():
            self._make_room(len(centers))
            self._follow(centers)
            self.centers = centers.copy()
        return self._tally[: len(centers)]

    @abstractmethod
    def labels(self) -> Ints:
        """The cluster of each point. The next call of `assign` may overwrite it."""

    @abstractmethod
    def _follow(self, centers: Floats) -> None:
        """Bring labels and tally from `self.centers` up to these."""

    def _make_room(self, k: int) -> None:
        if k > len(self._tally):
            self._tally = np.vstack([self._tally, self.frame.new_tally(k - len(self._tally))])

    def _sweep(self, function: Callable[..., None], n: int, *args: Any, grain: int) -> None:
        """Run `function(start, stop, tally, frame, *args)`, which books what it moves."""
        first = [self._tally]

        def new_tally() -> Floats:
            return first.pop() if first else np.zeros_like(self._tally)

        tallies = self.workers.gather(function, n, new_tally, self.frame, *args, grain=grain)
        for changes in tallies[1:]:
            self._tally += changes
