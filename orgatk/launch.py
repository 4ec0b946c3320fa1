"""This process's place among those that torchrun started. Alone, it is rank 0 of 1."""

import os


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


def rank() -> int:
    """Rank 0 does all the writing."""
    return int(os.environ.get("RANK", 0)) if processes() > 1 else 0


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0)) if processes() > 1 else 0
