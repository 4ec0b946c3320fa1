"""The picture in docs/experiments.md: the plot that the page's own commands make."""

import contextlib
import shlex
import tempfile
from pathlib import Path

import typer

from orgatk.cli.app import invoke
from tests.pages import commands_of


def main(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for line in commands_of("experiments.md"):
            if status := invoke(shlex.split(line)):
                raise typer.Exit(status)
        plot = Path("response/curve_drug.svg").read_bytes()
    path.write_bytes(plot)


if __name__ == "__main__":
    typer.run(main)
