"""Label images, with a value for each object, and binary masks. 0 is background."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import scipy
import tifffile

from orgatk import limits
from orgatk.data.dataset import is_grey
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError
from orgatk.formats import tiff
from orgatk.formats.images import ImageFile, is_tiff, open_picture, reading
from orgatk.formats.tools.partners import LABEL_WORDS
from orgatk.formats.tools.sheet import Draft, Outline, Sheet, Size

FLAT_SHARE = 0.9
MOST_IN_PNG = 2**16 - 1
_LABEL_NAME = re.compile(rf"(?<![a-z])({LABEL_WORDS})(?![a-z])", re.IGNORECASE)


def named_as_labels(path: Path, root: Path) -> bool:
    """Called, or in a folder called, `masks`, `labels` or the like."""
    folders = path.parent.relative_to(root.parent).parts
    return bool(_LABEL_NAME.search(path.stem) or any(map(_LABEL_NAME.fullmatch, folders)))


def looks_like_labels(path: Path) -> bool:
    """A photograph has noise, where a label image is flat but for its objects' edges."""
    try:
        values = _read_values(path)[0]
    except OrgatkError:
        return False
    return bool(values.shape[-1] > 1 and np.mean(values[..., 1:] == values[..., :-1]) > FLAT_SHARE)


def read(path: Path) -> Sheet:
    values, stamp = _read_values(path)
    binary = len(np.unique(values[values > 0])) <= 1 and not (stamp or "").startswith('{"orgatk"')
    if values.ndim == 2:
        outlines = list(_regions(values, binary))
    elif all(len(np.unique(page[page > 0])) <= 1 for page in values):
        outlines = [Outline(Mask.trimmed(page > 0)) for page in values]
    else:
        raise OrgatkError(
            f"{path} is a 3D volume, {values.shape}. Labels must be one 2D plane, or one binary "
            "mask a page."
        )
    partial, (height, width) = binary and values.ndim == 2, values.shape[-2:]
    return Sheet(path, lambda _: outlines, (height, width), partial=partial, stamp=stamp)


def as_kept(outlines: Sequence[Outline], size: Size) -> list[Outline]:
    """Flat and without crowds. A shared pixel goes to the smaller object, so that few vanish."""
    objects = [outline for outline in outlines if not outline.crowd]
    return list(_regions(_painted(objects, size), binary=False))


def ending(outlines: Sequence[Outline]) -> str:
    fits = all((outline.id or 0) <= MOST_IN_PNG for outline in outlines)
    return "_masks.png" if fits else "_masks.tif"


def write(draft: Draft) -> bytes:
    file, values = io.BytesIO(), _painted(draft.outlines, draft.size)
    if ending(draft.outlines).endswith(".tif"):
        tifffile.imwrite(file, values, compression="zlib", description=draft.stamp, metadata=None)
    else:
        text = PIL.PngImagePlugin.PngInfo()
        text.add_text("Description", draft.stamp)
        PIL.Image.fromarray(values.astype(np.uint16)).save(file, "PNG", pnginfo=text)
    return file.getvalue()


def _painted(outlines: Sequence[Outline], size: Size) -> np.ndarray:
    highest = max((outline.id or 0 for outline in outlines), default=0)
    values = np.zeros(size, np.promote_types(np.min_scalar_type(highest), np.uint16))
    for outline in sorted(outlines, key=lambda outline: -outline.mask.area):
        values[outline.mask.slices][outline.mask.pixels] = outline.id
    return values


def _read_values(path: Path) -> tuple[np.ndarray, str | None]:
    """A palette's indices, not its colours, as 2D or as pages. Beside them, the description."""
    with reading(path), ImageFile(path).open() as file:
        if is_tiff(file):
            with tifffile.TiffFile(file) as opened:
                (values, axes), stamp = tiff.read_stack(opened), opened.pages.first.description
            coloured = axes.endswith("S")
            values = values if coloured else values.reshape(-1, *values.shape[-2:])
        else:
            image = open_picture(file)
            if image.format == "JPEG":
                raise ValueError("JPEG changes pixel values, so it cannot hold labels")
            values, stamp = np.asarray(image), image.info.get("Description", "")
            coloured = values.ndim == 3
    if coloured:
        colours = values[..., :3] if values.shape[-1] > 2 else values[..., :1]
        values = colours[..., 0] if is_grey(colours) else colours @ np.array([1 << 32, 1 << 16, 1])
    if not values.min() >= 0 or (values.dtype.kind == "f" and (values % 1).any()):
        raise OrgatkError(f"{path} holds negative or fractional values, so it is not labels.")
    return values[0] if values.ndim == 3 and len(values) == 1 else values, stamp


def _regions(values: np.ndarray, binary: bool) -> Iterator[Outline]:
    """A binary mask numbers nothing, so there each connected part is an object."""
    distinct = np.union1d(values[values > 0], [0])
    if binary and distinct[-1] in (1, 255, 65535):
        numbers, count = scipy.ndimage.label(values, np.ones((3, 3)))
        ids: list[int | None] = [None] * count
    else:
        numbers, ids = np.searchsorted(distinct, values), [int(value) for value in distinct[1:]]
    limits.require_at_most(len(ids), limits.OBJECTS, "objects")
    boxes = scipy.ndimage.find_objects(numbers) if ids else []
    spans = sum((rows.stop - rows.start) * (cols.stop - cols.start) for rows, cols in boxes)
    limits.require_at_most(spans, limits.MASK_PIXELS, "mask pixels")
    for number, (rows, columns) in enumerate(boxes, 1):
        mask = Mask(numbers[rows, columns] == number, columns.start, rows.start)
        yield Outline(mask, id=ids[number - 1])
