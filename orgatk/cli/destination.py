"""Where a command's result goes. It is checked before the work, and written after it."""

import logging
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import typer

from orgatk.cli.guard import require_replaceable
from orgatk.cli.invocation import provenance
from orgatk.data.dataset import Dataset
from orgatk.errors import SOME_UNREADABLE, OrgatkError, first_few
from orgatk.formats import datasets, hdf5
from orgatk.synthesis.sketch import sketcher_of

log = logging.getLogger(__name__)

DATASET_SUFFIXES = {".json"} | hdf5.SUFFIXES
PARTS = "labeled", "unlabeled", "val", "test"
MODEL_SUFFIXES = {".safetensors"}

Input = Path | Dataset | None


def for_dataset(
    output: Path | None, sources: list[Path], tag: str, inputs: Iterable[Input], force: bool
) -> Path | None:
    """`tag` names a file beside the first source."""
    path = for_stream(output, sources[0], f"{tag}.json", DATASET_SUFFIXES, [*sources, *inputs])
    if path and not force:
        require_replaceable(path, sources)
    return path


def for_parts(
    folder: Path, names: Collection[str], sources: list[Path], force: bool
) -> dict[str, Path]:
    """The files of a split. One left by an earlier split would overlap these, so it goes."""
    paths = {name: folder / f"{name}.json" for name in {*names, *PARTS}}
    stale = [path for name, path in paths.items() if name not in names and path.exists()]
    stale = [path for path in stale if not any(path.samefile(s) for s in sources if s.exists())]
    for path in *(paths[name] for name in names), *stale:
        checked(path, {".json"}, sources)
        if not force:
            require_replaceable(path, sources)
    for path in stale:
        path.unlink()
        log.info("Removed %s, which was part of an earlier split", path)
    return {name: paths[name] for name in names}


def for_stream(
    output: Path | None,
    source: Path,
    ending: str,
    suffixes: Collection[str],
    inputs: Iterable[Input],
) -> Path | None:
    """The file to write, or None for standard output."""
    if output == datasets.STDIN or (not output and not sys.stdout.isatty()):
        return None
    return checked(output or beside(source, ending), suffixes, [source, *inputs])


def for_model(output: Path | None, source: Path, tag: str, inputs: Iterable[Input]) -> Path:
    return checked(output or beside(source, f"{tag}.safetensors"), MODEL_SUFFIXES, inputs)


def beside(source: Path, ending: str) -> Path:
    if source == datasets.STDIN:
        return Path(ending)
    source = source.resolve() if source.name in ("", "..") else source
    return source.with_name(f"{source.name if source.is_dir() else source.stem}.{ending}")


def checked(path: Path, suffixes: Collection[str], inputs: Iterable[Input]) -> Path:
    if path.is_dir():
        raise OrgatkError(f"{path} is a folder. Give -o the name of a file.")
    if path.suffix.lower() not in suffixes:
        raise OrgatkError(f"{path}: the output's name must end in {' or '.join(sorted(suffixes))}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise OrgatkError(f"Cannot write {path}: {folder} is not a folder that you may write to.")
    if path.exists() and any(f.exists() and path.samefile(f) for f in _files_behind(inputs)):
        raise OrgatkError(f"{path} is an input, and would be lost. Give -o another name.")
    return path


def emit(dataset: Dataset, path: Path | None, seed: int | None = None) -> None:
    notes = {key: value for key, value in dataset.notes.items() if key != "seed"}
    dataset = replace(dataset, notes=notes | provenance(seed))
    if path:
        sketch = sketcher_of(dataset) if "sketches" in notes else None
        datasets.write_dataset(dataset, path, sketch)
    else:
        sys.stdout.buffer.write(datasets.as_json(dataset))
        sys.stdout.buffer.flush()
    counts = len(dataset.images), len(dataset.objects)
    log.info("Wrote %d images and %d objects to %s", *counts, path or "standard output")


def emit_batch(
    dataset: Dataset, path: Path | None, seed: int | None = None, skip_bad: bool = False
) -> None:
    """For work that goes on past a broken image: write the rest, then exit with a status of 3."""
    require_some_read(dataset)
    emit(dataset, path, seed)
    end_batch(dataset.unreadable, skip_bad)


def require_some_read(dataset: Dataset) -> None:
    if 0 < len(dataset.unreadable) == len(dataset.images) and not dataset.is_shard:
        raise OrgatkError(f"None of the images of {dataset.name} can be read.")


def end_batch(unreadable: Sequence[str], skip_bad: bool) -> None:
    if unreadable:
        log.warning("%d images could not be read: %s", len(unreadable), first_few(unreadable))
        if not skip_bad:
            raise typer.Exit(SOME_UNREADABLE)


def _files_behind(inputs: Iterable[Input]) -> Iterable[Path]:
    for each in inputs:
        if isinstance(each, Path):
            yield each
        elif each:
            yield from each.files
