"""`contours`, `augment`, `synth` and `fid`."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from orgatk.choices import PIPE, STRATEGIES, FidNetwork, Strategy, Style
from orgatk.curation.shards import Shard
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.formats import hdf5
from orgatk.formats.datasets import read_dataset
from orgatk.models.loading import open_painter
from orgatk.outputs.copies import note_copies
from orgatk.pipeline import destination
from orgatk.resuming.digest import digest
from orgatk.resuming.journal import journal_for
from orgatk.synthesis.appearance import CLASSES, class_of, with_appearance
from orgatk.synthesis.augment import augment_dataset
from orgatk.synthesis.crowds import crowded_layouts
from orgatk.synthesis.sketch import contour_set, sketching_of

if TYPE_CHECKING:
    from orgatk.metrics.fid import Distance
    from orgatk.synthesis.painter import Painter

log = logging.getLogger(__name__)
SWEEP_IMAGES = 100


def contours(
    *labels: Path,
    output: Path,
    style: Style = "contours",
    force: bool = False,
    images: Path | None = None,
) -> None:
    datasets = [read_dataset(path, images) for path in labels]
    _require_file(output)
    destination.check_dataset(output, labels, datasets, force, hdf5.SUFFIXES)
    dataset = contour_set(datasets, style)
    thresholds = sketching_of(dataset).thresholds
    counts = Counter(class_of(i.appearance, thresholds) for i in dataset.objects if i.appearance)
    log.info("Classes: %s", "; ".join(f"{counts[n]} {name}" for n, name in enumerate(CLASSES)))
    destination.emit(dataset, output)


def augment(
    labels: Path,
    *,
    output: Path,
    strategy: Strategy = "S",
    crowds: int | None = None,
    force: bool = False,
    seed: int = 0,
    images: Path | None = None,
) -> None:
    dataset = read_dataset(labels, images)
    destination.check_dataset(output, [labels], [dataset], force)
    if crowds:
        destination.emit(crowded_layouts(dataset, crowds, seed), output, seed)
    else:
        destination.emit(augment_dataset(dataset, strategy, seed), output, seed)


def synth(
    labels: Path,
    *,
    output: Path,
    model: Path,
    limit: int | None = None,
    shard: Shard | None = None,
    force: bool = False,
    seed: int = 0,
    device: str = "auto",
    images: Path | None = None,
) -> None:
    dataset = read_dataset(labels, images).outlined_part().sample(limit, seed)
    _require_file(output)
    destination.check_dataset(output, [labels], [dataset], force)
    painter = open_painter(model, device)

    from orgatk.synthesis.painter import synthesize

    loose_files = output.suffix.lower() == ".json"
    folder = output.stem if loose_files and not shard else "synthetic"
    work = digest("synth", model, seed, dataset.without_pictures())
    with journal_for(output, work) as journal:
        drawn = synthesize(dataset, painter, seed, folder, journal).numbered()
        destination.emit(shard.of(drawn, work, drawn.next_id) if shard else drawn, output, seed)
    if loose_files:
        note_copies(output.parent, (image.name for image in drawn.images))


def fid(
    real: Path,
    others: Sequence[Path] = (),
    *,
    sweep: Path | None = None,
    model: Path | None = None,
    limit: int | None = None,
    network: FidNetwork = "inception-v3",
    weights: Path | None = None,
    seed: int = 0,
    device: str = "auto",
) -> tuple[Dataset, list["Distance"]]:
    """The real images that were used, and the distance of each set. A sweep's are best first."""
    reference, *sets = (read_dataset(path).sample(limit, seed) for path in (real, *others))

    from orgatk.metrics import fid as metric
    from orgatk.models.device import choose_device
    from orgatk.models.inception import Inception

    for dataset in reference, *sets:
        metric.require_comparable(dataset)
    if sweep and model:
        labels, painter = read_dataset(sweep), open_painter(model, device)
        sets = strategy_sets(labels, painter, limit or SWEEP_IMAGES, seed)
    inception = Inception(network, choose_device(device), weights)
    results = metric.compare(reference, sets, inception, seed)
    return reference, sorted(results, key=lambda result: result.fid) if sweep else results


def strategy_sets(labels: Dataset, painter: "Painter", images: int, seed: int = 0) -> list[Dataset]:
    """All eight use the same layouts, lighting and noise, so that only the strategy differs."""
    from orgatk.synthesis.painter import synthesize

    layouts = with_appearance(labels.outlined_part().sample(images, seed))
    if len(layouts.images) < 2:
        raise OrgatkError(f"{labels.name} has fewer than the two labelled images that FID needs.")
    return [
        replace(synthesize(augment_dataset(layouts, strategy, seed), painter, seed), name=strategy)
        for strategy in STRATEGIES
    ]


def _require_file(output: Path) -> None:
    if output == PIPE:
        raise OrgatkError("Images cannot go down a pipe. Give -o FILE.h5.")
