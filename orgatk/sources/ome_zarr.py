"""OME-Zarr folders: one image, several that bioformats2raw wrote, or a plate."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from orgatk.sources.calibration import microns, seconds
from orgatk.sources.source import CHANNEL, DEPTH, TIME, UNNAMED, Position, Scene, Source

LETTERS = {"t": TIME, "c": CHANNEL, "z": DEPTH, "y": "Y", "x": "X"}
TYPES = {"time": TIME, "channel": CHANNEL}


def open_source(path: Path) -> Source:
    root: Any = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    about = _about(root)
    if "multiscales" in about:
        scenes = [_scene(root)]
    elif "plate" in about:
        wells = (well["path"] for well in about["plate"]["wells"])
        scenes = [scene for well in wells for scene in _sites(root[well], well)]
    elif "well" in about:
        scenes = _sites(root, "/".join(path.parts[-2:]))
    elif "bioformats2raw.layout" in about:
        names = itertools.takewhile(lambda name: name in root, map(str, itertools.count()))
        scenes = [_scene(root[name]) for name in names]
    else:
        raise ValueError("it is Zarr without the OME metadata that says what its axes are")
    return Source("OME-Zarr", scenes)


def _about(group: Any) -> dict[str, Any]:
    """From version 0.5, the metadata is under one key."""
    attributes = group.attrs.asdict()
    return attributes.get("ome", attributes)


def _sites(well: Any, path: str) -> list[Scene]:
    """A well's path is its row and its column."""
    sites = (image["path"] for image in _about(well)["well"]["images"])
    return [_scene(well[site], f"{path}/{site}", path.replace("/", "")) for site in sites]


def _scene(group: Any, name: str | None = None, well: str | None = None) -> Scene:
    about, spare = _about(group), iter(UNNAMED)
    pyramid = about["multiscales"][0]
    finest = pyramid["datasets"][0]
    array = group[finest["path"]]
    # Before version 0.4 an axis was only a name, and before 0.3 there were always five.
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", LETTERS)]
    letters = [
        TYPES.get(axis.get("type", "")) or LETTERS.get(axis["name"].lower()) or next(spare)
        for axis in axes
    ]
    sizes = dict(zip(letters, array.shape, strict=True))
    scale = np.ones(len(axes))
    for level in finest, pyramid:
        for change in level.get("coordinateTransformations", ()):
            scale *= change.get("scale", 1)
    steps = {
        a: (step, axis.get("unit")) for a, step, axis in zip(letters, scale, axes, strict=True)
    }
    across, down = (microns(step, step, unit) for step, unit in (steps["X"], steps["Y"]))

    def read(position: Position) -> np.ndarray:
        plane = array[tuple(slice(None) if a in "YX" else position.get(a, 0) for a in letters)]
        if sizes.get(DEPTH, 1) == 1 and (plane == (array.fill_value or 0)).all():
            raise ValueError("the plane is blank, as one that was never saved is")
        return plane.T if letters.index("X") < letters.index("Y") else plane

    return Scene(
        sizes["Y"],
        sizes["X"],
        read,
        {axis: size for axis, size in sizes.items() if axis not in "YX"},
        name=name or pyramid.get("name"),
        well=well,
        channels=[each.get("label", "") for each in about.get("omero", {}).get("channels", ())],
        pixel_size=microns(across, down),
        interval=seconds(*steps[TIME]) if TIME in steps else None,
    )
