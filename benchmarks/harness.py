"""Running one row of a table: timings in turn, peak memory, and agreement."""

import ctypes
import gc
import os
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

HEADER = (
    "| Workload | Contender | Median | Times densepeak | Peak memory | Answer |\n"
    "|---|---|--:|--:|--:|---|"
)
PATIENCE = 10.0  # A contender is not repeated once it has taken this many seconds.


class Unavailable(Exception):
    """The data of a case is not at hand."""


class Contender(NamedTuple):
    """`run(prepare(data))` gives an answer. Only `run` is timed."""

    name: str
    run: Callable[[Any], Any]
    prepare: Callable[[Any], Any] = lambda data: data
    # `agrees(densepeak's answer, this answer)`: True, False, or a remark on quality.
    agrees: Callable[[Any, Any], bool | str] | None = None


class Case(NamedTuple):
    """One workload. The first contender is densepeak, which the others are compared with."""

    name: str
    data: Callable[[], Any]
    contenders: list[Contender]
    large: bool = False


def give_blas_its_best_kernels():
    """The OpenBLAS that faiss bundles does not recognise recent CPUs. It reads this on import.

    A value in the environment is replaced: "Haswell" there makes faiss up to 1.8 times as slow.
    """
    cpu = Path("/proc/cpuinfo")
    if cpu.exists() and "avx512vl" in cpu.read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"


def run_case(case, repeats):
    """Print the rows of a case, and return whether no answer disagreed."""
    try:
        data = case.data()
    except Unavailable as reason:
        print(f"| {case.name} | | | | | skipped: {reason} |")
        return True

    entries = []
    for contender in case.contenders:
        try:
            entries.append(_Entry(contender, data))
        except ImportError as missing:
            print(f"| {case.name} | {contender.name} | | | | skipped: no {missing.name} |")
    for _ in range(repeats):
        for entry in entries:
            if sum(entry.seconds) < PATIENCE:
                entry.seconds.append(entry.time()[1])

    agreed, ours = True, entries[0]
    for entry in entries:
        check = entry.contender.agrees
        verdict = check(ours.answer, entry.answer) if check else ""
        if not isinstance(verdict, str):
            agreed &= bool(verdict)
            verdict = "agrees" if verdict else "DISAGREES"
        cells = [
            case.name if entry is ours else "",
            entry.contender.name,
            _duration(entry.median()),
            f"{entry.median() / ours.median():.3g}",
            "" if entry.memory is None else f"{entry.memory / 1e6:,.0f} MB",
            verdict,
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
    return agreed


def print_table(title, header, rows):
    """Print a table in Markdown, row by row as they come. Floats get three decimals."""
    print(f"\n### {title}\n\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


class _Entry:
    """A contender that has had a run to warm up, and one for its answer and its memory."""

    def __init__(self, contender, data):
        self.contender, self.input = contender, contender.prepare(data)
        self.time()
        before = _reset_peak_memory()
        self.answer, seconds = self.time()
        self.memory = None if before is None else status("VmHWM") - before
        self.seconds = [seconds] if seconds > PATIENCE else []

    def time(self):
        began = time.perf_counter()
        answer = self.contender.run(self.input)
        return answer, time.perf_counter() - began

    def median(self):
        return statistics.median(self.seconds)


def _duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _reset_peak_memory():
    """The resident size from which the peak now counts; None without Linux and glibc."""
    gc.collect()
    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return status("VmRSS")
