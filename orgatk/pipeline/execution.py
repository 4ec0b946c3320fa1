"""Carry out a plan's stages, skipping those whose inputs and settings have not changed."""

import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from orgatk.errors import SOME_UNREADABLE
from orgatk.formats.atomic import locked
from orgatk.formats.digest import digest
from orgatk.pipeline.ledger import Ledger
from orgatk.pipeline.stages import Plan, Stage

log = logging.getLogger(__name__)

LEAST_STUDENT_SHARE = 0.15
CLOSING_SHARE = 0.02
WITHOUT_EFFECT = {"device"}


def execute(
    plan: Plan,
    invoke: Callable[[list[str]], int],
    contents: Mapping[Path, str],
    started: float,
    force: bool = False,
) -> int:
    """`invoke` runs a stage and gives its exit status, and `contents` has each input's digest.

    The clock is monotonic.
    """
    known, worst = dict(contents), 0
    with locked(plan.folder / "run"):
        ledger = Ledger(plan.folder, force)
        for stage in plan.stages():
            minutes = plan.minutes_for(stage)
            if not stage.output:
                status = invoke(stage.argv(minutes))
            else:
                work = _work(stage, minutes, known)
                if plan.minutes and stage.command == "train-student":
                    left = (1 - CLOSING_SHARE) * plan.minutes - (time.monotonic() - started) / 60
                    minutes = max(left, LEAST_STUDENT_SHARE * plan.minutes)
                entry = ledger.open(stage.output, work, minutes)
                if entry.status is None:
                    began, status = time.monotonic(), invoke(stage.argv(entry.minutes))
                    entry.seconds += time.monotonic() - began
                    entry.status = status if status in (0, SOME_UNREADABLE) else None
                    ledger.save()
                else:
                    log.info("Skipping %s: %s is up to date", stage.command, stage.output)
                    status, started = entry.status, started - entry.seconds
                if entry.status is not None:
                    known[stage.output] = digest(work, stage.output)
            if status not in (0, SOME_UNREADABLE):
                return status
            worst = max(worst, status)
        ledger.close()
    return worst


def _work(stage: Stage, minutes: float | None, contents: Mapping[Path, str]) -> str:
    def by_content(value: object) -> object:
        if isinstance(value, list):
            return [by_content(each) for each in value]
        return contents[value] if isinstance(value, Path) else value

    options = {n: by_content(v) for n, v in stage.options.items() if n not in WITHOUT_EFFECT}
    return digest(stage.command, by_content(list(stage.inputs)), options, minutes)
