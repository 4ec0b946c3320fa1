"""What each image comes to at one threshold."""

import numpy as np

from orgatk.metrics.matching import HIT_IOU, IOU_STEPS, Comparison, highest

COUNT_COLUMNS = "true", "found", "matched", "false", "missed", "true_area_px", "found_area_px"
IMAGE_COLUMNS = *COUNT_COLUMNS, "f1", "aji"


class Tally:
    """Scores are from 0 to 1. Means are over the images that hold a truth or a prediction."""

    def __init__(self, comparison: Comparison, min_score: float) -> None:
        self.comparison, self.wanted = comparison, comparison.wanted
        self.pairs, self.counted = comparison.pairs(min_score)
        is_hit = self.pairs.iou > HIT_IOU
        self.hits = self.pairs[is_hit]
        self.found, self.true = self._of_found(self.counted), self._of_true(self.wanted)
        self.found_area = self._of_found(comparison.found.areas * self.counted)
        self.true_area = self._of_true(comparison.true.areas * self.wanted)
        self.matched = self._of_pairs(is_hit)
        self.matched_area = self._of_pairs(self.pairs.shared * is_hit)
        self.objects = self.found + self.true

    def f1(self) -> float:
        return self._mean(self._f1s())

    def dice(self) -> float:
        return _dice(self.pairs.iou).sum() / (self.objects.sum() - len(self.pairs.iou))

    def aji(self) -> float:
        return self._mean(self._ajis())

    def severe_recall(self) -> float:
        severe = self.comparison.severe
        ious = highest(self.pairs.columns, self.pairs.iou, len(severe))[severe]
        return np.mean(ious[:, None] > IOU_STEPS)

    def ap_dsb(self, least_iou: float) -> float:
        hits = self._of_pairs(self.pairs.iou > least_iou)
        return self._mean(_shares(hits, self.objects - hits))

    def symmetric_best_dice(self) -> float:
        links = self.comparison.links[self.counted[self.comparison.links.rows]]
        found = self._of_found(highest(links.rows, _dice(links.iou), len(self.counted)))
        true = self._of_true(highest(links.columns, _dice(links.iou), len(self.wanted)))
        return self._mean(np.minimum(_shares(found, self.found), _shares(true, self.true)))

    def by_image(self) -> list[dict[str, float | None]]:
        """F1 and AJI are in percent, and None for an image with no object on either side."""
        wrong = self.found - self.matched, self.true - self.matched
        counts = self.true, self.found, self.matched, *wrong, self.true_area, self.found_area
        scores = np.round(100 * np.column_stack([self._f1s(), self._ajis()]), 2).tolist()
        return [
            dict(zip(IMAGE_COLUMNS, own + (shares if any(own) else [None, None]), strict=True))
            for own, shares in zip(np.array(counts, int).T.tolist(), scores, strict=True)
        ]

    def _f1s(self) -> np.ndarray:
        return _shares(2 * self.matched, self.objects)

    def _ajis(self) -> np.ndarray:
        return _shares(self.matched_area, self.found_area + self.true_area - self.matched_area)

    def _mean(self, of_each_image: np.ndarray) -> float:
        return of_each_image[self.objects > 0].mean()

    def _of_found(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.comparison.found.images, values, self.comparison.image_count)

    def _of_true(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.comparison.true.images, values, self.comparison.image_count)

    def _of_pairs(self, values: np.ndarray) -> np.ndarray:
        images = self.comparison.found.images[self.pairs.rows]
        return np.bincount(images, values, self.comparison.image_count)


def _shares(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return parts / np.maximum(wholes, 1)


def _dice(iou: np.ndarray) -> np.ndarray:
    return 2 * iou / (1 + iou)
