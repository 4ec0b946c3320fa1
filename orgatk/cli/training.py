"""What the training commands do alike."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from orgatk.choices import Architecture, Augmentation, PresetName
from orgatk.cli.invocation import provenance
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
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
    arch: Architecture | None = None,
    augment: str | None = None,
    points: str | None = None,
) -> "TrainingOptions":
    """Check the files, and only then import torch. `kind` is the kind of model being trained."""
    header = read_header(init, kind) if init else {"notes": {}}
    architecture = header.get("architecture") or arch or "maskrcnn"
    if arch not in (None, architecture):
        raise OrgatkError(f"{init} is a {architecture}, so it cannot start a {arch}.")
    if points and architecture != "diskmask":
        raise OrgatkError("Only DiskMask has reference points. Give --arch diskmask with --points.")
    if points and init and points != header["card"]["points"]:
        raise OrgatkError(f"{init} was not trained with --points {points}. Leave out one of them.")
    recipe = PRESETS[preset or header["notes"].get("preset") or "default", architecture]
    if augment:
        chosen = tuple(name for name in get_args(Augmentation) if name in augment.split(","))
        recipe = replace(recipe, training=replace(recipe.training, augmentations=chosen))
    validation = read_labels(val) if val else None
    if weights:
        require(weights)

    from orgatk.models.device import choose_device
    from orgatk.training.options import TrainingOptions

    chosen_device = choose_device(device)
    return TrainingOptions(recipe, limit, seed, chosen_device, validation, init, weights, points)


def emit_segmenter(model: "Segmenter", path: Path) -> None:
    from orgatk.models.model_file import save_segmenter

    model.card.notes |= provenance()
    save_segmenter(model, path)
    log.info("Wrote %s", path)
