"""Label images, with a value for each object, and binary masks. In any colours."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import tifffile

from orgatk import limits
from orgatk.data.footprint import is_grey
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats.tools.partners import LABEL_WORDS, key_of
from orgatk.formats.tools.sheet import Draft, Outline, Sheet, Size
from orgatk.geometry.label_images import connected_parts, label_image, regions
from orgatk.sources.folder import absolute
from orgatk.sources.images import reading
from orgatk.sources.opening import is_tiff, open_file
from orgatk.sources.photo import open_picture
from orgatk.sources.source import CHANNEL, TIME

FLAT_SHARE, FLAT_IF_NAMED = 0.9, 0.7
BORDER_SHARE = 0.6
"""Of the border, that a value must hold to be the background where that is not 0."""
JPEG_ERROR = 0.2
MOST_IN_PNG = 2**16 - 1
_LABEL_NAME = re.compile(rf"(?<![a-z])({LABEL_WORDS})(?![a-z])", re.IGNORECASE)


def among(pictures: Sequence[Path], root: Path) -> list[Path]:
    """Those that are named as label images, and are no photographs."""
    by_name = {path for path in pictures if _LABEL_NAME.search(path.stem)}
    with_masks = {key_of(path) for path in by_name}
    named = (
        path
        for path in pictures
        if path in by_name
        or (_is_in_a_folder_of_labels(path, root) and key_of(path) not in with_masks)
    )
    return [path for path in named if looks_like_labels(path, FLAT_IF_NAMED)]


def _is_in_a_folder_of_labels(path: Path, root: Path) -> bool:
    return any(map(_LABEL_NAME.fullmatch, absolute(path).parent.relative_to(root.parent).parts))


def looks_like_labels(path: Path, least_flat: float = FLAT_SHARE) -> bool:
    """A photograph has noise, where a label image is flat but for its objects' edges."""
    try:
        if least_flat == FLAT_SHARE and _is_a_microscope_stack(path):
            return False
        values, _, lossy = _stored_values(path)
    except UnreadableImageError:
        return least_flat < FLAT_SHARE  # What is named as a mask is refused as one.
    if lossy:
        return _has_soft_edges(values[0].sum(2, dtype=np.float32), lossy)
    same = values[..., 1:, :] == values[..., :-1, :]
    return bool(values.shape[-2] > 1 and same.all(-1).mean() > least_flat)


def _is_a_microscope_stack(path: Path) -> bool:
    """It may be far too large to read whole, and labels have no time points, scenes or channels."""
    with reading(path), open_file(path) as source:
        return len(source.scenes) > 1 or bool(source.scenes[0].axes.keys() & {TIME, CHANNEL})


def read(path: Path) -> Sheet:
    pages, stamp, lossy = _stored_values(path)
    exported = (stamp or "").startswith('{"orgatk"')
    try:
        pages_read = [_object_values(page, exported, lossy) for page in pages]
    except ValueError as error:
        raise OrgatkError(f"{path} cannot hold labels: {error}.") from None
    values, *others = pages_read
    binary = all(page.dtype == bool for page in pages_read)
    if not others:
        masks = map(Outline, connected_parts(values)) if binary else _regions(values)
        outlines = list(masks)
    elif binary:
        outlines = [Outline(Mask.trimmed(page)) for page in pages_read]
    else:
        raise OrgatkError(
            f"{path} is a 3D volume, {pages.shape[:3]}. Labels must be one 2D plane, or one binary "
            "mask a page."
        )
    height, width = values.shape
    return Sheet(
        path, lambda _: outlines, (height, width), partial=binary and not others, stamp=stamp
    )


def as_kept(outlines: Sequence[Outline], size: Size) -> list[Outline]:
    """Flat and without crowds. A shared pixel goes to the smaller object, so that few vanish."""
    objects = [outline for outline in outlines if not outline.crowd]
    return list(_regions(_painted(objects, size)))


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
    return label_image(((outline.id or 0, outline.mask) for outline in outlines), size)


