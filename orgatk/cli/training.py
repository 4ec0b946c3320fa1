"""What the training commands do alike."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from orgatk import launch
from orgatk.builtin import default_start
from orgatk.choices import Architecture, Augmentation, PresetName
from orgatk.cli.invocation import provenance
from orgatk.data.dataset import Dataset
from orgatk.errors import DivergedError, OrgatkError
from orgatk.formats.atomic import locked
from orgatk.formats.datasets import read_dataset, require
from orgatk.formats.digest import digest
from orgatk.models.header import read_header, work_of
from orgatk.presets import PRESETS, Preset
from orgatk.training.files import TrainingFiles
from orgatk.training.schedule import Limit

if TYPE_CHECKING:
    from orgatk.training.options import TrainingOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """The options as they were typed. `kind` is the kind of model to train."""

    kind: str
    output: Path
    limit: Limit
    seed: int
    device: str
    force: bool
    preset: PresetName | None
    val: Path | None
    init: Path | None
    weights: Path | None = None
    arch: Architecture | None = None
    augment: str | None = None
    points: str | None = None
    imagenet: bool = False


def read_labels(path: Path, images: Path | None = None) -> Dataset:
    """Refuses a data set with no labels of people's."""
    dataset = read_dataset(path, images)
    dataset.labeled_part()
    return dataset


def read_outlines(path: Path) -> Dataset:
    """Refuses a data set with no outlines at all."""
    dataset = read_dataset(path)
    dataset.outlined_part()
    return dataset


def train_and_save(
    request: Request, train: Callable[["TrainingOptions"], Any], *inputs: object
) -> None:
    """`inputs` is all else that the result depends on. Files are checked before torch loads."""
    recipe, files, limit = _recipe(request), TrainingFiles(request.output), request.limit
    val = read_labels(request.val) if request.val else None
    start = request.init, request.weights and require(request.weights)
    settings = recipe, limit.minutes, limit.steps, request.seed, request.points, launch.processes()
    builtin = None
    if request.kind == "segmenter" and not request.init:
        builtin = default_start(recipe, request.imagenet, request.weights)
    if builtin:
        read_header(builtin, "segmenter")
    work = digest(*settings, *start, builtin, val, *inputs)
    with nullcontext() if launch.rank() else locked(files.model):
        if files.model.exists() and not request.force:
            if work_of(files.model) != work:
                raise OrgatkError(
                    f"{files.model} exists. Give -o another name, or --force to replace it."
                )
            log.info("%s is finished, from these inputs. --force trains it again", files.model)
            return

        from orgatk.models.device import choose_device
        from orgatk.training.checkpoint import Checkpoint
        from orgatk.training.options import TrainingOptions

        device, checkpoint = choose_device(request.device), Checkpoint(files, work, request.force)
        options = TrainingOptions(
            recipe,
            limit,
            request.seed,
            device,
            val,
            *start,
            request.points,
            checkpoint,
            request.imagenet,
        )
        try:
            _save(train(options), files.model, {"work": work})
        except DivergedError as error:
            _save(error.last_good, files.last_good, {})
            raise OrgatkError(
                f"{error} The last good weights are in {files.last_good}. Try another --seed."
            ) from None
        if not launch.rank():
            with locked(files.checkpoint):  # That clears what a killed save has left, too.
                files.checkpoint.unlink(missing_ok=True)
    log.info("Wrote %s", files.model)


def _recipe(request: Request) -> Preset:
    init, arch, points = request.init, request.arch, request.points
    if init and request.imagenet:
        raise OrgatkError(f"Training cannot start from both {init} and ImageNet. Leave out one.")
    header = read_header(init, request.kind) if init else {"notes": {}}
    architecture = header.get("architecture") or arch or "maskrcnn"
    if arch not in (None, architecture):
        raise OrgatkError(f"{init} is a {architecture}, so it cannot start a {arch}.")
    if points and architecture != "diskmask":
        raise OrgatkError("Only DiskMask has reference points. Give --arch diskmask with --points.")
    if points and init and points != header["card"]["points"]:
        raise OrgatkError(f"{init} was not trained with --points {points}. Leave out one of them.")
    recipe = PRESETS[request.preset or header["notes"].get("preset") or "default", architecture]
    if not request.augment:
        return recipe
    chosen = tuple(name for name in get_args(Augmentation) if name in request.augment.split(","))
    return replace(recipe, training=replace(recipe.training, augmentations=chosen))


def _save(model: Any, path: Path, notes: dict[str, str]) -> None:
    from orgatk.models.model_file import save_segmenter
    from orgatk.synthesis.painter import Painter, save_painter

    if launch.rank():
        return
    if isinstance(model, Painter):
        model.notes |= provenance() | notes
        save_painter(model, path)
    else:
        model.card.notes |= provenance() | notes
        save_segmenter(model, path)
