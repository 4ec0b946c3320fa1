"""How magnified a plate is, beside a model's own images. All its images are judged alike."""

import logging
from dataclasses import replace

from orgatk import limits
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.imaging.preprocessing import Preprocessing
from orgatk.imaging.softness import softness_of

log = logging.getLogger(__name__)

LEAST_OCTAVES = 0.6
"""Focus alone changes a plate's softness by up to this much."""


def zoomed(
    dataset: Dataset, preprocessing: Preprocessing, diameter: float | None = None
) -> Dataset:
    """With a zoom for each image: from `diameter`, else from calibration, else from their detail.

    The first and last are recorded as a diameter. Images that have a zoom already keep it.
    """
    if diameter and not 1 / limits.ZOOM <= diameter / preprocessing.diameter <= limits.ZOOM:
        raise OrgatkError(
            f"A diameter of {diameter:g} is over {limits.ZOOM} times away from the model's "
            f"{preprocessing.diameter:g} px. Give --diameter in pixels."
        )
    if not diameter and all(image.zoom for image in dataset.images):
        return dataset
    dataset = dataset.with_provenance(diameter=None)
    calibrated = (
        [] if diameter else [preprocessing.calibrated_zoom(image) for image in dataset.images]
    )
    if any(calibrated):
        if others := sorted({round(zoom, 2) for zoom in calibrated if zoom} - {1}):
            log.info(
                "By their calibration, images are %s times as magnified as the model's, and are "
                "resized to match",
                " to ".join(f"{zoom:g}" for zoom in dict.fromkeys((others[0], others[-1]))),
            )
        pairs = zip(dataset.images, calibrated, strict=True)
        return dataset.with_images(replace(image, zoom=zoom or 1) for image, zoom in pairs)
    if diameter := diameter or _diameter_by_detail(dataset, preprocessing):
        return at_recorded_zoom(dataset.with_provenance(diameter=diameter), preprocessing)
    return dataset.at_zoom(1)


def at_recorded_zoom(dataset: Dataset, preprocessing: Preprocessing) -> Dataset:
    """At the scale that its outlines were found at."""
    diameter = dataset.provenance.diameter
    return dataset.at_zoom(diameter / preprocessing.diameter) if diameter else dataset


def _diameter_by_detail(dataset: Dataset, preprocessing: Preprocessing) -> float | None:
    """Enlarged, debris would pass for organoids. Nothing is ever magnified by this."""
    if preprocessing.softness is None:
        return None
    octaves = softness_of(dataset) - preprocessing.softness
    if octaves < LEAST_OCTAVES:
        return None
    zoom = min(2 ** (round(2 * octaves) / 2), limits.ZOOM)
    diameter = round(zoom * preprocessing.diameter, 1)
    log.info(
        "These images hold no detail that is lost if they are shrunk %.2g times, so they are: as "
        "with --diameter %g. --diameter %g leaves them as they are",
        zoom,
        diameter,
        preprocessing.diameter,
    )
    return diameter
