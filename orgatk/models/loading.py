"""Open a model on a device. A wrong file is refused before torch is imported."""

from pathlib import Path
from typing import TYPE_CHECKING

from orgatk.models.header import read_header

if TYPE_CHECKING:
    from orgatk.models.segmenter import Segmenter
    from orgatk.synthesis.painter import Painter


def open_segmenter(path: Path, device: str) -> "Segmenter":
    read_header(path, "segmenter")
    from orgatk.models.device import choose_device
    from orgatk.models.model_file import load_segmenter

    return load_segmenter(path, choose_device(device))


def open_painter(path: Path, device: str) -> "Painter":
    read_header(path, "generator")
    from orgatk.models.device import choose_device
    from orgatk.synthesis.painter import load_painter

    return load_painter(path, choose_device(device))
