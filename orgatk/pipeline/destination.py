"""Where a result goes. It is checked before the work, and written after it."""

import logging
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path

from orgatk.choices import PIPE
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.formats import datasets, hdf5
from orgatk.launch import command_line
from orgatk.pipeline.guard import require_replaceable
from orgatk.synthesis.sketch import sketch

log = logging.getLogger(__name__)

DATASET_SUFFIXES = {".json"} | hdf5.SUFFIXES
PARTS = "labeled", "unlabeled", "val", "test"

Input = Path | Dataset | None


def check(path: Path, suffixes: Collection[str], inputs: Iterable[Input]) -> None:
    """Refuse a file that cannot be written, or that holds one of the inputs."""
    if path.is_dir():
        raise OrgatkError(f"{path} is a folder. Give -o the name of a file.")
    if path.suffix.lower() not in suffixes:
        raise OrgatkError(f"{path}: the output's name must end in {' or '.join(sorted(suffixes))}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise OrgatkError(f"Cannot write {path}: {folder} is not a folder that you may write to.")
    if path.exists() and any(f.exists() and path.samefile(f) for f in _files_behind(inputs)):
        raise OrgatkError(f"{path} is an input, and would be lost. Give -o another name.")


def check_dataset(
    path: Path,
    sources: Sequence[Path],
    inputs: Iterable[Input],
    force: bool,
    suffixes: Collection[str] = DATASET_SUFFIXES,
) -> None:
    """As `check`, and refuse to replace people's labels. `sources` are the command's arguments."""
    if path != PIPE:
        check(path, suffixes, [*sources, *inputs])
        if not force:
            require_replaceable(path, sources)


def parts_in(
    folder: Path, names: Collection[str], sources: Sequence[Path], force: bool
) -> dict[str, Path]:
    """The files of a split. One left by an earlier split would overlap these, so it goes."""
    paths = {name: folder / f"{name}.json" for name in {*names, *PARTS}}
    stale = [path for name, path in paths.items() if name not in names and path.exists()]
    stale = [path for path in stale if not any(path.samefile(s) for s in sources if s.exists())]
    for path in *(paths[name] for name in names), *stale:
        check_dataset(path, sources, (), force)
    for path in stale:
        path.unlink()
        log.info("Removed %s, which was part of an earlier split", path)
    return {name: paths[name] for name in names}


def emit(dataset: Dataset, path: Path, seed: int | None = None) -> None:
    if 0 < len(dataset.unreadable) == len(dataset.images) and not dataset.is_shard:
        raise OrgatkError(f"None of the images of {dataset.name} can be read.")
    dataset = dataset.with_provenance(command=command_line.get(), seed=seed)
    if path == PIPE:
        sys.stdout.buffer.write(datasets.as_json(dataset))
        sys.stdout.buffer.flush()
    else:
        sketching = dataset.provenance.sketches
        drawing = partial(sketch, sketching=sketching) if sketching else None
        datasets.write_dataset(dataset, path, drawing)
    place = "standard output" if path == PIPE else path
    log.info(
        "Wrote %d images and %d objects to %s", len(dataset.images), len(dataset.objects), place
    )


def _files_behind(inputs: Iterable[Input]) -> Iterable[Path]:
    for each in inputs:
        if isinstance(each, Path):
            yield each
        elif each:
            yield from each.files
