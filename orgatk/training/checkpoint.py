"""All that training needs to carry on, in a hidden file beside the model that it will become."""

import io
import logging
import pickle
from dataclasses import dataclass
from typing import Any

import torch

from orgatk.errors import OrgatkError
from orgatk.formats.atomic import write_whole
from orgatk.training.files import TrainingFiles

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    files: TrainingFiles
    work: str
    """A digest of the inputs and settings."""
    force: bool = False
    """Start again, where the checkpoint is from other work."""

    def load(self) -> dict[str, Any] | None:
        path = self.files.checkpoint
        if not path.exists():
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
        buffer = io.BytesIO()
        torch.save(state | {"work": self.work}, buffer)
        write_whole(self.files.checkpoint, buffer.getvalue())
