"""`predict`, `pseudo` and `unmix`. Each writes a data set, and returns it."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from orgatk.builtin import BUILTIN
from orgatk.choices import PIPE, can_unmix
from orgatk.curation.shards import Shard
from orgatk.data.dataset import Dataset
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError
from orgatk.formats.datasets import read_dataset, read_images
from orgatk.inference.zoom import zoomed
from orgatk.models.header import model_to_unmix, read_architecture, read_card
from orgatk.models.loading import open_segmenter
from orgatk.pipeline import destination
from orgatk.resuming.digest import digest
from orgatk.resuming.journal import journal_for

log = logging.getLogger(__name__)


def predict(
    *sources: Path,
    output: Path,
    model: Path = BUILTIN,
    min_score: float | None = None,
    poses: int = 1,
    diameter: float | None = None,
    min_diameter: float = 0,
    view: View = WHOLE,
    pattern: re.Pattern[str] | None = None,
    no_unmix: bool = False,
    shard: Shard | None = None,
    force: bool = False,
    device: str = "auto",
    images: Path | None = None,
) -> Dataset:
    dataset = read_images(sources, images, view, pattern)
    dataset.require_some_readable()
    destination.check_dataset(output, sources, [dataset], force)
    dataset = zoomed(dataset, read_card(model).preprocessing, diameter)

    from orgatk.inference.predict import predict_dataset

    label = partial(
        predict_dataset,
        model=open_segmenter(model, device),
        min_score=min_score,
        unmix=not no_unmix,
        tta=poses,
        min_diameter=min_diameter,
    )
    settings = "predict", model, min_score, no_unmix, poses, min_diameter
    return _resumably(label, dataset, settings, output, shard)


def pseudo(
    *sources: Path,
    output: Path,
    model: Path = BUILTIN,
    box_threshold: float | None = None,
    pixel_threshold: float = 0.5,
    exclude: Sequence[Path] = (),
    labeled: Path | None = None,
    limit: int | None = None,
    minutes: float | None = None,
    poses: int = 1,
    diameter: float | None = None,
    view: View = WHOLE,
    pattern: re.Pattern[str] | None = None,
    shard: Shard | None = None,
    force: bool = False,
    seed: int = 0,
    device: str = "auto",
    images: Path | None = None,
) -> Dataset:
    dataset = read_images(sources, images, view, pattern).sample(limit, seed)
    held_out = [read_dataset(path) for path in exclude]
    known = [read_dataset(labeled)] if labeled else []
    dataset.require_some_readable()
    inputs = dataset, *held_out, *known, labeled, *exclude
    destination.check_dataset(output, sources, inputs, force)
    dataset = zoomed(dataset, read_card(model).preprocessing, diameter)

    from orgatk.inference.pseudo import pseudo_label

    label = partial(
        pseudo_label,
        model=open_segmenter(model, device),
        box_threshold=box_threshold,
        pixel_threshold=pixel_threshold,
        exclude=held_out,
        labeled=known,
        tta=poses,
        minutes=minutes,
        seed=seed,
    )
    settings = "pseudo", model, box_threshold, pixel_threshold, poses, *held_out, *known
    return _resumably(label, dataset, settings, output, shard, seed)


def unmix(
    labels: Path,
    *,
    output: Path,
    model: Path | None = None,
    shard: Shard | None = None,
    force: bool = False,
    device: str = "auto",
    images: Path | None = None,
) -> Dataset:
    dataset = read_dataset(labels, images)
    if not dataset.is_shard:
        dataset.outlined_part()
        dataset.require_some_readable()
    elif shard:
        raise OrgatkError(f"{dataset.name} is a shard already. Leave out --shard.")
    destination.check_dataset(output, [labels], [dataset], force)
    model = model or model_to_unmix(dataset)
    if not can_unmix(read_architecture(model)):
        raise OrgatkError(
            f"{model} is a DiskMask, which has no unmixing heads. Give a Mask R-CNN, or builtin."
        )
    segmenter = open_segmenter(model, device)
    dataset = dataset.numbered()
    if shard:
        dataset = shard.of(dataset, digest("unmix", dataset.without_pictures()), dataset.next_id)

    from orgatk.inference.unmix import unmix_dataset

    unmixed, tally = unmix_dataset(dataset, segmenter)
    log.info("Judged %d masks, split %d, and added %d", tally.judged, tally.split, tally.added)
    destination.emit(unmixed, output)
    return unmixed


def _resumably(
    label: Callable[..., Dataset],
    dataset: Dataset,
    settings: tuple[object, ...],
    output: Path,
    shard: Shard | None,
    seed: int | None = None,
) -> Dataset:
    """Give `label` this process's images and a journal of what is done, and write its result."""
    work = digest(*settings, dataset.provenance.diameter)
    with journal_for(None if output == PIPE else output, work) as journal:
        result = label(shard.of(dataset, work) if shard else dataset.numbered(), journal=journal)
        destination.emit(result, output, seed)
    return result
