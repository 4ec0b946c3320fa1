"""Split another tool's mask of a cluster, however large, into the objects that make it up.

The mask is evidence that the model lacks in `predict`: all of it is organoid, and each stretch of
its rim is some organoid's own. So a find that is too faint to keep by its score is kept if it
accounts for rim that no other does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from orgatk.data.dataset import Instance
from orgatk.data.mask import Mask
from orgatk.inference.nms import NMS_IOU

FAINTEST = 0.02
"""The least score of the finds that are tried."""
LEAST_INSIDE = 0.75
RIM_WEIGHT, LEAST_EVIDENCE = 1.5, 0.6
LEAST_SLACK, SLACK_SHARE = 2.5, 0.03
"""How far two outlines of one object may be apart: in pixels, plus a share of its diameter."""
LEAST_BULGE, LEAST_ARC = 5, 12
"""In pixels: how far a part that no find covers must stand out, and how much rim it must have."""
MOST_ROUGHNESS = 0.12
"""Of such a rim about its circle, as a share of the radius."""
LEAST_TURN = 2.7
"""In radians, roughly. A flatter rim is more often a member's own, where its outline fell short."""
BULGE_SCORE = 0.1
LEAST_COVER = 0.7
"""Where the members cover less of a mask than this, the model does not know what it shows."""


def members_of(cluster: Mask, finds: Sequence[Instance], size: tuple[int, int]) -> list[Instance]:
    """Whole objects that together fill `cluster` exactly. None, if it is not several objects.

    `size` is the image's height and width.
    """
    rim = _rim(cluster.pixels) & ~_on_border(cluster, size)
    members = _chosen(cluster, rim, finds)
    if not members:
        return []
    for disc in _bulges(cluster, rim, [member.mask for member in members]):
        if all(disc.iou(member.mask) <= NMS_IOU for member in members):
            members.append(Instance(disc, members[0].category, BULGE_SCORE))
    covered = Mask.union([member.mask for member in members]).shared_area(cluster)
    if len(members) < 2 or covered < LEAST_COVER * cluster.area:
        return []
    masks = _filling(cluster, [member.mask for member in members])
    return [replace(member, mask=mask) for member, mask in zip(members, masks, strict=True)]


def _chosen(cluster: Mask, rim: np.ndarray, finds: Sequence[Instance]) -> list[Instance]:
    inside = {find: find.mask.shared_area(cluster) / find.mask.area for find in finds}
    chosen: list[Instance] = []
    unexplained = rim.copy()
    for find in sorted(finds, key=lambda find: -find.confidence * inside[find] ** 4):
        if inside[find] < LEAST_INSIDE or any(find.mask.iou(c.mask) > NMS_IOU for c in chosen):
            continue
        window, distance = _distance_from(find.mask, cluster)
        own = unexplained[window] & (distance <= _slack(find.mask))
        share = np.count_nonzero(own) / np.count_nonzero(_rim(find.mask.pixels))
        if find.confidence * inside[find] ** 2 + RIM_WEIGHT * share >= LEAST_EVIDENCE:
            chosen.append(find)
            unexplained[window] &= ~own
    return chosen


def _bulges(cluster: Mask, rim: np.ndarray, members: Sequence[Mask]) -> Iterator[Mask]:
    """A disc for each round part that sticks out from under the members."""
    bare = cluster.pixels & ~Mask.union(members).within(*cluster.box)
    depth = cv2.distanceTransform((bare | ~cluster.pixels).view(np.uint8), cv2.DIST_L2, 3)
    standing_out = bare & (depth > LEAST_SLACK)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(standing_out.view(np.uint8))
    for number in range(1, count):
        left, top, width, height, _ = stats[number]
        window = np.s_[top : top + height, left : left + width]
        part = parts[window] == number
        arc = np.argwhere(part & rim[window])[:, ::-1] + (left, top)
        if len(arc) < LEAST_ARC or depth[window][part].max() < LEAST_BULGE:
            continue
        centre, radius, roughness = _circle_through(arc)
        if roughness <= MOST_ROUGHNESS * radius and len(arc) >= LEAST_TURN * radius:
            drawn = np.zeros(cluster.pixels.shape, np.uint8)
            cv2.circle(drawn, np.rint(centre).astype(int).tolist(), round(radius), (1,), cv2.FILLED)
            disc = Mask.trimmed(drawn.view(bool) & cluster.pixels, cluster.x, cluster.y)
            if disc.area >= LEAST_INSIDE * np.count_nonzero(drawn) > 0:
                yield disc


def _circle_through(points: np.ndarray) -> tuple[np.ndarray, float, float]:
    """By least squares: its centre and radius, and how far the points stray from it."""
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, np.square(points).sum(1), rcond=None)[0][:2]
    radii = np.linalg.norm(points - centre, axis=1)
    return centre, float(radii.mean()), float(radii.std())


def _filling(cluster: Mask, members: Sequence[Mask]) -> list[Mask]:
    """Each cut to the cluster, and given the cluster's bare pixels that are nearest to it."""
    from skimage.segmentation import watershed

    owners = np.zeros(cluster.pixels.shape, np.int32)
    for number, member in enumerate(members, 1):
        owners[member.within(*cluster.box)] = number
    bare = cluster.pixels & (owners == 0)
    nearest = watershed(np.zeros(owners.shape), owners) * bare
    return [
        Mask.trimmed(
            member.within(*cluster.box) & cluster.pixels | (nearest == number), cluster.x, cluster.y
        )
        for number, member in enumerate(members, 1)
    ]


def _distance_from(mask: Mask, cluster: Mask) -> tuple[tuple[slice, slice], np.ndarray]:
    """A window on the cluster's pixels around `mask`, and each one's distance from it."""
    reach = int(_slack(mask)) + 1
    left, top = np.maximum(np.subtract(mask.box[:2], reach), cluster.box[:2]).tolist()
    right, bottom = np.minimum(np.add(mask.box[2:], reach), cluster.box[2:]).tolist()
    outside = ~mask.within(left, top, right, bottom)
    window = np.s_[top - cluster.y : bottom - cluster.y, left - cluster.x : right - cluster.x]
    return window, cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, 3)


def _slack(mask: Mask) -> float:
    return LEAST_SLACK + SLACK_SHARE * mask.diameter


def _rim(pixels: np.ndarray) -> np.ndarray:
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    core = cv2.erode(
        pixels.astype(np.uint8), cross, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
    return pixels & (core == 0)


def _on_border(mask: Mask, size: tuple[int, int]) -> np.ndarray:
    """Where the image's border cuts a mask, its rim is no object's."""
    rows, columns = np.ogrid[mask.slices]
    return (rows < 1) | (rows >= size[0] - 1) | (columns < 1) | (columns >= size[1] - 1)
