"""Plain image files, as a data set with no labels."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from orgatk.data.dataset import Dataset, Image, Status
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats import images
from orgatk.formats.images import ImageFile


def files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """`path` itself, or the files at any depth below it that are not hidden."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in suffixes
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def absolute(path: Path) -> Path:
    """Links are not followed, since a linked image keeps the name that the user gave it."""
    return Path(os.path.normpath(path.absolute()))


def common_root(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([absolute(p if p.is_dir() else p.parent) for p in paths]))


def read(paths: Sequence[Path]) -> Dataset:
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the rest"
    files = dict.fromkeys(absolute(f) for path in paths for f in files_in(path, images.SUFFIXES))
    if not files:
        raise OrgatkError(f"{name} holds no PNG, JPEG, TIFF or BMP images.")
    root = common_root(paths)
    return Dataset(tuple(unlabeled_image(file, root) for file in files), name=name, root=root)


def unlabeled_image(path: Path, root: Path) -> Image:
    name, file = path.relative_to(root).as_posix(), ImageFile(path)
    try:
        return Image(name, *file.size(), file, status=Status.UNLABELED)
    except UnreadableImageError:
        return Image(name, 0, 0, file, status=Status.UNREADABLE)
