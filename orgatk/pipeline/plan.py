"""The table of stages that `run` calls, or prints as a script of ordinary commands."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orgatk.builtin import BUILTIN
from orgatk.choices import Strategy, can_unmix
from orgatk.data.view import WHOLE, View
from orgatk.errors import SOME_UNREADABLE
from orgatk.pipeline import evaluation, outlining, synthesis, training
from orgatk.training.settings import Settings

MOST_PSEUDO_LABELED = 5000
SYNTHETIC_PER_MINUTE, MOST_CROWDS = 4, 100

TIME_SHARES = {
    "train-teacher": (0.15, 0.35, 3),
    "pseudo": (0.06, 0.06, 0),
    "train-gan": (0.015, 0.04, 0.5),
}
"""Each stage's usual share, its largest, and the minutes for which it goes above the usual."""
PSEUDO_SHARE_WITHOUT_LABELS = 0.2
UNCLOCKED_SHARE = 0.08
"""For the stages that have no clock. `run` gives the student what they really leave."""

GO_ON_PAST_BROKEN_IMAGES = {"pseudo", "unmix"}


FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "train-teacher": training.train_teacher,
    "pseudo": outlining.pseudo,
    "unmix": outlining.unmix,
    "contours": synthesis.contours,
    "train-gan": training.train_gan,
    "augment": synthesis.augment,
    "synth": synthesis.synth,
    "train-student": training.train_student,
    "eval": evaluation.evaluate_files,
}


@dataclass(frozen=True)
class Stage:
    command: str
    inputs: Sequence[Path]
    output: Path | None
    arguments: Mapping[str, object]
    """The function's. Each has the name of its option, or is a group of such."""

    def call(self, minutes: float | None) -> Any:
        given = {"output": self.output, "minutes": minutes}
        arguments = {name: value for name, value in given.items() if value is not None}
        return FUNCTIONS[self.command](*self.inputs, **self.arguments, **arguments)

    @property
    def options(self) -> dict[str, object]:
        options: dict[str, object] = {}
        for name, value in self.arguments.items():
            if isinstance(value, View):
                options |= {"channel": value.channel, "plane": value.plane}
            else:
                options |= vars(value) if isinstance(value, Settings) else {name: value}
        return options

    def argv(self, minutes: float | None) -> list[str]:
        """True is a switch, a list repeats its option, and None or False leaves it out."""
        words = [self.command, *map(_word, self.inputs)]
        for name, values in (self.options | {"minutes": minutes and f"{minutes:.3g}"}).items():
            option = "--" + name.replace("_", "-")
            for value in values if isinstance(values, list) else [values]:
                if value is True:
                    words.append(option)
                elif value is not None and value is not False:
                    words += option, _word(value)
        return [*words, "-o", _word(self.output)] if self.output else words


