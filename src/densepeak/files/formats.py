"""What a file's extension says, and loading the module that handles it."""

from importlib import import_module
from pathlib import Path
from typing import Any

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def split_suffix(path: Path) -> tuple[str, str]:
    """The extensions of the format and of the compression: (".csv", ".gz") or (".csv", "")."""
    suffix = path.suffix.lower()
    if suffix in COMPRESSORS:
        return Path(path.stem).suffix.lower(), suffix
    return suffix, ""


def handler(name: str) -> Any:
    """The function "module.function" of this package, whose library may not be installed."""
    module, function = name.split(".")
    try:
        return getattr(import_module(f"densepeak.files.{module}"), function)
    except ModuleNotFoundError as error:
        if error.name != "openpyxl":
            raise
        raise ModuleNotFoundError(
            f"{module} files need {error.name}: pip install 'densepeak[files]'", name=error.name
        ) from None
