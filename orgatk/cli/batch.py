"""What the commands that work through many images do alike."""

from collections.abc import Callable
from pathlib import Path

from orgatk.cli import destination
from orgatk.data.dataset import Dataset
from orgatk.data.shards import Shard
from orgatk.formats.digest import digest
from orgatk.formats.journal import Journal, journal_for


def label_images(
    dataset: Dataset,
    label: Callable[[Dataset, Journal | None], Dataset],
    settings: tuple[object, ...],
    path: Path | None,
    shard: Shard | None,
    skip_bad: bool,
    seed: int | None = None,
) -> None:
    """Give `label` this process's images and what is done of them, and write its result."""
    work = digest(*settings, dataset.notes.get("diameter"))
    with journal_for(path, work) as journal:
        result = label(shard.of(dataset, work) if shard else dataset.numbered(), journal)
        destination.require_some_read(result)
        destination.emit(result, path, seed)
    destination.end_batch(result.unreadable, skip_bad)
