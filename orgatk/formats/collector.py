"""Keeps Python's cycle collector from walking a file's million objects while they are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from orgatk.launch import command_line


@contextmanager
def paused() -> Iterator[None]:
    """For work that makes no cycles. It acts only in a command, which has a process to itself."""
    if not (command_line.get() and gc.isenabled()):
        yield
        return
    gc.collect(1)  # Or recent garbage would be filed as old below, and linger.
    gc.disable()
    try:
        yield
    finally:
        # This files all objects as old. The next collection would otherwise walk the new ones.
        gc.freeze()
        gc.unfreeze()
        gc.enable()
