"""One 2D picture out of a source's planes. A projection holds only one of them at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import cv2
import numpy as np

from orgatk.data.view import View
from orgatk.errors import AmbiguousStackError
from orgatk.sources.source import CHANNEL, TIME, UNNAMED, Scene, Source

T = TypeVar("T")


def scene_of(source: Source, view: View) -> Scene:
    return taken(source.scenes, view.scene or 0, "scene")


def planes_of(source: Source, view: View) -> Iterator[np.ndarray]:
    """The one that the view names, or all those that it projects."""
    scene = scene_of(source, view)
    axes = scene.plane_axes
    channel_axis = CHANNEL if CHANNEL in scene.axes else None
    only_channel_given = view.channel is not None and view.plane is None
    if only_channel_given and not channel_axis and len(axes) == 1 and axes[0] in UNNAMED:
        channel_axis = axes.pop()
    # Labels that name no time point or scene, as in format 1, count those as planes.
    axes += [TIME] * (view.time is None and TIME in scene.axes)
    scenes = [scene] if view.scene is not None else _alike(source.scenes)
    _require_choices(scene, view, len(axes) + (len(scenes) > 1), channel_axis)

    fixed = {TIME: taken(range(scene.axes.get(TIME, 1)), view.time or 0, "time point")}
    if channel_axis:
        fixed[channel_axis] = taken(range(scene.axes[channel_axis]), view.channel or 0, "channel")
    for number in chosen(range(scene.axes[axes[0]] if axes else len(scenes)), view):
        plane = scene.read(fixed | {axes[0]: number}) if axes else scenes[number].read(fixed)
        if view.channel is not None and not channel_axis:
            plane = taken(np.moveaxis(np.atleast_3d(plane), 2, 0), view.channel, "channel")
        yield plane


def chosen(planes: Sequence[T], view: View) -> Sequence[T]:
    return planes if isinstance(view.plane, str) else [taken(planes, view.plane or 0, "plane")]


def taken(items: Sequence[T] | np.ndarray, index: int, what: str) -> T:
    if index >= len(items):
        has = f"its {len(items)} are counted from 0" if len(items) > 1 else f"only {what} 0"
        raise ValueError(f"it has no {what} {index}: {has}")
    return items[index]


def projected(planes: Iterable[np.ndarray], how: int | str | None) -> np.ndarray:
    """`focus` takes each pixel from the plane that is sharpest around it, since organoids lie at
    all depths."""
    remaining = iter(planes)
    picture, sharpest = next(remaining), None
    for plane in remaining:
        if plane.shape != picture.shape or plane.dtype != picture.dtype:
            raise ValueError("its planes differ in size or in bit depth")
        if how == "focus":
            sharpest = _sharpness(picture) if sharpest is None else sharpest
            sharpness = _sharpness(plane)
            better = sharpness > sharpest
            picture = np.where(better[..., None] if plane.ndim == 3 else better, plane, picture)
            sharpest = np.where(better, sharpness, sharpest)
        else:
            picture = (np.minimum if how == "min" else np.maximum)(picture, plane)
    return picture


def listed(channels: Sequence[str]) -> str:
    """For a message that asks for a channel."""
    names = ", ".join(f"{index} {name}" for index, name in enumerate(channels))
    return f" ({names})" if any(channels) else ""


def _alike(scenes: Sequence[Scene]) -> list[Scene]:
    first = scenes[0]
    return [
        s for s in scenes if (s.height, s.width, s.axes) == (first.height, first.width, first.axes)
    ]


def _require_choices(scene: Scene, view: View, open_axes: int, channel_axis: str | None) -> None:
    shape = *scene.axes.values(), scene.height, scene.width
    described = f"it is a stack with the axes {''.join(scene.axes)}YX {shape}"
    if open_axes > 1:
        raise AmbiguousStackError(
            f"{described}, and nothing says which of its planes is meant. Name its axes in Fiji "
            "(Image > Hyperstacks), or save the picture on its own"
        )
    if not open_axes and view.time is not None and isinstance(view.plane, int) and view.plane:
        raise AmbiguousStackError(
            "it is a time-lapse with one plane, and each time point is an image. Leave out --plane"
        )
    wanted = [f"--channel N{listed(scene.channels)}"] * bool(channel_axis and view.channel is None)
    if open_axes and view.plane is None:
        if not scene.plane_axes:
            what = "time point" if TIME in scene.axes and view.time is None else "scene"
            wanted.append(f"--plane N for the {what} that the labels are of")
        else:
            wanted.append("--plane N, min, max or focus")
    if wanted:
        unnamed = view.plane is None and set(scene.plane_axes) & set(UNNAMED)
        hint = ". If they are time points, save them as frames (in Fiji, Image > Properties)"
        raise AmbiguousStackError(
            f"{described}. Give {', and '.join(wanted)}{hint * bool(unnamed)}"
        )


def _sharpness(plane: np.ndarray) -> np.ndarray:
    grey = np.atleast_3d(plane).mean(2, dtype=np.float32)
    edges = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), cv2.CV_32F)
    return np.nan_to_num(cv2.GaussianBlur(edges**2, (0, 0), 8), copy=False)
