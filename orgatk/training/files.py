"""The files that training leaves beside a model."""

from dataclasses import dataclass
from pathlib import Path

from orgatk.formats.atomic import hidden_beside


@dataclass(frozen=True)
class TrainingFiles:
    model: Path

    @property
    def checkpoint(self) -> Path:
        return hidden_beside(self.model, "checkpoint")

    @property
    def log(self) -> Path:
        return self.model.with_suffix(".log.csv")

    @property
    def last_good(self) -> Path:
        """The weights from before a loss that was not a number."""
        return self.model.with_suffix(".last-good.safetensors")
