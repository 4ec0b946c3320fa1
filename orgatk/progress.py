"""Progress on standard error: a bar at a terminal, plain lines in a log.

It shows only while the `orgatk` logger is at INFO, so the Python API is quiet by default.
"""

import logging
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol, TypeVar

log = logging.getLogger(__name__)
T = TypeVar("T")

SECONDS_BETWEEN_LINES = 15


class Report(Protocol):
    def __call__(self, share: float, note: str = "") -> None:
        """Say that `share` of the work, from 0 to 1, is done."""


@contextmanager
def reporting(task: str) -> Iterator[Report]:
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        yield _line_reporter(task, time.monotonic)
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
        transient=True,
        refresh_per_second=2,
    ) as bar:
        row = bar.add_task(task, total=1, note="")
        yield lambda share, note="": bar.update(row, completed=share, note=note)


def track(items: Collection[T], task: str) -> Iterator[T]:
    with reporting(task) as report:
        for done, item in enumerate(items, 1):
            yield item
            report(done / len(items), f"{done}/{len(items)}")


def _line_reporter(task: str, clock: Callable[[], float]) -> Report:
    started = last_line = clock()

    def report(share: float, note: str = "") -> None:
        nonlocal last_line
        now = clock()
        if share > 0 and now - last_line >= SECONDS_BETWEEN_LINES:
            last_line = now
            left = timedelta(seconds=round((now - started) * max(1 - share, 0) / share))
            log.info("%s: %.0f%%, %s left, %s", task, 100 * min(share, 1), left, note)

    return report
