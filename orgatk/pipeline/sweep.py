"""Synthetic sets for each of the eight instance augmentation strategies."""

from dataclasses import replace

from orgatk.choices import STRATEGIES
from orgatk.data.dataset import Dataset
from orgatk.errors import OrgatkError
from orgatk.synthesis.appearance import with_appearance
from orgatk.synthesis.augment import augment_dataset
from orgatk.synthesis.painter import Painter, synthesize


def strategy_sets(labels: Dataset, painter: Painter, images: int, seed: int = 0) -> list[Dataset]:
    """All eight use the same layouts, lighting and noise, so that only the strategy differs."""
    layouts = with_appearance(labels.outlined_part().sample(images, seed))
    if len(layouts.images) < 2:
        raise OrgatkError(f"{labels.name} has fewer than the two labelled images that FID needs.")
    return [
        replace(synthesize(augment_dataset(layouts, strategy, seed), painter, seed), name=strategy)
        for strategy in STRATEGIES
    ]
