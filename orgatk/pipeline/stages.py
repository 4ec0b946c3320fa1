"""The table of stages that `run` executes or prints. Each is one ordinary command."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from orgatk.builtin import BUILTIN
from orgatk.choices import Architecture, PresetName, Strategy, can_unmix
from orgatk.data.view import WHOLE, View
from orgatk.errors import SOME_UNREADABLE
from orgatk.presets import PRESETS

MOST_PSEUDO_LABELED = 5000
SYNTHETIC_PER_MINUTE = 10

TIME_SHARES = {
    "train-teacher": (0.15, 0.35, 3),
    "pseudo": (0.06, 0.06, 0),
    "train-gan": (0.04, 0.1, 1),
}
"""Each stage's usual share, its largest, and the minutes for which it goes above the usual."""
PSEUDO_SHARE_WITHOUT_LABELS = 0.2
UNCLOCKED_SHARE = 0.08
"""For the stages that have no clock. `run` gives the student what they really leave."""

GO_ON_PAST_BROKEN_IMAGES = {"pseudo", "unmix"}


@dataclass(frozen=True)
class Stage:
    command: str
    inputs: Sequence[Path | None]
    output: Path | None
    options: Mapping[str, object]
    """By name. True is a switch, a list repeats the option, and None or False leaves it out."""

    def argv(self, minutes: float | None) -> list[str]:
        words = [self.command, *(_word(path) for path in self.inputs if path)]
        options = {**self.options, "minutes": minutes and f"{minutes:.3g}"}
        for name, values in options.items():
            for value in values if isinstance(values, list) else [values]:
                if value is True:
                    words.append(f"--{name}")
                elif value is not None and value is not False:
                    words += f"--{name}", _word(value)
        return [*words, "-o", _word(self.output)] if self.output else words


@dataclass(frozen=True)
class Plan:
    labeled: Path | None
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
    imagenet: bool = False
    weights: Path | None = None
    strategy: Strategy = "S"
    unmix: bool = True
    arch: Architecture | None = None
    points: str | None = None
    augment: str | None = None
    view: View = WHOLE
    """Of the unlabelled images. Labelled ones record their own."""

    def stages(self) -> Iterator[Stage]:
        labeled, folder = self.labeled, self.folder
        device = {"device": self.device}
        seeded = {**device, "seed": self.seed}
        training = {**seeded, "preset": self.preset, "steps": self.steps}
        no_unmix = {"no-unmix": not self.unmix}

        teacher = folder / "teacher.safetensors" if labeled else self.init or BUILTIN
        start = {
            "init": self.init,
            "imagenet": self.imagenet,
            "weights": self.weights,
            "arch": self.arch,
            "points": self.points,
        }
        segmenting = {"val": self.val, "augment": self.augment, **training}
        if labeled:
            yield Stage("train-teacher", [labeled], teacher, {**start, **segmenting})

        guessed = None
        if self.unlabeled:
            guessed = folder / "pseudo.json"
            which = {
                "labeled": labeled,
                "exclude": [self.val, self.test],
                "limit": MOST_PSEUDO_LABELED,
            }
            which |= self.view.record()
            poses = PRESETS[self.preset or "default", self.arch or "maskrcnn"].training.poses
            labeling = {"model": teacher, "poses": poses, **which, **seeded}
            yield Stage("pseudo", [self.unlabeled], guessed, labeling)
            if self.unmix and can_unmix(self.arch):
                raw, guessed = guessed, folder / "unmixed.json"
                yield Stage("unmix", [raw], guessed, device)

        sources: dict[str, Path | None] = {"teacher": teacher, "pseudo": guessed}
        if labeled:  # With no true outline to learn from, a generator adds nothing.
            contours, gan = folder / "contours.h5", folder / "gan.safetensors"
            yield Stage("contours", [labeled, guessed], contours, {})
            yield Stage("train-gan", [contours], gan, training)

            moved, synthetic = folder / "augmented.json", folder / "synth.h5"
            how = {"strategy": self.strategy, "seed": self.seed}
            yield Stage("augment", [guessed or labeled], moved, how)
            most = self.minutes and max(round(SYNTHETIC_PER_MINUTE * self.minutes), 2)
            yield Stage("synth", [moved], synthetic, {"model": gan, "limit": most, **seeded})
            sources |= {"synthetic": synthetic, "gan": gan}

        student = folder / "student.safetensors"
        options = {**sources, "keep-better": True, **no_unmix, **segmenting}
        yield Stage("train-student", [labeled], student, options)

        if truth := self.test or self.val:
            shown = {"model": [teacher, student], "picture": folder / "outlines.png"}
            yield Stage("eval", [truth], None, {**shown, **no_unmix, **device})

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
        return clocks.get(stage.command)


def _word(value: object) -> str:
    """A path that starts with a dash must not be read as an option."""
    text = str(value)
    return f"./{text}" if isinstance(value, Path) and text.startswith("-") else text
