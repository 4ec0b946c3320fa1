"""One 2D picture out of channels and planes."""

import cv2
import numpy as np

from orgatk.data.view import View
from orgatk.errors import AmbiguousStackError

UNNAMED_AXES = set("IQ")


def picture_of(stack: np.ndarray, axes: str, view: View) -> np.ndarray:
    """`axes` has tifffile's letter for each. The result is YX or YXS."""
    described = f"it is a stack with the axes {axes} {stack.shape}"
    leading = [axis for axis in axes if axis not in "YXS"]
    order = [n for n, axis in enumerate(axes) if axis not in "YXS"]
    stack = stack.transpose(*order, *(axes.index(axis) for axis in "YXS" if axis in axes))
    only_channel_given = view.channel is not None and view.plane is None
    if len(leading) == 1 and leading[0] in UNNAMED_AXES and only_channel_given:
        leading = ["C"]
    planes = [axis for axis in leading if axis != "C"]
    if len(planes) > 1:
        raise AmbiguousStackError(f"{described}. Save it with only one of {' and '.join(planes)}")
    wanted = ["--channel N"] * ("C" in leading and view.channel is None)
    wanted += ["--plane N, min, max or focus"] * (bool(planes) and view.plane is None)
    if wanted:
        raise AmbiguousStackError(f"{described}. Give {', and '.join(wanted)}")
    if "C" in leading or view.channel is not None:
        if "C" in leading:
            channels = np.moveaxis(stack, leading.index("C"), 0)
        else:
            channels = np.moveaxis(stack, -1, 0) if "S" in axes else stack[None]
        stack = _taken(channels, view.channel or 0, "channel")
    return _plane_of(stack if planes else stack[None], view)


def _plane_of(planes: np.ndarray, view: View) -> np.ndarray:
    match view.plane:
        case "min":
            return planes.min(0)
        case "max":
            return planes.max(0)
        case "focus":
            return _best_focused(planes)
    return _taken(planes, int(view.plane or 0), "plane")


def _taken(stack: np.ndarray, index: int, what: str) -> np.ndarray:
    if index >= len(stack):
        raise ValueError(f"it has no {what} {index}: its {len(stack)} are counted from 0")
    return stack[index]


def _best_focused(planes: np.ndarray) -> np.ndarray:
    """Each pixel from the plane that is sharpest around it, since organoids lie at all depths."""
    picture, sharpest = planes[0].copy(), np.zeros(planes.shape[1:3], np.float32)
    for plane in planes:
        grey = np.atleast_3d(plane).mean(2, dtype=np.float32)
        edges = cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1), cv2.CV_32F)
        sharpness = cv2.GaussianBlur(edges**2, (0, 0), 8)
        better = sharpness > sharpest
        picture[better], sharpest[better] = plane[better], sharpness[better]
    return picture
