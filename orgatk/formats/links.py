"""Paths that one file records to another, and that survive moving either or both."""

import os
from pathlib import Path


def link(target: Path, folder: Path) -> dict[str, str]:
    """How a file in `folder` finds `target`."""
    target = target.resolve()
    try:
        relative = Path(os.path.relpath(target, folder.resolve()))
    except ValueError:  # On Windows, no relative path leads to another drive or share.
        relative = target
    return {"relative": relative.as_posix(), "absolute": str(target)}


def follow(recorded: dict[str, str], folder: Path) -> list[Path]:
    """Where to look, best first."""
    return [(folder.resolve() / recorded["relative"]).resolve(), Path(recorded["absolute"])]
