"""OME-TIFF, as Micro-Manager and Bio-Formats write it. Its XML gives each plane's file and page."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from tifffile import TiffFile, TiffPage

from orgatk import limits
from orgatk.sources.calibration import microns, seconds
from orgatk.sources.source import CHANNEL, TIME, Position, Scene, Source, well_name
from orgatk.sources.tiff_pages import as_shown, pixels_of, with_grey_samples_apart

OWN = ""
"""Stands for the name of the file that was opened, which may have been renamed."""
PARTS_INDEXED = 16

PageReader = Callable[[str, int], tuple[np.ndarray, TiffPage]]


class Layout(NamedTuple):
    """Where the planes of one OME image are."""

    image: Element
    pixels: Element
    axes: dict[str, int]
    places: dict[int, tuple[str, int]]
    """A file and a page, by the plane's number."""

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.places.values()))


def open_source(file: TiffFile, path: Path | None) -> Source | None:
    """None if it has no OME metadata that fits its pixels.

    The scenes are those that have planes in this file, or in a file that they share with it. So a
    plate with a file for each well gives each file its own well.
    """
    if (model := _model(file, path)) is None:
        return None
    layouts = _linked_to_own(list(_layouts(model, file, path)))
    page = file.pages.first
    if (page.imagelength, page.imagewidth) not in map(_size, layouts):
        return None
    read_page, wells, labels = _page_reader(file, path), _wells(model), _names(model, file)
    scenes = [
        replace(_scene(layout, read_page), name=labels.get(key), well=wells.get(key))
        for layout in layouts
        for key in [layout.image.get("ID")]
    ]
    names = dict.fromkeys(name for layout in layouts for name in layout.files)
    parts = [path.parent / (n or path.name) for n in names] if path and len(names) > 1 else []
    return Source("TIFF", [with_grey_samples_apart(scene, page) for scene in scenes], parts)


def _model(file: TiffFile, path: Path | None) -> Element | None:
    text = file.pages.first.description
    # The XML is written last. Without it, time points and positions would pass for depths.
    if path and ".ome." in path.name.lower() and not text and file.pages.is_multipage:
        raise ValueError("it is truncated: the part that describes its planes is missing")
    if not text.rstrip().endswith("OME>"):
        return None
    try:
        model = fromstring(text)
    except ParseError:
        return None
    if (pointer := model.find("{*}BinaryOnly")) is None:
        return model
    name = Path(pointer.attrib["MetadataFile"]).name
    if not (path and (companion := path.with_name(name)).exists()):
        raise ValueError(f"{name}, which describes its planes, is missing")
    if companion.suffix.lower() in (".tif", ".tiff"):
        with TiffFile(companion) as other:
            whole = fromstring(other.pages.first.description)
    else:
        whole = fromstring(companion.read_bytes())
    whole.set("UUID", model.get("UUID", ""))
    return whole


