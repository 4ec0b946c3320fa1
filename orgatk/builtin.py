"""The model that ships in the package. Its name stands wherever a model's path can."""

import hashlib
from pathlib import Path

from orgatk.errors import OrgatkError
from orgatk.presets import DEFAULT, Preset

BUILTIN = Path("builtin")
WEIGHTS = Path(__file__).parent / "weights" / "builtin.safetensors"
CHECKSUM = WEIGHTS.with_suffix(".sha256")


def located(path: Path) -> Path:
    """The file that a path stands for."""
    return WEIGHTS if path == BUILTIN else path


def default_start(preset: Preset, imagenet: bool, weights: Path | None) -> Path | None:
    """The model that training starts from when none is given. None stands for ImageNet."""
    fits = preset.segmenter == DEFAULT.segmenter
    return BUILTIN if fits and not (imagenet or weights) else None


def sha256_of(path: Path) -> str:
    with located(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_intact() -> None:
    """A damaged weight would still load, and give wrong outlines."""
    there = WEIGHTS.is_file() and CHECKSUM.is_file()
    if not there or sha256_of(WEIGHTS).encode() != CHECKSUM.read_bytes().strip():
        raise OrgatkError(
            f"The built-in model, {WEIGHTS}, is damaged or missing. Install orgatk again."
        )
