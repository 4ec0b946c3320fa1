"""The images that a source gives: one for each scene and time point."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from orgatk.data.view import View
from orgatk.sources.source import CHANNEL, DEPTH, TIME, Scene, Source

log = logging.getLogger(__name__)

_BRIGHTFIELD = re.compile(
    r"bright[-_ ]?field|transmi(tted|ssion)|phase|oblique"
    r"|(?<![a-z])(bf|tl|td|dia|dic|ph|trans|bright|t[-_ ]?pmt|esid)(?![a-z])",
    re.IGNORECASE,
)
_SCENE_WELL = re.compile(r"(?:well[-_ ]?)?([A-P]\d\d?)(?:[-_ #].*)?", re.IGNORECASE)


class Chooser:
    """Picks the channel and plane that the user left open, where only one choice makes sense."""

    def __init__(self, asked: View) -> None:
        self.asked, self.said = asked, set[str]()

    def views(self, source: Source) -> Iterator[tuple[Scene, View]]:
        several = len(source.scenes) > 1
        wells = _wells(source.scenes)
        for number, (scene, well) in enumerate(zip(source.scenes, wells, strict=True)):
            view = replace(
                self.asked,
                channel=self.channel(scene.channels if CHANNEL in scene.axes else ()),
                plane=self.plane(scene.plane_axes == [DEPTH]),
                scene=number if several else None,
                scene_name=scene.name if several else None,
                well=well,
            )
            for time in range(scene.axes[TIME]) if TIME in scene.axes else [None]:
                yield scene, replace(view, time=time)

    def channel(self, names: Sequence[str]) -> int | None:
        bright = [index for index, name in enumerate(names) if _BRIGHTFIELD.search(name)]
        if self.asked.channel is not None or len(bright) != 1:
            return self.asked.channel
        self.say(f"Using channel {bright[0]}, {names[bright[0]]}. For another, give --channel N")
        return bright[0]

    def plane(self, has_depth: bool) -> int | str | None:
        if self.asked.plane is not None or not has_depth:
            return self.asked.plane
        self.say("Taking each part of a z-stack from its sharpest plane. See --plane for others")
        return "focus"

    def say(self, message: str) -> None:
        if message not in self.said:
            self.said.add(message)
            log.info("%s", message)


def _wells(scenes: Sequence[Scene]) -> list[str | None]:
    """Software that has no plate model names its positions after their wells, as in B3-Site_0."""
    matches = [_SCENE_WELL.fullmatch(scene.name or "") for scene in scenes]
    names = [match[1].upper() for match in matches if match]
    # P1, P2 and so on are what ZEN calls positions.
    if len(names) < len(scenes) or all(name.startswith("P") for name in names):
        return [scene.well for scene in scenes]
    return [scene.well or name for scene, name in zip(scenes, names, strict=True)]
