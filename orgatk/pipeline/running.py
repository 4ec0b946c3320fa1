"""`run`: carry out a plan's stages, skipping those whose inputs and settings have not changed."""

import logging
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orgatk.data.dataset import Dataset
from orgatk.errors import SOME_UNREADABLE, first_few
from orgatk.launch import command_line
from orgatk.outputs.atomic import locked
from orgatk.pipeline.evaluation import Evaluation
from orgatk.pipeline.plan import Plan, Stage
from orgatk.pipeline.preflight import checked_contents
from orgatk.resuming.digest import digest
from orgatk.resuming.ledger import Entry, Ledger

log = logging.getLogger(__name__)

LEAST_STUDENT_SHARE = 0.15
CLOSING_SHARE = 0.02
WITHOUT_EFFECT = {"device"}


@dataclass(frozen=True)
class Outcome:
    evaluations: Sequence[Evaluation]
    """The teacher's and the student's, where there are held-out labels."""
    is_whole: bool
    """False if some images could not be read."""


def run(plan: Plan, started: float | None = None) -> Outcome:
    """The plan's minutes count from `started`, by the monotonic clock."""
    started = started or time.monotonic()
    contents, evaluations, statuses = checked_contents(plan), [], []
    if plan.unlabeled and not plan.can_unmix:
        log.info("DiskMask has no unmixing heads, so the unmix stage is skipped")
    with locked(plan.folder / "run"):
        ledger = Ledger(plan.folder, plan.settings.force)
        for stage in plan.stages():
            minutes = plan.minutes_for(stage)
            if not stage.output:
                evaluations = _call(stage, minutes)
                continue
            work = _work(stage, minutes, contents)
            if plan.minutes and stage.command == "train-student":
                left = (1 - CLOSING_SHARE) * plan.minutes - (time.monotonic() - started) / 60
                minutes = max(left, LEAST_STUDENT_SHARE * plan.minutes)
            entry = ledger.open(stage.output, work, minutes)
            if entry.status is None:
                _finish(stage, entry, ledger)
            else:
                log.info("Skipping %s: %s is up to date", stage.command, stage.output)
                started -= entry.seconds
            contents[stage.output] = digest(work, stage.output)
            statuses.append(entry.status)
        ledger.close()
    return Outcome(evaluations, not any(statuses) and all(each.is_whole for each in evaluations))


def _finish(stage: Stage, entry: Entry, ledger: Ledger) -> None:
    began = time.monotonic()
    try:
        result = _call(stage, entry.minutes)
        if unreadable := result.unreadable if isinstance(result, Dataset) else []:
            log.warning("%d images could not be read: %s", len(unreadable), first_few(unreadable))
        entry.status = SOME_UNREADABLE if unreadable else 0
    finally:
        entry.seconds += time.monotonic() - began
        ledger.save()


def _call(stage: Stage, minutes: float | None) -> Any:
    line = shlex.join(["orgatk", *stage.argv(minutes)])
    log.info("\n$ %s", line)
    token = command_line.set(line)
    try:
        return stage.call(minutes)
    finally:
        command_line.reset(token)


def _work(stage: Stage, minutes: float | None, contents: Mapping[Path, str]) -> str:
    def by_content(value: object) -> object:
        if isinstance(value, list):
            return [by_content(each) for each in value]
        return contents[value] if isinstance(value, Path) else value

    options = {n: by_content(v) for n, v in stage.options.items() if n not in WITHOUT_EFFECT}
    return digest(stage.command, by_content(list(stage.inputs)), options, minutes)
