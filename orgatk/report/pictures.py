"""The pictures in a page, which share a budget of pixels."""

import base64
import math
from collections.abc import Sequence

import cv2
import numpy as np

from orgatk.analysis.overlay import shrunk
from orgatk.report.review import Review

PIXELS_IN_PAGE = 420_000_000
"""Enough for 96 wells of 2,048 x 2,048 px."""
SHARE_FOR_DOUBTFUL = 0.25
LONGEST_SIDE = 8192
"""Browsers draw larger pictures slowly, or not at all."""
SHORTEST_SIDE = 128


def picture_sides(reviews: Sequence[Review], full_size: bool = False) -> list[int]:
    """The longer side of each picture. Over the budget, only the least certain stay whole."""
    sides = np.array([max(review.image.height, review.image.width, 1) for review in reviews])
    whole = sides.clip(max=LONGEST_SIDE)
    areas = [review.image.height * review.image.width for review in reviews] * (whole / sides) ** 2
    if full_size or areas.sum() <= PIXELS_IN_PAGE:
        return whole.tolist()
    order = np.argsort([-review.doubt for review in reviews], kind="stable")
    others = order[areas[order].cumsum() > SHARE_FOR_DOUBTFUL * PIXELS_IN_PAGE]
    side = math.isqrt(int((1 - SHARE_FOR_DOUBTFUL) * PIXELS_IN_PAGE / len(others)))
    whole[others] = whole[others].clip(max=max(side, SHORTEST_SIDE))
    return whole.tolist()


def jpeg_quality(sides: Sequence[int]) -> int:
    """A small page has room for the faint detail that stronger compression smears."""
    return 95 if sum(side**2 for side in sides) <= PIXELS_IN_PAGE / 4 else 80


def jpeg_url(pixels: np.ndarray, side: int, quality: int) -> str:
    picture = shrunk(pixels, side)[..., ::-1]
    data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
