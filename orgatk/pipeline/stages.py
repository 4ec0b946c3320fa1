"""The table of stages that `run` executes or prints. Each is one ordinary command."""

import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from orgatk.choices import PresetName, Strategy
from orgatk.errors import SOME_UNREADABLE

MOST_PSEUDO_LABELED = 5000
MOST_SYNTHETIC_PER_MINUTE = 10
# Shares of the time budget. The student gets what is left.
TEACHER, PSEUDO, GENERATOR = 0.30, 0.04, 0.10
UNTIMED_STAGES = 0.08
SCORING = 0.02
LEAST_STUDENT = 0.15

Argument = str | int | float | Path


@dataclass(frozen=True)
class Stage:
    command: str
    arguments: tuple[Argument, ...]
    output: Path | None
    share: float | None = None
    """Of the time budget, for a command that takes --minutes."""
    takes_the_rest: bool = False
    goes_on_without_broken_images: bool = False

    def argv(self, minutes: float | None) -> list[str]:
        limit = ["--minutes", f"{minutes:.3g}"] if minutes else []
        output = ["-o", _word(self.output)] if self.output else []
        return [self.command, *map(_word, self.arguments), *limit, *output]


@dataclass(frozen=True)
class Plan:
    labeled: Path
    folder: Path
    unlabeled: Path | None = None
    val: Path | None = None
    test: Path | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    device: str = "auto"
    preset: PresetName | None = None
    init: Path | None = None
    weights: Path | None = None
    strategy: Strategy = "S"
    unmix: bool = True

    def stages(self) -> Iterator[Stage]:
        teacher, gan, student = (
            self.folder / f"{n}.safetensors" for n in ("teacher", "gan", "student")
        )
        pseudo, unmixed, augmented = (
            self.folder / f"{n}.json" for n in ("pseudo", "unmixed", "augmented")
        )
        contours, synthetic = self.folder / "contours.h5", self.folder / "synth.h5"
        device, seed = _option("--device", self.device), _option("--seed", self.seed)
        training = (
            *device,
            *seed,
            *_option("--preset", self.preset),
            *_option("--steps", self.steps),
        )
        val, no_unmix = _option("--val", self.val), () if self.unmix else ("--no-unmix",)

        start = *_option("--init", self.init), *_option("--weights", self.weights)
        yield Stage("train-teacher", (self.labeled, *training, *val, *start), teacher, TEACHER)

        labels = None
        if self.unlabeled:
            held_out = (
                w
                for path in (self.labeled, self.val, self.test)
                for w in _option("--exclude", path)
            )
            arguments = (
                self.unlabeled,
                "--model",
                teacher,
                *held_out,
                "--limit",
                MOST_PSEUDO_LABELED,
            )
            yield Stage(
                "pseudo",
                (*arguments, *device, *seed),
                pseudo,
                PSEUDO,
                goes_on_without_broken_images=True,
            )
            if self.unmix:
                yield Stage("unmix", (pseudo, *device), unmixed, goes_on_without_broken_images=True)
            labels = unmixed if self.unmix else pseudo

        yield Stage("contours", (self.labeled, *([labels] if labels else [])), contours)
        yield Stage("train-gan", (contours, *training), gan, GENERATOR)
        yield Stage(
            "augment", (labels or self.labeled, "--strategy", self.strategy, *seed), augmented
        )
        most = _option(
            "--limit", self.minutes and round(MOST_SYNTHETIC_PER_MINUTE * self.minutes) + 1
        )
        yield Stage("synth", (augmented, "--model", gan, *most, *device, *seed), synthetic)

        sources = *_option("--pseudo", labels), "--synthetic", synthetic, "--gan", gan
        rest = 1 - TEACHER - GENERATOR - UNTIMED_STAGES - (PSEUDO if labels else 0)
        student_arguments = self.labeled, "--teacher", teacher, *sources, *training, *val, *no_unmix
        yield Stage("train-student", student_arguments, student, rest, takes_the_rest=True)

        if truth := self.test or self.val:
            models = "--model", teacher, "--model", student
            picture = "--picture", self.folder / "outlines.png"
            yield Stage("eval", (truth, *models, *picture, *device, *no_unmix), None)

    def script(self) -> str:
        lines = ["#!/bin/sh", "set -e", ""]
        for stage in self.stages():
            line = shlex.join(["orgatk", *stage.argv(self._minutes_for(stage))])
            tolerant = stage.goes_on_without_broken_images
            lines.append(f"{line} || [ $? -eq {SOME_UNREADABLE} ]" if tolerant else line)
        return "\n".join(lines) + "\n"

    def execute(self, invoke: Callable[[list[str]], int], started: float) -> int:
        """Run each stage through `invoke`, which gives its exit status. The clock is monotonic."""
        worst = 0
        for stage in self.stages():
            minutes = self._minutes_for(stage)
            if self.minutes and stage.takes_the_rest:
                left = (1 - SCORING) * self.minutes - (time.monotonic() - started) / 60
                minutes = max(left, LEAST_STUDENT * self.minutes)
            status = invoke(stage.argv(minutes))
            if status not in (0, SOME_UNREADABLE):
                return status
            worst = max(worst, status)
        return worst

    def _minutes_for(self, stage: Stage) -> float | None:
        return self.minutes * stage.share if self.minutes and stage.share else None


def _option(name: str, value: Argument | None) -> tuple[Argument, ...]:
    return () if value is None else (name, value)


def _word(argument: Argument) -> str:
    """A path that starts with a dash must not be read as an option."""
    text = str(argument)
    return f"./{text}" if isinstance(argument, Path) and text.startswith("-") else text
