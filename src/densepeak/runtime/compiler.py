"""The decorators that turn Python functions into machine code."""

import functools
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PIECE = {**_OPTIONS, "_nrt": False, "no_cpython_wrapper": True}
_IMPORT = re.compile(rb"^from (densepeak[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    Numba notices a change only in the kernel's own file, so the cache's name carries a digest
    of every module that the kernel's module imports. With no writable cache folder, the kernel
    is compiled in each process.
    """
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):
        function.__qualname__ += "_" + _digest(function.__module__)
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a piece of a kernel. Python cannot call it, nor can it allocate or return an array.

    Numba's atomic reference counting would cost more than the work of a small function, and
    has no public switch.
    """
    return cast(Function, njit(**_PIECE, forceinline=True)(function))


def routine(function: Function) -> Function:
    """Like `inline`, for a piece so long that a copy at each use would slow the compiler."""
    return cast(Function, njit(**_PIECE)(function))


@functools.cache
def _digest(module: str) -> str:
    if not module.startswith("densepeak."):
        return ""
    source = files("densepeak").joinpath("/".join(module.split(".")[1:]) + ".py").read_bytes()
    imported = "".join(_digest(name.decode()) for name in _IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:12]
