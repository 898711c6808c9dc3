"""Threads that run a kernel over an index range, with progress and Ctrl-C."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

State = TypeVar("State")

_STEP_SECONDS = 0.003  # Short, as Ctrl-C is seen between steps and the next may cost far more.
_ALONE_SECONDS = 4e-4  # Less work than this does not pay for starting a thread.
_CALL_SECONDS = 3e-5  # A step this short is mostly the cost of calling, and tells no pace.


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers(NamedTuple):
    """How to run kernels. Threads last for one call, so forks and concurrent callers are safe."""

    threads: int = 1
    verbose: bool = False

    def run(
        self, function: Callable[..., Any], n: int, *args: Any, grain: int = 1, label: str = ""
    ) -> None:
        """Call `function(start, stop, *args)` on ranges that together cover 0..n once.

        Each range starts at a multiple of `grain`; a job of a few grains is shared out at once, so
        make a grain worth a thread. With `verbose`, a labelled job that lasts shows its progress.
        """

        def step(start: int, stop: int, _: None) -> None:
            function(start, stop, *args)

        self.gather(step, n, lambda: None, grain=grain, label=label)

    def gather(
        self,
        function: Callable[..., Any],
        n: int,
        new_state: Callable[[], State],
        *args: Any,
        grain: int = 1,
        label: str = "",
    ) -> list[State]:
        """Like `run` for `function(start, stop, state, *args)`, with a state for each thread.

        Returns the states, at least one. Which ranges went into which varies from run to run.
        """
        states = [new_state()]
        if 0 < n <= grain and not self.verbose:
            function(0, n, states[0], *args)
            return states
        job = _Job(n, grain, self.threads)
        helpers: list[threading.Thread] = []

        def assist(state: State) -> None:
            try:
                for start, stop, _ in job.steps():
                    function(start, stop, state, *args)
            except BaseException as failure:
                job.stop(failure)

        # Only this thread draws the bar: Ctrl-C can strike while it holds the bar's lock.
        bar = _progress_bar(label, n) if self.verbose and label else None
        try:
            for start, stop, seconds_left in job.steps():
                if seconds_left > _ALONE_SECONDS and not helpers:
                    for _ in range(min(self.threads - 1, job.grains_left())):
                        states.append(new_state())
                        helper = threading.Thread(target=assist, args=(states[-1],))
                        helper.start()
                        helpers.append(helper)
                function(start, stop, states[0], *args)
                if bar is not None:
                    bar.update(stop - bar.n)
        finally:
            job.stop()
            for helper in helpers:
                helper.join()
            if bar is not None:
                bar.close()
        if job.failure:
            raise job.failure
        return states


def _progress_bar(label: str, n: int) -> Any:
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(total=n, desc=label, bar_format=layout, delay=0.2, leave=False)


class _Job:
    """The ranges of one call, handed out in steps that each thread sizes by its own clock."""

    def __init__(self, n: int, grain: int, threads: int) -> None:
        self.n, self.grain, self.shares = n, grain, 2 * threads
        self.next = 0
        self.lock = threading.Lock()
        self.failure: BaseException | None = None

    def grains_left(self) -> int:
        return -(-(self.n - self.next) // self.grain)

    def steps(self) -> Iterator[tuple[int, int, float]]:
        """One thread's ranges, each with a guess at the seconds that those after it will take."""
        grains, fewest = 1, 1
        pace = _STEP_SECONDS if self.grains_left() <= 2 * self.shares else 0.0
        while True:
            with self.lock:
                grains = min(grains, max(-(-self.grains_left() // self.shares), fewest))
                start, stop = self.next, min(self.next + grains * self.grain, self.n)
                self.next = stop
            if start == stop:
                return
            began = time.perf_counter()
            yield start, stop, pace * self.grains_left()
            seconds = time.perf_counter() - began + 1e-9
            rate = grains / seconds
            pace = 1 / rate if seconds > _CALL_SECONDS else 0.0
            grains = max(1, min(8 * grains, int(rate * _STEP_SECONDS)))
            fewest = int(rate * 4 * _CALL_SECONDS)

    def stop(self, failure: BaseException | None = None) -> None:
        with self.lock:
            self.next = self.n
            self.failure = self.failure or failure
