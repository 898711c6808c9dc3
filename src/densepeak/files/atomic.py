"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def real_path(path: str | Path) -> Path:
    """Where a path leads. `Path.resolve` raises RuntimeError on a loop of links."""
    return Path(os.path.realpath(path))


def check_writable(path: Path) -> None:
    """Raise now what writing to `path` would raise after the work is done."""
    folder = real_path(path).parent
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if _is_device(path):
        return
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"cannot write {path}: permission denied")


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block ends without an exception."""
    check_writable(path)
    if _is_device(path):  # a pipe or /dev/null must be written to, never replaced
        with path.open("wb") as file:
            yield file
        return
    target = real_path(path)
    draft = target.with_name(f".densepeak-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
