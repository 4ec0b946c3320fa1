"""Reference points taken from another category, such as the nuclei of cells."""

from dataclasses import replace

import numpy as np
import scipy  # Its subpackages load on first use, and take half a second.
import skimage

from orgatk.data.dataset import Dataset, Image
from orgatk.data.mask import Mask
from orgatk.errors import OrgatkError

NECK_SHARE = 0.8
"""Two blobs are two where the neck between them is narrower than this share of the smaller."""


def require_points(dataset: Dataset, name: str) -> None:
    names = [category.name for category in dataset.used_categories()]
    if name not in names or len(names) < 2:
        raise OrgatkError(
            f"--points needs objects of the category {name!r}, and of another to outline. "
            f"{dataset.name} has {', '.join(map(repr, names))}."
        )


def with_points(dataset: Dataset, name: str | None) -> Dataset:
    """The objects of the named category become points of the others, and are objects no more."""
    markers = {category.id for category in dataset.categories if category.name == name}
    if not markers:
        return dataset
    return dataset.with_images(_assigned(image, markers) for image in dataset.images)


def blob_centres(mask: Mask) -> np.ndarray:
    """(blobs, 2): a watershed of the distance to the edge, flooded from its distinct tops."""
    depth = scipy.ndimage.distance_transform_edt(np.pad(mask.pixels, 1))
    seeds = np.zeros(depth.shape, np.int32)
    tops = np.argwhere(
        (depth == scipy.ndimage.maximum_filter(depth, 3)) & (depth > depth.max() / 3)
    )
    for row, column in sorted(tops.tolist(), key=lambda top: -depth[tuple(top)]):
        plateaus = scipy.ndimage.label(
            depth >= NECK_SHARE * depth[row, column] - 0.5, np.ones((3, 3))
        )[0]
        if not seeds[plateaus == plateaus[row, column]].any():
            seeds[row, column] = seeds.max() + 1
    basins = skimage.segmentation.watershed(-depth, seeds, connectivity=2, mask=depth > 0)
    centres = scipy.ndimage.center_of_mass(depth > 0, basins, range(1, seeds.max() + 1))
    return np.array(centres)[:, ::-1] + (mask.x - 0.5, mask.y - 0.5)


def _assigned(image: Image, markers: set[int]) -> Image:
    """One point an object by the Hungarian method, and each spare one to the nearest."""
    others = [instance for instance in image.instances if instance.category not in markers]
    cells = [instance for instance in others if not instance.ignored]
    blobs = [blob_centres(i.mask) for i in image.objects if i.category in markers]
    if not (cells and blobs):
        return replace(image, instances=tuple(others))
    points = np.concatenate(blobs)
    distances = scipy.spatial.distance.cdist(points, [cell.mask.centroid for cell in cells])
    owners = distances.argmin(1)
    matched, partners = scipy.optimize.linear_sum_assignment(distances)
    owners[matched] = partners
    marked = {
        cell: replace(cell, points=tuple(map(tuple, points[owners == index].tolist())))
        for index, cell in enumerate(cells)
    }
    return replace(image, instances=tuple(marked.get(instance, instance) for instance in others))