def _layouts(model: Element, file: TiffFile, path: Path | None) -> Iterator[Layout]:
    listed = {uuid.get("FileName") for uuid in model.iterfind(".//{*}TiffData/{*}UUID")}
    own_id, own_name = model.get("UUID"), path.name if path else None

    def file_of(entry: Element) -> str:
        uuid = entry.find("{*}UUID")
        if uuid is None or (own_id and uuid.text == own_id) or (len(listed) == 1 and not own_id):
            return OWN
        name = uuid.get("FileName", OWN)
        return OWN if name == own_name else name

    for image in model.iterfind("{*}Image"):
        if (pixels := image.find("{*}Pixels")) is None:
            continue
        order = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
        axes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in order}
        axes[CHANNEL] = max(1, axes[CHANNEL] // file.pages.first.samplesperpixel)
        total = math.prod(axes.values())
        limits.require_at_most(total, limits.PLANES, "planes")
        places = {}
        for entry in pixels.iterfind("{*}TiffData"):
            first = _number(axes, {axis: int(entry.get(f"First{axis}", 0)) for axis in axes})
            count = int(entry.get("PlaneCount", entry.get("NumPlanes", "IFD" in entry.attrib)))
            name, page = file_of(entry), int(entry.get("IFD", 0))
            for step in range(min(count or total, total - first)):
                places[first + step] = name, page + step
        yield Layout(image, pixels, axes, places)


def _linked_to_own(layouts: Sequence[Layout]) -> list[Layout]:
    linked, count = {OWN}, 0
    while len(linked) > count:
        count = len(linked)
        for layout in layouts:
            if not linked.isdisjoint(files := layout.files):
                linked.update(files)
    return [layout for layout in layouts if not linked.isdisjoint(layout.files)]


def _page_reader(file: TiffFile, path: Path | None) -> PageReader:
    @lru_cache(PARTS_INDEXED)
    def part(place: Path) -> TiffFile:
        """Closed between reads, but it remembers where its pages are."""
        with TiffFile(place, is_ome=False) as other:
            return other

    def read(name: str, number: int) -> tuple[np.ndarray, TiffPage]:
        if name and not (path and (path.parent / name).exists()):
            raise ValueError(f"some of its planes are in {name}, which is missing")
        holder = part(path.parent / name) if name and path else file
        holder.filehandle.open()
        try:
            page = holder.pages[number]
            return pixels_of(page), page.keyframe or holder.pages.first
        finally:
            if holder is not file:
                holder.filehandle.close()

    return read


def _scene(layout: Layout, read_page: PageReader) -> Scene:
    def read(position: Position) -> np.ndarray:
        if not (place := layout.places.get(_number(layout.axes, position))):
            raise ValueError("one of its planes was never saved")
        plane, page = read_page(*place)
        return as_shown(np.moveaxis(plane, 0, -1) if page.axes == "SYX" else plane, page)

    pixels = layout.pixels
    across, down = (
        microns(size, size, pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "XY"
        for size in [float(pixels.get(f"PhysicalSize{axis}", 0))]
    )
    return Scene(
        *_size(layout),
        read,
        layout.axes,
        channels=[channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")],
        pixel_size=microns(across, down),
        interval=_interval(pixels),
    )


def _interval(pixels: Element) -> float | None:
    """As it was measured, since a microscope may fall behind the interval that was asked for."""
    times = {
        int(plane.get(f"The{TIME}", 0)): (float(plane.attrib["DeltaT"]), plane.get("DeltaTUnit"))
        for plane in pixels.iterfind("{*}Plane[@DeltaT][@TheZ='0'][@TheC='0']")
    }
    asked = seconds(float(pixels.get("TimeIncrement", 0)), pixels.get("TimeIncrementUnit", "s"))
    steps = [times[t + 1][0] - start for t, (start, _) in times.items() if t + 1 in times]
    unit = next((unit for _, unit in times.values() if unit), "s")
    measured = seconds(float(np.median(steps)), unit) if steps else None
    on_time = asked and measured and math.isclose(asked, measured, rel_tol=0.02)
    return asked if on_time else measured or asked


def _names(model: Element, file: TiffFile) -> dict[str | None, str | None]:
    """A lone image is named after its file, which says nothing of its scene."""
    images = model.findall("{*}Image")
    names = {i.get("ID"): next(i.iterfind("{*}StageLabel"), i).get("Name") for i in images}
    # Some versions of Micro-Manager put the first position's name on all of them in the XML.
    summary = (file.micromanager_metadata or {}).get("Summary", {})
    places = summary.get("StagePositions") or summary.get("InitialPositionList") or ()
    labels = {f"Image:{n}": at.get("Label", at.get("label")) for n, at in enumerate(places)}
    return names | labels if len(images) > 1 else {}


def _wells(model: Element) -> dict[str | None, str]:
    return {
        reference.get("ID"): well_name(int(well.attrib["Row"]), int(well.attrib["Column"]))
        for well in model.iterfind("{*}Plate/{*}Well[@Row][@Column]")
        for reference in well.iterfind("{*}WellSample/{*}ImageRef")
    }


def _size(layout: Layout) -> tuple[int, int]:
    return int(layout.pixels.get("SizeY", 0)), int(layout.pixels.get("SizeX", 0))


def _number(axes: dict[str, int], position: Position) -> int:
    number = 0
    for axis, length in axes.items():
        number = number * length + position.get(axis, 0)
    return number
