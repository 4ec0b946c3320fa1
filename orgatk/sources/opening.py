"""Open a file with the reader for its format, and keep stacks open from one plane to the next."""

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import imagecodecs

from orgatk.sources import photo, tiff
from orgatk.sources.source import Source

ZARR = ".zarr"
SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".btf", ".stk", ".lsm"}
SUFFIXES |= {".nd2", ".czi", ".lif", ZARR}
UNSUPPORTED = {".oir", ".oib", ".oif", ".vsi", ".ims", ".zvi", ".lof", ".xlef", ".dv", ".ics"}
UNSUPPORTED |= {".svs", ".ndpi", ".mrxs", ".c01", ".dib", ".flex", ".dcm", ".avi", ".mp4"}
UNSUPPORTED |= {".gif", ".webp", ".jp2", ".jxl", ".heic", ".avif", ".psd", ".pgm", ".ppm"}
FORMAT_NAMES = "PNG, JPEG, BMP, TIFF, ND2, CZI, LIF or OME-Zarr"
ZARR_MARKS = {".zattrs", ".zgroup", "zarr.json"}
KEPT_OPEN = 32

_kept: OrderedDict[object, tuple[Source, threading.RLock]] = OrderedDict()
_keeping = threading.Lock()


@contextmanager
def open_file(path: Path) -> Iterator[Source]:
    """For this thread alone. Finding a stack's planes takes far longer than reading one."""
    state = path.stat()
    key = os.getpid(), path.absolute(), state.st_ino, state.st_size, state.st_mtime_ns
    with _keeping:
        if entry := _kept.get(key):
            _kept.move_to_end(key)
    with ExitStack() as closing:
        if not entry:
            source = _open(path, closing)
            entry = source, threading.RLock()
            if not source.is_one_plane:
                weakref.finalize(source, closing.pop_all().close)
                with _keeping:
                    _kept[key] = entry
                    if len(_kept) > KEPT_OPEN:
                        _kept.popitem(last=False)
        with entry[1]:
            yield entry[0]


@contextmanager
def open_stream(file: BinaryIO) -> Iterator[Source]:
    with ExitStack() as closing:
        yield _by_content(file, None, closing)


def is_tiff(file: BinaryIO) -> bool:
    start = file.read(8)
    file.seek(0)
    return bool(imagecodecs.tiff_check(start))


def is_zarr(folder: Path) -> bool:
    """Such a folder is one file, as far as users are concerned."""
    return folder.suffix.lower() == ZARR or any((folder / mark).exists() for mark in ZARR_MARKS)


def _open(path: Path, closing: ExitStack) -> Source:
    """Each microscope's reader is imported only for its own files, since some are slow to load."""
    match ZARR if path.is_dir() else path.suffix.lower():
        case ".nd2":
            from orgatk.sources import nikon

            return nikon.open_source(path, closing)
        case ".czi":
            from orgatk.sources import zeiss

            return zeiss.open_source(path, closing)
        case ".lif":
            from orgatk.sources import leica

            return leica.open_source(path, closing)
        case ".zarr":
            from orgatk.sources import ome_zarr

            return ome_zarr.open_source(path)
    return _by_content(closing.enter_context(path.open("rb")), path, closing)


def _by_content(file: BinaryIO, path: Path | None, closing: ExitStack) -> Source:
    return tiff.open_source(file, path, closing) if is_tiff(file) else photo.open_source(file)
