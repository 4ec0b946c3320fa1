"""Named choices that the command line offers, apart from the heavy code that acts on them."""

from pathlib import Path
from typing import Literal, get_args

PresetName = Literal["default", "fast", "paper"]
Architecture = Literal["maskrcnn", "diskmask"]
Augmentation = Literal["crop", "flip", "rotation", "scale", "elastic", "curves"]
Style = Literal["contours", "masks"]
Strategy = Literal["none", "S", "R", "T", "SR", "ST", "RT", "SRT"]
FidNetwork = Literal["inception-v3", "pytorch-fid"]
Morphology = Literal["cystic", "dense", "budded", "loose", "spheroid"]
Optics = Literal["brightfield", "oblique", "phase", "fluorescence"]
DraftFormat = Literal["isat", "labelme", "imagej", "geojson"]
ExportFormat = Literal[DraftFormat, "yolo", "labels"]
SourceFormat = Literal["coco", ExportFormat, "label-studio", "masks", "images"]

PIPE = Path("-")
"""Standard input, or standard output."""
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
TAIL_SCORE = 0.05
"""Predictions down to this score add to mAP."""
MOST_TRANSFORMS = 8
"""Four right angles, each also mirrored."""


def can_unmix(architecture: str | None) -> bool:
    return architecture != "diskmask"