@dataclass(frozen=True)
class Plan:
    labeled: Path | None
    folder: Path
    unlabeled: Path | None = None
    test: Path | None = None
    minutes: float | None = None
    settings: Settings = field(default_factory=Settings)
    strategy: Strategy | None = None
    """With none, the preset's layouts are drawn."""
    unmix: bool = True
    view: View = WHOLE
    """Of the unlabelled images, as is `pattern`. Labelled ones record their own."""
    pattern: re.Pattern[str] | None = None

    @property
    def student(self) -> Path:
        return self.folder / "student.safetensors"

    @property
    def can_unmix(self) -> bool:
        return can_unmix(self.settings.resolved_preset().segmenter.architecture)

    def contradiction(self) -> str | None:
        """Why these options cannot go together, if they cannot."""
        given = self.settings
        if self.labeled:
            return None
        if not self.unlabeled:
            return "give LABELS, --unlabeled or both."
        from_builtin = given.preset in (None, "default") and can_unmix(given.arch)
        if given.imagenet or given.weights or given.points or not (given.init or from_builtin):
            return (
                "with no LABELS, only a trained model can be adapted: the built-in one, or that of "
                "--init. Leave out --imagenet, --weights, --points, --preset and --arch."
            )
        return None

    def stages(self) -> Iterator[Stage]:
        labeled, folder, given = self.labeled, self.folder, self.settings
        device, labels = {"device": given.device}, [labeled] if labeled else []
        seeded = {**device, "seed": given.seed}
        common = Settings(
            steps=given.steps, preset=given.preset, seed=given.seed, device=given.device
        )

        teacher = folder / "teacher.safetensors" if labeled else given.init or BUILTIN
        if labeled:
            yield Stage("train-teacher", labels, teacher, {"settings": replace(given, force=False)})

        guessed = None
        if self.unlabeled:
            guessed = folder / "pseudo.json"
            which = {
                "labeled": labeled,
                "exclude": [path for path in (given.val, self.test) if path],
                "limit": MOST_PSEUDO_LABELED,
                "view": self.view,
                "pattern": self.pattern,
            }
            labeling = {"model": teacher, "poses": given.resolved_preset().training.tta}
            yield Stage("pseudo", [self.unlabeled], guessed, {**labeling, **which, **seeded})
            if self.unmix and self.can_unmix:
                raw, guessed = guessed, folder / "unmixed.json"
                yield Stage("unmix", [raw], guessed, device)

        sources: dict[str, Path | None] = {"teacher": teacher, "pseudo": guessed}
        if labeled:  # With no true outline to learn from, a generator adds nothing.
            contours, gan = folder / "contours.h5", folder / "gan.safetensors"
            yield Stage("contours", [labeled, guessed] if guessed else labels, contours, {})
            yield Stage("train-gan", [contours], gan, {"settings": common})

            moved, synthetic = folder / "augmented.json", folder / "synth.h5"
            most = self.minutes and max(round(SYNTHETIC_PER_MINUTE * self.minutes), 2)
            crowded = given.resolved_preset().training.crowds and not self.strategy
            how = {"crowds": most or MOST_CROWDS} if crowded else {"strategy": self.strategy or "S"}
            yield Stage("augment", [guessed or labeled], moved, {**how, "seed": given.seed})
            yield Stage("synth", [moved], synthetic, {"model": gan, "limit": most, **seeded})
            # Crowds are exact whatever the pseudo-labels are, so they need not be drawn again.
            sources |= {"synthetic": synthetic, "gan": None if crowded else gan}

        settings = replace(common, val=given.val, augment=given.augment)
        choices = {"keep_better": True, "no_unmix": not self.unmix, "settings": settings}
        yield Stage("train-student", labels, self.student, {**sources, **choices})

        if truth := self.test or given.val:
            shown = {"model": [teacher, self.student], "picture": folder / "outlines.png"}
            yield Stage("eval", [truth], None, {**shown, "no_unmix": not self.unmix, **device})

    def script(self) -> str:
        lines = ["#!/bin/sh", "set -e", ""]
        for stage in self.stages():
            line = shlex.join(["orgatk", *stage.argv(self.minutes_for(stage))])
            if stage.command in GO_ON_PAST_BROKEN_IMAGES:
                line += f" || [ $? -eq {SOME_UNREADABLE} ]"
            lines.append(line)
        return "\n".join(lines) + "\n"

    def minutes_for(self, stage: Stage) -> float | None:
        if not self.minutes:
            return None
        clocks = {
            command: max(usual * self.minutes, min(largest * self.minutes, needed))
            for command, (usual, largest, needed) in TIME_SHARES.items()
        }
        if not self.labeled:
            clocks = {"pseudo": PSEUDO_SHARE_WITHOUT_LABELS * self.minutes}
        clocks["train-student"] = (1 - UNCLOCKED_SHARE) * self.minutes - sum(clocks.values())
        # As the script has it, so that either can carry on the other's work.
        return float(f"{clocks[stage.command]:.3g}") if stage.command in clocks else None


def _word(value: object) -> str:
    """A path that starts with a dash must not be read as an option."""
    text = value.pattern if isinstance(value, re.Pattern) else str(value)
    return f"./{text}" if isinstance(value, Path) and text.startswith("-") else text
