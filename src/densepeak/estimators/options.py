"""Checks of single options. Each raises a ValueError that names the option."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from densepeak.runtime.workers import Workers, usable_cores


def _refuse(name: str, expected: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {expected}; got {value!r}")


def check_count(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise _refuse(name, f"an integer of at least {least}", value)
    return int(value)


def check_number(name: str, value: Any, interval: str = "(0, inf)") -> float:
    """A number in an interval written as in mathematics, such as "[0, 1)" or "(0, inf]"."""
    low, high = map(float, interval[1:-1].split(","))
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    on_end = (interval[0] == "[" and number == low) or (interval[-1] == "]" and number == high)
    if not (low < number < high or on_end):
        raise _refuse(name, f"a number in {interval}", value)
    return number


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise _refuse(name, " or ".join(map(repr, choices)), value)


def check_flag(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise _refuse(name, "True or False", value)
    return bool(value)


def check_workers(n_jobs: Any, verbose: Any = False) -> Workers:
    """The threads for `n_jobs`, read as in scikit-learn: -1 is every core, -2 all but one."""
    jobs = 1 if n_jobs is None else n_jobs
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or jobs == 0:
        raise _refuse("n_jobs", "a positive integer, or -1 for every core", n_jobs)
    if not isinstance(verbose, Integral | np.bool_) or int(verbose) < 0:
        raise _refuse("verbose", "True or False", verbose)
    threads = int(jobs) if int(jobs) > 0 else max(usable_cores() + 1 + int(jobs), 1)
    return Workers(threads, bool(verbose))
