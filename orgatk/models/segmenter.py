"""The interface that every architecture gives to training and inference.

All coordinates here are those of the shading, as `Preprocessing` makes it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from orgatk.builtin import BUILTIN
from orgatk.choices import can_unmix
from orgatk.data.provenance import ModelReference
from orgatk.models.capacity import Capacities
from orgatk.models.card import Card
from orgatk.models.soft_masks import SoftMasks

Features = Any
"""What a segmenter makes of a batch of images, which only it reads."""


@dataclass(frozen=True)
class Batch:
    shading: Tensor
    """(images, channels, height, width)."""
    weights: Tensor
    """(images,): how much each counts in the loss."""
    truths: SoftMasks
    classes: Tensor
    """(truths,): indices into the card's categories."""
    ignored: SoftMasks
    points: Tensor
    """(points, 2): the reference points that the labels give."""
    owners: Tensor
    """(points,): the truth that each stands for."""


@dataclass(frozen=True)
class Detections:
    masks: SoftMasks
    scores: Tensor
    classes: Tensor

    def __getitem__(self, wanted: Tensor) -> "Detections":
        index = wanted.nonzero()[:, 0]
        return Detections(self.masks[index], self.scores[index], self.classes[index])


@dataclass(frozen=True)
class Decomposition:
    merged: Tensor
    """(masks,): the chance that each mask is several objects run together."""
    children: Detections
    parents: Tensor
    """(children,): the mask that each came from."""


class Segmenter(nn.Module, ABC):
    architecture: ClassVar[str]
    config_type: ClassVar[type]
    size_multiple: ClassVar[int] = 32
    """Images are padded to a multiple of this."""
    min_fragment: ClassVar[int] = 0
    """Parts of a mask with fewer pixels are removed, in labels and predictions."""

    def __init__(self, config: Any, card: Card) -> None:
        super().__init__()
        self.config = config
        self.card = card
        self.file: ModelReference | None = None
        self.capacities = Capacities()

    def __repr__(self) -> str:
        names = ", ".join(category.name for category in self.card.categories)
        return f"<{type(self).__name__} for {names}, threshold {self.card.threshold:g}>"

    @property
    def unmixes(self) -> bool:
        """Whether it has the heads that `decompose` needs."""
        return can_unmix(self.architecture)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def is_builtin(self) -> bool:
        return self.file is not None and self.file.path == BUILTIN

    @abstractmethod
    def slow_parameters(self) -> Iterator[nn.Parameter]:
        """Those that ImageNet has nearly right, and that learn at a lower rate."""

    @abstractmethod
    def load_imagenet(self, weights: Path | None) -> None:
        """Fill the backbone from a file, or else from Hugging Face."""

    @abstractmethod
    def padded(self, batch: Batch) -> Any:
        """What `forward` takes, in one of a few shapes. Several threads make these, on the CPU."""

    @abstractmethod
    def forward(self, batch: Any) -> dict[str, Tensor]:
        """The losses, by name, to be summed. Like `encode`, it never waits for a GPU."""

    @abstractmethod
    def encode(self, shading: Tensor) -> Features: ...

    @abstractmethod
    def detect(
        self, features: Features, /, size: tuple[int, int], min_score: float, shortest: Tensor
    ) -> Detections:
        """The objects in images of this height and width. Some masks may repeat others.

        `shortest` is (images,): the length under which objects are of no use, and may be skipped.
        """

    def decompose(
        self, features: Features, size: tuple[int, int], masks: SoftMasks, min_score: float
    ) -> Decomposition:
        """Judge each mask, and give the objects in those that need splitting."""
        raise TypeError(f"{self.architecture} has no unmixing heads")
