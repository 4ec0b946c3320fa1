"""Plain image files, as a data set with no labels."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats import images
from orgatk.formats.images import ImageFile


def files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """`path` itself, or the files at any depth below it that are not hidden."""
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = (
            name
            for name in sorted(folders)
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(Path(parent, name)) not in visited
        )
        found += (Path(parent, name) for name in names if not name.startswith("."))
    return sorted(file for file in found if file.suffix.lower() in suffixes)


def confined(name: str) -> str:
    """Without the parts that would lead out of a folder."""
    path = PureWindowsPath(name)
    return "/".join(part for part in path.parts if part not in (path.anchor, "..")) or "image"


def unique_stems(images: Sequence[Image]) -> list[str]:
    """Paths with no suffix that stay inside a folder, and differ even where case does not count."""
    paths = [PurePosixPath(confined(image.name)) for image in images]
    stems = [str(path.with_suffix("")) for path in paths]
    types = [path.suffix[1:] for path in paths]
    for endings in types, [image.view.plane for image in images], range(len(images)):
        counts = Counter(stem.casefold() for stem in stems)
        stems = [
            f"{stem}_{ending}" if counts[stem.casefold()] > 1 and ending is not None else stem
            for stem, ending in zip(stems, endings, strict=True)
        ]
    return stems


def absolute(path: Path) -> Path:
    """Links are not followed, since a linked image keeps the name that the user gave it."""
    return Path(os.path.normpath(path.absolute()))


def common_root(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([absolute(p if p.is_dir() else p.parent) for p in paths]))


def read(paths: Sequence[Path], view: View = WHOLE) -> Dataset:
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the rest"
    files = dict.fromkeys(absolute(f) for path in paths for f in files_in(path, images.SUFFIXES))
    if not files:
        raise OrgatkError(f"{name} holds no PNG, JPEG, TIFF or BMP images.")
    root = common_root(paths)
    return Dataset(tuple(unlabeled_image(f, root, view) for f in files), name=name, root=root)


def unlabeled_image(path: Path, root: Path, view: View = WHOLE) -> Image:
    name, file = path.relative_to(root).as_posix(), ImageFile(path, view)
    try:
        return Image(name, *file.size(), file, status=Status.UNLABELED, view=view)
    except UnreadableImageError:
        return Image(name, 0, 0, file, status=Status.UNREADABLE, view=view)


def _refuse(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    raise error
