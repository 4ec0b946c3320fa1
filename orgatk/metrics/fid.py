"""FID, KID and ΔFID of several sets of images against a real one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orgatk import __version__
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.metrics.distances import frechet_distance, kernel_distance
from orgatk.metrics.feature_cache import cached
from orgatk.models.inception import Inception
from orgatk.progress import track
from orgatk.resuming.digest import digest, picture_stamp

BATCH = {"cpu": 4, "cuda": 64}


@dataclass(frozen=True)
class Distance:
    name: str
    images: int
    fid: float
    kid: float
    delta_fid: float | None
    """In percent (Eq. 16), and None where the baseline's FID is 0."""


def compare(real: Dataset, others: Sequence[Dataset], network: Inception) -> list[Distance]:
    """ΔFID is against the set made with the strategy `none`, or else the first."""
    key = digest(__version__, network.identity, [picture_stamp(image) for image in real.images])
    real_features = cached(key, lambda: features(real, network))
    each = [features(other, network) for other in others]
    fids = [round(frechet_distance(real_features, other), 6) for other in each]
    strategies = [other.provenance.strategy for other in others]
    base = fids[strategies.index("none") if "none" in strategies else 0]
    return [
        Distance(
            other.name,
            len(theirs),
            fid,
            kernel_distance(real_features, theirs),
            0.0 if fid == base else 100 * (fid - base) / base if base else None,
        )
        for other, theirs, fid in zip(others, each, fids, strict=True)
    ]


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
