"""Showing a user's mistake as one line, and a library warning as another."""

import re
import warnings
from typing import Any

import click

from densepeak.cli.methods import CUTS, OPTIONS

_FLAGS = {name: option.flag for name, option in (OPTIONS | CUTS).items()}

# Only names that are not also ordinary words, unless they stand as in `cutoff=` or `cutoff must`.
_OPTION = re.compile(rf"(?<![\w'/-])({'|'.join(_FLAGS)})(?![\w']|\.\w)(=| must| has| or)?")


def in_flags(message: object) -> str:
    """A library message on one line, with the names of options turned into their flags."""

    def flag(found: re.Match[str]) -> str:
        name, after = found[1], found[2] or ""
        if "_" not in name and not after:
            return found[0]
        return _FLAGS[name] + after.replace("=", " ")

    line = " ".join(str(message).split())
    return _OPTION.sub(flag, re.sub(r"^sample_weight\b", "--weight", line))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {in_flags(message)}", err=True)


class Commands(click.Group):
    """A group whose commands fail with one line: status 2 for bad usage, 1 for anything else."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                warnings.simplefilter("default", UserWarning)
                return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(" ".join(error.format_message().split())) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from None
        except MemoryError as error:
            raise click.ClickException(f"not enough memory: {error}".rstrip(": ")) from None
        except (ValueError, ModuleNotFoundError) as error:
            raise click.ClickException(in_flags(error)) from None
