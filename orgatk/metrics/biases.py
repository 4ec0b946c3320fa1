"""The errors that a mean hides: in counts, in areas, and among objects of one size."""

import math

import numpy as np

from orgatk.metrics.tally import Tally

SIZES = "small", "medium", "large"
FEWEST_TO_QUARTER = 4


def count_errors(tally: Tally) -> dict[str, float]:
    """Differences are in objects an image, and biases in percent of the true count."""
    differences = tally.found - tally.true
    errors = {
        "count_difference": differences.mean(),
        "abs_count_difference": np.abs(differences).mean(),
        "count_bias": _bias(tally.found, tally.true),
    }
    filled = tally.true > 0
    if filled.sum() >= FEWEST_TO_QUARTER:
        # Images that tie at the limit are all in, so that their order does not matter.
        most = np.quantile(tally.true[filled], 0.25, method="inverted_cdf")
        sparse = filled & (tally.true <= most)
        errors["sparse_count_bias"] = _bias(tally.found[sparse], tally.true[sparse])
    if not filled.all():
        errors["finds_in_empty"] = tally.found[~filled].mean()
    return errors


def area_errors(tally: Tally) -> dict[str, float]:
    """In percent: of all the area, and the median of the objects that were found."""
    errors = {"area_bias": _bias(tally.found_area, tally.true_area)}
    if len(tally.hits.rows):
        found, true = tally.comparison.found.areas, tally.comparison.true.areas
        ratios = found[tally.hits.rows] / true[tally.hits.columns]
        errors["object_area_bias"] = 100 * (np.median(ratios) - 1)
    return errors


def recall_by_size(tally: Tally) -> dict[str, float]:
    """In percent, for each third of the true objects, with the diameters between the thirds.

    COCO's fixed sizes would put all of one microscope's objects in one group.
    """
    areas = tally.comparison.true.areas
    is_found = np.bincount(tally.hits.columns, minlength=len(areas))[tally.wanted]
    areas = areas[tally.wanted]
    lower, upper = np.quantile(areas, (1 / 3, 2 / 3))
    groups = areas < lower, (lower <= areas) & (areas <= upper), areas > upper
    recalls = {
        f"recall_{size}": 100 * is_found[group].mean()
        for size, group in zip(SIZES, groups, strict=True)
        if group.any()
    }
    return recalls | {"small_under_px": _diameter(lower), "large_over_px": _diameter(upper)}


def _bias(found: np.ndarray, true: np.ndarray) -> float:
    return 100 * (found.sum() / true.sum() - 1)


def _diameter(area: float) -> float:
    return 2 * math.sqrt(area / math.pi)
