"""What every kind of training is told."""

from dataclasses import dataclass, field
from pathlib import Path

import torch

from orgatk.builtin import default_start
from orgatk.data.dataset import Dataset
from orgatk.presets import DEFAULT, Preset
from orgatk.resuming.checkpoint import Checkpoint
from orgatk.training.schedule import Limit


@dataclass(frozen=True)
class TrainingOptions:
    preset: Preset = DEFAULT
    limit: Limit = field(default_factory=Limit)
    seed: int = 0
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    val: Dataset | None = None
    """Labelled images that are never trained on."""
    init: Path | None = None
    """A model to start from."""
    weights: Path | None = None
    """The backbone's ImageNet weights, where they cannot be downloaded."""
    points: str | None = None
    """The category whose objects give DiskMask its reference points."""
    checkpoint: Checkpoint | None = None
    """With one, training saves and resumes, and keeps a log."""
    imagenet: bool = False
    """Start from ImageNet, where the preset would start from the built-in model."""

    @property
    def start(self) -> Path | None:
        """The trained segmenter that training starts from, if it does."""
        return self.init or default_start(self.preset, self.imagenet, self.weights)
