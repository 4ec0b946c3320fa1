"""FID, KID and ΔFID of several sets of images against a real one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orgatk import __version__
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.metrics.change import FEWEST_FOR_INTERVAL, Verdict, changes
from orgatk.metrics.distances import frechet_distance, kernel_distance
from orgatk.metrics.feature_cache import cached
from orgatk.models.inception import Inception
from orgatk.progress import track
from orgatk.resuming.digest import digest, picture_stamp

log = logging.getLogger(__name__)

BATCH = {"cpu": 4, "cuda": 64}
SMALL_SET = 2048
"""With fewer images than features, a covariance lacks whole directions."""


@dataclass(frozen=True)
class Distance:
    name: str
    images: int
    fid: float
    kid: float
    delta_fid: float | None
    """In percent, and None where the baseline's FID is 0."""
    delta_fid_interval: tuple[float, float] | None
    verdict: Verdict


def compare(
    real: Dataset, others: Sequence[Dataset], network: Inception, seed: int = 0
) -> list[Distance]:
    """ΔFID is against the set made with the strategy `none`, or else the first."""
    key = digest(__version__, network.identity, [picture_stamp(image) for image in real.images])
    real_features = cached(key, lambda: features(real, network))
    each = [features(other, network) for other in others]
    strategies = [other.provenance.strategy for other in others]
    baseline = strategies.index("none") if "none" in strategies else 0
    _caution(len(real_features), list(map(len, each)))
    return [
        Distance(
            other.name,
            len(theirs),
            round(frechet_distance(real_features, theirs), 6),
            kernel_distance(real_features, theirs),
            *change,
        )
        for other, theirs, change in zip(
            others, each, changes(real_features, each, baseline, seed), strict=True
        )
    ]


def _caution(real_size: int, sizes: Sequence[int]) -> None:
    if (fewest := min(real_size, *sizes)) < FEWEST_FOR_INTERVAL:
        log.warning(
            "A set has only %d images, so FID is mostly chance. Give each at least %d",
            *(fewest, FEWEST_FOR_INTERVAL),
        )
    elif fewest < SMALL_SET:
        log.warning(
            "On as few as %d images FID is too high. Compare it only between sets of one size",
            fewest,
        )
    if len(set(sizes)) > 1:
        log.info("The sets differ in size, so each dFID is from as many images as the smaller has")


def require_comparable(dataset: Dataset) -> None:
    """Refuse too few images, or a broken one, before any features are computed."""
    if len(dataset.images) < 2:
        raise OrgatkError(f"{dataset.name} has fewer than the two images that FID needs.")
    for image in track(dataset.images, "Checking images"):
        image.read()


def features(dataset: Dataset, network: Inception) -> np.ndarray:
    size = BATCH.get(network.device.type, BATCH["cpu"])
    rows, waiting = [], []
    for image in track(dataset.images, f"Features of {dataset.name}"):
        waiting.append(image.read())
        if len(waiting) == size or image is dataset.images[-1]:
            rows.append(network(waiting))
            waiting = []
    return np.concatenate(rows)
