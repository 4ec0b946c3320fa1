"""How a labelling tool showed an image: which way up, and which page of a stack."""

from dataclasses import replace

from orgatk.data.view import View
from orgatk.formats.tools.sheet import Outline, Sheet
from orgatk.sources.images import SIDEWAYS, ImageSource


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
    """ImageJ counts a stack's pages through its channels first."""
    if all(outline.position is None and outline.channel is None for outline in outlines):
        return outlines
    axes = pixels.axes() if pixels else {}
    unnamed_channels = view.channel is not None and view.plane is None and len(axes) == 1
    channels = axes.get("C") or (max(axes.values()) if unnamed_channels else 1)

    def placed(outline: Outline) -> Outline:
        if outline.position is not None:
            plane, channel = divmod(outline.position, channels)
            outline = replace(outline, plane=plane, channel=channel)
        return outline if "C" in axes else replace(outline, channel=None)

    return list(map(placed, outlines))
