"""Flags described as data, and commands that list them under headings."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Numbers with commas between them."""

    def __init__(self, kind: type[int] | type[float]) -> None:
        self.kind = kind
        self.name = "N,N,..." if kind is int else "X,X,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return [self.kind(part) for part in value.split(",")]
        except ValueError:
            what = "whole numbers" if self.kind is int else "numbers"
            self.fail(f"{value!r} is not {what} with commas between them", param, ctx)


class Option(NamedTuple):
    """A flag. One that is not given is None, which leaves the default to the library."""

    flags: str
    type: Any
    help: str
    metavar: str | None = None
    multiple: bool = False

    @property
    def flag(self) -> str:
        return self.flags.split()[-1]


class _Flag(click.Option):
    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class Sectioned(click.Command):
    """A command whose help lists its flags under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def with_flags(
    options: Mapping[str, Option], section: str = "Options"
) -> Callable[[Command], Command]:
    """A decorator that gives a command these flags."""

    def decorate(command: Command) -> Command:
        for name, option in reversed(list(options.items())):
            command = click.option(
                *option.flags.split(),
                name,
                cls=_Flag,
                section=section,
                type=option.type,
                default=None,
                help=option.help,
                metavar=option.metavar,
                multiple=option.multiple,
            )(command)
        return command

    return decorate


def given(flags: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The flags among `names` that the user gave."""
    return {name: flags[name] for name in names if flags.get(name) not in (None, ())}
