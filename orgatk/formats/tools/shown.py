"""How a labelling tool showed an image: which way up, and which page of a stack."""

from collections.abc import Iterator
from dataclasses import replace

from orgatk.data.view import View
from orgatk.formats.tools.sheet import Outline, Sheet
from orgatk.sources.images import SIDEWAYS, ImageSource
from orgatk.sources.source import CHANNEL, DEPTH, TIME


def was_shown_turned(pixels: ImageSource, sheet: Sheet) -> bool:
    """By its tool's rule or, for a label image, where only that makes their sizes agree."""
    kind, tag = pixels.orientation()
    if tag == 1:
        return False
    stored = pixels.size()
    return kind in sheet.turns or (tag in SIDEWAYS and sheet.size == stored[::-1] != stored)


def on_their_planes(
    outlines: list[Outline], pixels: ImageSource | None, view: View
) -> list[Outline]:
    """ImageJ counts a stack's pages through its channels first, then its planes, then its times."""
    if all(o.position is None and o.channel is None and o.time is None for o in outlines):
        return outlines
    axes = pixels.axes() if pixels else {}
    unnamed_channels = view.channel is not None and view.plane is None and len(axes) == 1
    channels = axes.get(CHANNEL) or (max(axes.values()) if unnamed_channels else 1)

    def placed(outline: Outline) -> Outline:
        if outline.position is not None:
            plane, channel = divmod(outline.position, channels)
            time, plane = divmod(plane, axes.get(DEPTH, 1)) if TIME in axes else (0, plane)
            outline = replace(outline, plane=plane, channel=channel, time=time)
        if TIME not in axes:
            counts = [index for index in (outline.plane, outline.time) if index is not None]
            outline = replace(outline, plane=max(counts, default=None), time=None)
        elif DEPTH not in axes:
            outline = replace(outline, plane=None)
        return outline if CHANNEL in axes else replace(outline, channel=None)

    return list(map(placed, outlines))


def by_picture(outlines: list[Outline], view: View) -> Iterator[tuple[View, list[Outline]]]:
    """An outline with no time point is on every frame that has outlines, as ImageJ shows it."""
    channels = {outline.channel for outline in outlines}
    if view.channel is None and len(channels) == 1:
        view = replace(view, channel=channels.pop())
    times = sorted({outline.time for outline in outlines if outline.time is not None})
    planes = sorted({outline.plane or 0 for outline in outlines})
    spread = view.plane is None and any(outline.plane is not None for outline in outlines)
    for time in times if times and view.time is None else [view.time]:
        now, at = [o for o in outlines if o.time in (None, time)], replace(view, time=time)
        if spread and (times or planes != [0]):
            for plane in sorted({outline.plane or 0 for outline in now}):
                yield replace(at, plane=plane), [o for o in now if (o.plane or 0) == plane]
        elif isinstance(view.plane, int):
            yield at, [outline for outline in now if outline.plane in (None, view.plane)]
        else:
            yield at, now
