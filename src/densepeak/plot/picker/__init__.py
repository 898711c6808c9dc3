"""The interactive picture that the report and the notebook widget share.

`scene` packs a fitted model for the browser, where the scripts in `assets` draw and recut it.
"""

from importlib.resources import files

_SCRIPTS = ("scene", "elements", "chart", "graph", "map", "table", "picker")


def asset(name: str) -> str:
    return files(__name__).joinpath("assets", name).read_text(encoding="utf-8")


def script(entry: str) -> str:
    """One JavaScript module: the picker, and then the script that starts it."""
    return "\n".join(asset(f"{name}.js") for name in (*_SCRIPTS, entry))
