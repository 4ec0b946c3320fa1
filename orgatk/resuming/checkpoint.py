"""All that training needs to carry on, in a hidden file beside the model that it will become."""

import io
import logging
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orgatk.errors import OrgatkError
from orgatk.outputs.atomic import hidden_beside, locked, write_whole

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    model: Path
    work: str
    """A digest of the inputs and settings."""
    force: bool = False
    """Start again, where the checkpoint is from other work."""

    @property
    def path(self) -> Path:
        return hidden_beside(self.model, "checkpoint")

    @property
    def log(self) -> Path:
        return self.model.with_suffix(".log.csv")

    @property
    def last_good(self) -> Path:
        """The weights from before a loss that was not a number."""
        return self.model.with_suffix(".last-good.safetensors")

    def load(self) -> dict[str, Any] | None:
        import torch  # `run` asks for these paths before it needs a network.

        if not (path := self.path).exists():
            return None
        try:
            state = torch.load(path, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            problem = "is damaged"
        else:
            if state["work"] == self.work:
                return state
            problem = "is of unfinished training with other inputs or settings"
        if not self.force:
            raise OrgatkError(f"{path} {problem}. Give --force to start again, or -o another name.")
        log.info("%s %s, so this starts again", path, problem)
        return None

    def save(self, state: dict[str, Any]) -> None:
        import torch

        buffer = io.BytesIO()
        torch.save(state | {"work": self.work}, buffer)
        write_whole(self.path, buffer.getvalue())

    def remove(self) -> None:
        with locked(self.path):  # That clears what a killed save has left, too.
            self.path.unlink(missing_ok=True)
