"""Refusing a job that cannot fit in memory before it starts."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def memory_limit() -> float:
    """The bytes this process may use at most; infinite where the system does not say."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def require_memory(size: float, job: str) -> None:
    """Raise MemoryError if `job`, which needs at least `size` bytes, cannot fit."""
    limit = memory_limit()
    if size > limit:
        raise MemoryError(
            f"{job} needs at least {size / 1e9:,.1f} GB, and there is {limit / 1e9:,.1f} GB"
        )
