"""The command line as plain data, from which the reference files are written."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer

from orgatk.cli.app import app


@dataclass(frozen=True)
class Parameter:
    flags: tuple[str, ...]
    """Empty for a positional argument."""
    metavar: str
    """Empty for a switch."""
    help: str
    choices: tuple[str, ...]
    takes_path: bool
    repeatable: bool
    required: bool
    default: str | None

    @property
    def label(self) -> str:
        return f"{', '.join(self.flags)} {self.metavar}".strip()

    @property
    def description(self) -> str:
        if self.flags and self.required:
            return f"{self.help} Required."
        return self.help if self.default is None else f"{self.help} Default: {self.default}."


@dataclass(frozen=True)
class Command:
    name: str
    paragraphs: tuple[str, ...]
    parameters: tuple[Parameter, ...]

    @property
    def summary(self) -> str:
        return self.paragraphs[0].rstrip(".")

    @property
    def options(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.flags]

    @property
    def usage(self) -> str:
        arguments = [
            (each.metavar if each.required else f"[{each.metavar}]") + "..." * each.repeatable
            for each in self.parameters
            if not each.flags
        ]
        return " ".join(["orgatk", self.name, "[OPTIONS]", *arguments])


def command_tree() -> tuple[Command, list[Command]]:
    """`orgatk` itself, and its commands."""
    root: Any = typer.main.get_command(app)
    return _command("", root), [_command(*entry) for entry in root.commands.items()]


def _command(name: str, command: Any) -> Command:
    paragraphs = (" ".join(text.split()) for text in inspect.cleandoc(command.help).split("\n\n"))
    hints = get_type_hints(command.callback)
    parameters = (_parameter(each, list(_leaves(hints[each.name]))) for each in command.params)
    return Command(name, tuple(paragraphs), tuple(parameters))


def _leaves(hint: Any) -> Iterator[Any]:
    """The types and literal values inside an annotation."""
    if not get_args(hint):
        yield hint
    for part in get_args(hint):
        yield from _leaves(part)


def _parameter(parameter: Any, leaves: list[Any]) -> Parameter:
    choices = tuple(leaf for leaf in leaves if isinstance(leaf, str))
    switch = getattr(parameter, "is_flag", False)
    flags = parameter.opts if parameter.param_type_name == "option" else ()
    return Parameter(
        flags=tuple(sorted(flags, key=len)),
        metavar="" if switch else "|".join(choices) or parameter.metavar,
        help=parameter.help,
        choices=choices,
        takes_path=Path in leaves,
        repeatable=parameter.multiple or parameter.nargs == -1,
        required=parameter.required,
        default=None if switch or parameter.default is None else str(parameter.default),
    )
