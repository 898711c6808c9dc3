"""Threads that run a kernel over an index range, with progress and Ctrl-C."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

State = TypeVar("State")

_STEP_SECONDS = 0.02  # Progress and Ctrl-C are seen between steps.
_ALONE_SECONDS = 2e-4  # Less work than this does not pay for starting a thread.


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
        job = _Job(n, grain, self.threads, label if self.verbose else "")
        states = [new_state()]
        helpers: list[threading.Thread] = []

        def step(start: int, stop: int, state: State) -> None:
            function(start, stop, state, *args)

        def call_for_help() -> None:
            for _ in range(min(self.threads - 1, job.grains_left())):
                states.append(new_state())
                helper = threading.Thread(target=job.assist, args=(step, states[-1]))
                helper.start()
                helpers.append(helper)

        try:
            job.work(step, states[0], call_for_help)
        finally:
            job.stop()
            for helper in helpers:
                helper.join()
            job.close()
        if job.failure:
            raise job.failure
        return states


class _Job:
    """The ranges of one call, handed out in steps that each thread sizes by its own clock."""

    def __init__(self, n: int, grain: int, threads: int, label: str) -> None:
        self.n, self.grain, self.shares = n, grain, 2 * threads
        self.next = 0
        self.lock = threading.Lock()
        self.failure: BaseException | None = None
        self.bar: Any = None
        if label:
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            self.bar = tqdm(total=n, desc=label, bar_format=layout, delay=0.2, leave=False)

    def grains_left(self) -> int:
        return -(-(self.n - self.next) // self.grain)

    def work(
        self, step: Callable[..., None], state: Any, call_for_help: Callable[[], None] | None = None
    ) -> None:
        grains, pace = 1, _STEP_SECONDS if self.grains_left() <= 2 * self.shares else 0.0
        while True:
            with self.lock:
                grains = min(grains, -(-self.grains_left() // self.shares))
                start, stop = self.next, min(self.next + grains * self.grain, self.n)
                self.next = stop
            if start == stop:
                return
            if call_for_help and pace * self.grains_left() > _ALONE_SECONDS:
                call_for_help()
                call_for_help = None
            began = time.perf_counter()
            step(start, stop, state)
            pace = (time.perf_counter() - began + 1e-9) / grains
            grains = max(1, min(8 * grains, int(_STEP_SECONDS / pace)))
            if self.bar is not None:
                with self.lock:
                    self.bar.update(stop - start)

    def assist(self, step: Callable[..., None], state: Any) -> None:
        try:
            self.work(step, state)
        except BaseException as failure:
            self.failure = failure
            self.stop()

    def stop(self) -> None:
        with self.lock:
            self.next = self.n

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
