"""The options of training as the user gives them, and the preset that they come to."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from orgatk.choices import Architecture, Augmentation, PresetName
from orgatk.errors import OrgatkError
from orgatk.models.header import read_header
from orgatk.presets import PRESETS, Preset


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each has the name and the meaning of its option."""

    steps: int | None = None
    preset: PresetName | None = None
    arch: Architecture | None = None
    points: str | None = None
    augment: str | None = None
    val: Path | None = None
    init: Path | None = None
    imagenet: bool = False
    weights: Path | None = None
    force: bool = False
    seed: int = 0
    device: str = "auto"

    def resolved_preset(self, kind: str = "segmenter") -> Preset:
        """What is not given follows the model to start from, which must be of this kind."""
        init, arch, points = self.init, self.arch, self.points
        if init and self.imagenet:
            raise OrgatkError(
                f"Training cannot start from both {init} and ImageNet. Leave out one."
            )
        header = read_header(init, kind) if init else {"notes": {}}
        architecture = header.get("architecture") or arch or "maskrcnn"
        if arch not in (None, architecture):
            raise OrgatkError(f"{init} is a {architecture}, so it cannot start a {arch}.")
        if points and architecture != "diskmask":
            raise OrgatkError(
                "Only DiskMask has reference points. Give --arch diskmask with --points."
            )
        if points and init and points != header["card"]["points"]:
            raise OrgatkError(
                f"{init} was not trained with --points {points}. Leave out one of them."
            )
        preset = PRESETS[self.preset or header["notes"].get("preset") or "default", architecture]
        if not self.augment:
            return preset
        chosen = tuple(name for name in get_args(Augmentation) if name in self.augment.split(","))
        return replace(preset, training=replace(preset.training, augmentations=chosen))
