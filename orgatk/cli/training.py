"""What the training commands do alike."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from orgatk.choices import PresetName
from orgatk.cli.invocation import provenance
from orgatk.data.dataset import Dataset
from orgatk.formats.datasets import read_dataset, require
from orgatk.models.header import read_header
from orgatk.presets import PRESETS
from orgatk.training.schedule import Limit

if TYPE_CHECKING:
    from orgatk.models.segmenter import Segmenter
    from orgatk.training.options import TrainingOptions

log = logging.getLogger(__name__)


def read_labels(path: Path, images: Path | None = None) -> Dataset:
    """Refuses a data set with nothing to learn from."""
    dataset = read_dataset(path, images)
    dataset.labeled_part()
    return dataset


def training_options(
    kind: str,
    limit: Limit,
    seed: int,
    device: str,
    preset: PresetName | None,
    val: Path | None,
    init: Path | None,
    weights: Path | None = None,
) -> "TrainingOptions":
    """Check the files, and only then import torch. `kind` is the kind of model being trained."""
    inherited = read_header(init, kind)["notes"].get("preset") if init else None
    validation = read_labels(val) if val else None
    if weights:
        require(weights)

    from orgatk.models.device import choose_device
    from orgatk.training.options import TrainingOptions

    recipe = PRESETS[preset or inherited or "default"]
    return TrainingOptions(recipe, limit, seed, choose_device(device), validation, init, weights)


def emit_segmenter(model: "Segmenter", path: Path) -> None:
    from orgatk.models.model_file import save_segmenter

    model.card.notes |= provenance()
    save_segmenter(model, path)
    log.info("Wrote %s", path)
