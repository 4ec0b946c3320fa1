"""The command being run, which outputs record. Under `run` it is each stage's own."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

command_line: ContextVar[str] = ContextVar("command_line", default="")


def provenance(seed: int | None = None) -> dict[str, str | int]:
    return {"command": command_line.get(), **({} if seed is None else {"seed": seed})}


@contextmanager
def without_collection() -> Iterator[None]:
    """For reading labels: a million objects with no cycles, which the collector would rewalk."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
