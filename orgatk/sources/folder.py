"""Image files, as a data set with no labels."""

import logging
import os
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.view import WHOLE, View
from orgatk.errors import OrgatkError, UnreadableImageError, first_few
from orgatk.outputs.copies import by_products_among, copies_among
from orgatk.sources.choosing import Chooser
from orgatk.sources.images import ImageFile, reading
from orgatk.sources.opening import FORMAT_NAMES, SUFFIXES, UNSUPPORTED, ZARR, is_zarr

log = logging.getLogger(__name__)


def files_in(path: Path, suffixes: Collection[str], dangling: bool = False) -> list[Path]:
    """`path` itself, or the files at any depth below it that are not hidden."""
    if not is_folder(path):
        return [path]
    found: list[Path] = []
    stores: list[Path] = []
    visited: set[str] = set()
    # Links wait until the real folders are done, so that a folder is read once, by its own name.
    waiting = deque([path])
    while waiting:
        for parent, folders, names in os.walk(waiting.popleft(), onerror=_refuse):
            if (real := os.path.realpath(parent)) in visited:
                folders.clear()
                continue
            visited.add(real)
            if is_zarr(Path(parent)):
                folders.clear()
                stores += [Path(parent)] * (ZARR in suffixes)
                continue
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            waiting += (link for name in folders if (link := Path(parent, name)).is_symlink())
            found += (Path(parent, name) for name in names if not name.startswith("."))
    wanted = (
        file
        for file in found
        if (file.suffix.lower() in suffixes and not _leads_into(file, visited))
        or (dangling and not file.suffix and not file.exists())
    )
    return sorted([*wanted, *stores])


def is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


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
    digits = len(str(max((image.view.time or 0 for image in images), default=0)))
    stems = [_with_place(stem, i.view, digits) for stem, i in zip(stems, images, strict=True)]
    types = [path.suffix[1:] for path in paths]
    for endings in types, [image.view.plane for image in images], range(len(images)):
        counts = Counter(stem.casefold() for stem in stems)
        stems = [
            f"{stem}_{ending}" if counts[stem.casefold()] > 1 and ending is not None else stem
            for stem, ending in zip(stems, endings, strict=True)
        ]
    return stems


def _with_place(stem: str, view: View, digits: int) -> str:
    place = "" if view.scene is None else f"_s{view.scene}"
    place += f"_{view.well}" if place and (view.well or "").isalnum() else ""
    place += "" if view.time is None else f"_t{view.time:0{digits}d}"
    return stem.removesuffix(".ome") + place if place else stem


def absolute(path: Path) -> Path:
    """Links are not followed, since a linked image keeps the name that the user gave it."""
    return Path(os.path.normpath(path.absolute()))


def common_root(paths: Sequence[Path]) -> Path:
    try:
        return Path(os.path.commonpath([absolute(p if is_folder(p) else p.parent) for p in paths]))
    except ValueError:
        raise OrgatkError(
            f"{paths[0]} and the rest are on several drives. Give one at a time."
        ) from None


def read(paths: Sequence[Path], view: View = WHOLE) -> Dataset:
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the rest"
    files, root = image_files(paths), common_root(paths)
    return Dataset(tuple(unlabeled_images(files, root, view)), name=name, root=root)


def image_files(paths: Sequence[Path]) -> list[Path]:
    """A link that leads nowhere is among them, so that it is named as unreadable."""
    every = (file for path in paths for file in files_in(path, SUFFIXES | UNSUPPORTED, True))
    files = list(dict.fromkeys(map(absolute, every)))
    foreign = [file.name for file in files if file.suffix.lower() in UNSUPPORTED]
    files = [file for file in files if file.suffix.lower() not in UNSUPPORTED]
    remedy = "Save them as TIFF, which Fiji's Bio-Formats can do"
    if foreign and not files:
        raise OrgatkError(f"orgatk cannot open the format of {first_few(foreign)}. {remedy}.")
    if not files:
        raise OrgatkError(f"{' and '.join(map(str, paths))} holds no {FORMAT_NAMES} images.")
    if foreign:
        log.warning(
            "Left out %d images in formats that orgatk cannot open: %s. %s",
            len(foreign),
            first_few(foreign),
            remedy,
        )
    copies = copies_among(files) | by_products_among(files)
    if copies == set(files):  # Then they are what was asked for.
        copies = by_products_among(files)
    if copies:
        example = min(copies).relative_to(common_root(paths))
        log.info("Left out %d copies, masks and overlays, such as %s", len(copies), example)
    return [file for file in files if file not in copies]


def unlabeled_images(files: Iterable[Path], root: Path, asked: View = WHOLE) -> Iterator[Image]:
    """One for each scene and time point. Files that hold one source between them count once."""
    chooser, done, left_out = Chooser(asked), set[Path](), list[str]()
    for path in (file for file in files if file not in done):
        name, file = path.relative_to(root).as_posix(), ImageFile(path, asked)
        try:
            with reading(file), file.opened() as source:
                views = list(chooser.views(source))
        except UnreadableImageError:
            yield Image(name, 0, 0, file, status=Status.UNREADABLE, view=asked)
            continue
        done.update(source.parts)
        left_out += (f"{each} in {name}" for each in source.left_out)
        for scene, view in views:
            pixels = ImageFile(path, view)
            yield Image(name, scene.height, scene.width, pixels, status=Status.UNLABELED, view=view)
    if left_out:
        log.info("Left out %s", first_few(left_out))


def _refuse(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    raise error
