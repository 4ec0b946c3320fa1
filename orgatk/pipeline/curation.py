"""`split` and `merge`."""

import re
from pathlib import Path

from orgatk.curation.merging import merged
from orgatk.curation.split import split_dataset
from orgatk.data.dataset import Dataset
from orgatk.formats.datasets import read_dataset
from orgatk.pipeline import destination


def split(
    labels: Path,
    *,
    output: Path,
    labeled: float = 1,
    val: float = 0,
    test: float = 0,
    group_by: re.Pattern[str] | None = None,
    force: bool = False,
    seed: int = 0,
    images: Path | None = None,
) -> None:
    parts = split_dataset(read_dataset(labels, images), labeled, val, test, seed, group_by)
    for name, path in destination.parts_in(output, parts, [labels], force).items():
        destination.emit(parts[name], path, seed)


def merge(*parts: Path, output: Path, force: bool = False, images: Path | None = None) -> Dataset:
    datasets = [read_dataset(path, images) for path in parts]
    destination.check_dataset(output, parts, datasets, force)
    whole = merged(datasets)
    destination.emit(whole, output, whole.provenance.seed)
    return whole
