"""How this process was started: by which command, and as which of torchrun's, if any."""

import os
from contextvars import ContextVar

command_line: ContextVar[str | None] = ContextVar("command_line", default=None)
"""What outputs record as their origin. Under `run` it is each stage's own."""


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


def rank() -> int:
    """Rank 0 does all the writing."""
    return int(os.environ.get("RANK", 0)) if processes() > 1 else 0


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0)) if processes() > 1 else 0
