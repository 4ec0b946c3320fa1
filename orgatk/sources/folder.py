"""Plain image files, as a data set with no labels."""

import logging
import os
from collections import Counter, deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.outputs.copies import by_products_among, copies_among
from orgatk.sources import images, tiff
from orgatk.sources.images import ImageFile

log = logging.getLogger(__name__)


def files_in(path: Path, suffixes: Collection[str], dangling: bool = False) -> list[Path]:
    """`path` itself, or the files at any depth below it that are not hidden."""
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    visited: set[str] = set()
    # Links wait until the real folders are done, so that a folder is read once, by its own name.
    waiting = deque([path])
    while waiting:
        for parent, folders, names in os.walk(waiting.popleft(), onerror=_refuse):
            if (real := os.path.realpath(parent)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            waiting += (link for name in folders if (link := Path(parent, name)).is_symlink())
            found += (Path(parent, name) for name in names if not name.startswith("."))
    return sorted(
        file
        for file in found
        if (file.suffix.lower() in suffixes and not _leads_into(file, visited))
        or (dangling and not file.suffix and not file.exists())
    )


def _leads_into(file: Path, folders: Collection[str]) -> bool:
    return file.is_symlink() and file.exists() and str(file.resolve().parent) in folders


def confined(name: str) -> str:
    """Without the parts that would lead out of a folder."""
    path = PureWindowsPath(name)
    return "/".join(part for part in path.parts if part not in (path.anchor, "..")) or "image"


def unique_stems(images: Sequence[Image], flat: bool = False) -> list[str]:
    """Paths with no suffix that stay inside a folder, and differ even where case does not count.

    `flat` ones have no folders.
    """
    names = (confined(image.name) for image in images)
    paths = [PurePosixPath(name.replace("/", "_") if flat else name) for name in names]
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
    try:
        return Path(os.path.commonpath([absolute(p if p.is_dir() else p.parent) for p in paths]))
    except ValueError:
        raise OrgatkError(
            f"{paths[0]} and the rest are on several drives. Give one at a time."
        ) from None


def read(paths: Sequence[Path], view: View = WHOLE) -> Dataset:
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the rest"
    files = dict.fromkeys(_photographs_in(paths))
    if not files:
        raise OrgatkError(f"{name} holds no PNG, JPEG, TIFF or BMP images.")
    root = common_root(paths)
    firsts = (file for file in files if _first_file(file) == file or _first_file(file) not in files)
    return Dataset(tuple(unlabeled_image(f, root, view) for f in firsts), name=name, root=root)


def _photographs_in(paths: Sequence[Path]) -> list[Path]:
    """A link that leads nowhere is among them, so that it is named as unreadable."""
    files = [absolute(f) for path in paths for f in files_in(path, images.SUFFIXES, dangling=True)]
    copies = copies_among(files) | by_products_among(files)
    if copies == set(files):  # Then they are what was asked for.
        copies = by_products_among(files)
    if copies:
        example = min(copies).relative_to(common_root(paths))
        log.info("Left out %d copies, masks and overlays, such as %s", len(copies), example)
    return [file for file in files if file not in copies]


def _first_file(file: Path) -> Path:
    """Of the OME-TIFF that it is part of, which is one image however many files it is in."""
    if ".ome" in file.suffixes[-2:-1]:
        with suppress(UnreadableImageError), images.reading(file), file.open("rb") as opened:
            return next((file.parent / name for name in tiff.companions(opened)), file)
    return file


def unlabeled_image(path: Path, root: Path, view: View = WHOLE) -> Image:
    name, file = path.relative_to(root).as_posix(), ImageFile(path, view)
    try:
        return Image(name, *file.size(), file, status=Status.UNLABELED, view=view)
    except UnreadableImageError:
        return Image(name, 0, 0, file, status=Status.UNREADABLE, view=view)


def _refuse(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    raise error