def _stored_values(path: Path) -> tuple[np.ndarray, str | None, bool]:
    """(pages, height, width, samples), the description, and whether the format is lossy.

    A palette gives its indices, not its colours.
    """
    with reading(path), path.open("rb") as file:
        if is_tiff(file):
            with tifffile.TiffFile(file, is_ome=False) as opened:
                return _pages(opened), opened.pages.first.description, False
        image = open_picture(file)
        values, stamp = np.atleast_3d(np.asarray(image)), image.info.get("Description", "")
        return values[None], stamp, image.format == "JPEG"


def _pages(file: tifffile.TiffFile) -> np.ndarray:
    """Pages that were appended one at a time are a series each."""
    first = file.series[0]
    alike = [series for series in file.series if series.shape == first.shape]
    limits.require_size(first.keyframe.imagelength, first.keyframe.imagewidth)
    limits.require_at_most(first.nbytes * len(alike), limits.STACK_BYTES, "bytes of pixels")
    values = np.stack([series.asarray() for series in alike])
    values = values if first.axes.endswith("S") else values[..., None]
    return values.reshape(-1, *values.shape[-3:])


def _object_values(page: np.ndarray, exported: bool, lossy: bool) -> np.ndarray:
    """Booleans for a mask, and for a label image its numbers with 0 as the background."""
    colours = page[..., :3] if page.shape[2] > 2 else page[..., :1]
    if page.shape[2] in (2, 4) and page[..., -1].min() < page[..., -1].max():
        alone = (colours == colours[0, 0]).all()
        colours = page[..., -1:] if alone else np.where(page[..., -1:] > 0, colours + 1.0, 0)
    if exported:
        return colours[..., 0]
    levels = colours.sum(2, dtype=np.float32) if colours.shape[2] > 1 else colours[..., 0]
    if not np.isfinite(levels).all():
        raise ValueError("some of its values are not numbers")
    if _has_soft_edges(levels, lossy):
        return _two_valued(levels > (float(levels.min()) + float(levels.max())) / 2)
    if lossy:
        raise ValueError("JPEG changes pixel values")
    values = colours[..., 0] if is_grey(colours) else colours @ np.array([1 << 34, 1 << 17, 1])
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        return _two_valued(values > low)
    if values.dtype.kind == "f" and (values % 1).any():
        raise ValueError("it has fractional values")
    kinds, counts = np.unique(_border(values), return_counts=True)
    background = kinds[counts.argmax()]
    prevails = counts.max() >= BORDER_SHARE * counts.sum()
    if low == 0 and not (prevails and kinds[0] != 0 and np.mean(values == background) > 0.5):
        return values
    if low > 0 and not prevails:
        return values  # Its objects fill it.
    values = np.where(values == background, 0, np.where(values == 0, high + 1, values))
    if values.min() < 0:
        raise ValueError("it has negative values")
    return values


def _two_valued(higher: np.ndarray) -> np.ndarray:
    """The objects have the higher value, unless that runs round the border and fills the most."""
    return ~higher if _border(higher).mean() > BORDER_SHARE and higher.mean() > 0.5 else higher


def _border(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _has_soft_edges(levels: np.ndarray, lossy: bool) -> bool:
    """As a mask has after resizing or JPEG: its values between black and white cover no area."""
    low, high = float(levels.min()), float(levels.max())
    margin = (high - low) * (JPEG_ERROR if lossy else 0)
    between = (levels > low + margin) & (levels < high - margin)
    if lossy:
        return high - low > 100 and between.mean() < 1 - FLAT_SHARE
    if not between.any() or (levels.dtype.kind != "f" and high - low < 100):
        return False
    rows, columns = np.nonzero(between[1:-1, 1:-1])
    around = np.array([levels[rows + y, columns + x] for y in range(3) for x in range(3)], float)
    on_a_slope = (around.min(0) < around[4]) & (around[4] < around.max(0))
    return bool(len(rows) and on_a_slope.mean() > FLAT_SHARE)


def _regions(values: np.ndarray) -> Iterator[Outline]:
    return (Outline(mask, id=value) for value, mask in regions(values))
