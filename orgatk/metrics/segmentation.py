"""The scores of predictions against the truth. docs/scores.md defines them."""

import numpy as np

from orgatk.metrics.matching import HIT_IOU, IOU_STEPS, Comparison, highest

RECALL_STEPS = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(10, 96, 2) / 100
NEARLY_BEST_F1 = 0.01


class Tally:
    """The pairs at one score, and sums over each image that holds a truth or a prediction."""

    def __init__(self, comparison: Comparison, min_score: float) -> None:
        self.comparison, self.wanted = comparison, comparison.wanted
        self.pairs, self.counted = comparison.pairs(min_score)
        self.found, self.true = self._of_found(self.counted), self._of_true(self.wanted)
        self.objects = self.found + self.true

    def f1(self) -> float:
        return self._mean(2 * self._of_pairs(self.pairs.iou > HIT_IOU), self.objects)

    def dice(self) -> float:
        return _dice(self.pairs.iou).sum() / (self.objects.sum() - len(self.pairs.iou))

    def aji(self) -> float:
        common = self._of_pairs(self.pairs.shared * (self.pairs.iou > HIT_IOU))
        found, true = self.comparison.found.areas, self.comparison.true.areas
        total = self._of_found(found * self.counted) + self._of_true(true * self.wanted)
        return self._mean(common, total - common)

    def severe_recall(self) -> float:
        severe = self.comparison.severe
        ious = highest(self.pairs.columns, self.pairs.iou, len(severe))[severe]
        return np.mean(ious[:, None] > IOU_STEPS)

    def ap_dsb(self, least_iou: float) -> float:
        hits = self._of_pairs(self.pairs.iou > least_iou)
        return self._mean(hits, self.objects - hits)

    def symmetric_best_dice(self) -> float:
        links = self.comparison.links[self.counted[self.comparison.links.rows]]
        found = self._of_found(highest(links.rows, _dice(links.iou), len(self.counted)))
        true = self._of_true(highest(links.columns, _dice(links.iou), len(self.wanted)))
        both = np.minimum(found / np.maximum(self.found, 1), true / np.maximum(self.true, 1))
        return both[self.objects > 0].mean()

    def _mean(self, parts: np.ndarray, wholes: np.ndarray) -> float:
        return np.mean(parts[self.objects > 0] / wholes[self.objects > 0])

    def _of_found(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.comparison.found.images, values, self.comparison.image_count)

    def _of_true(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.comparison.true.images, values, self.comparison.image_count)

    def _of_pairs(self, values: np.ndarray) -> np.ndarray:
        images = self.comparison.found.images[self.pairs.rows]
        return np.bincount(images, values, self.comparison.image_count)


def score(comparison: Comparison, min_score: float) -> dict[str, float]:
    """In percent, but for the counts. mAP uses every prediction, and the rest `min_score` on."""
    precision, tally = average_precision(comparison), Tally(comparison, min_score)
    ap_dsb = {f"ap_dsb{100 * step:.0f}": tally.ap_dsb(step) for step in IOU_STEPS}
    shares = {"map": precision.mean(), "ap50": precision[0], "ap75": precision[5]}
    shares |= {"f1": tally.f1(), "dice": tally.dice(), "aji": tally.aji()}
    if comparison.severe.any():
        shares["severe_recall"] = tally.severe_recall()
    shares |= {"ap_dsb": np.mean(list(ap_dsb.values())), **ap_dsb}
    shares["sbd"] = tally.symmetric_best_dice()
    differences = tally.found - tally.true
    return {name: round(100 * float(share), 2) for name, share in shares.items()} | {
        "count_difference": round(float(differences.mean()), 2),
        "abs_count_difference": round(float(np.abs(differences).mean()), 2),
    }


def best_threshold(comparison: Comparison) -> float:
    """The middle of the thresholds with nearly the best F1: on few images the peak is luck."""
    f1 = np.array([Tally(comparison, threshold).f1() for threshold in THRESHOLDS])
    return round(float(np.median(THRESHOLDS[f1 >= f1.max() - NEARLY_BEST_F1])), 2)


def average_precision(comparison: Comparison) -> np.ndarray:
    """COCO mask AP at each IoU step, averaged over categories, with no cap on detections."""
    order = np.argsort(-comparison.scores, kind="stable")
    order = order[comparison.judged[order]]
    hits, categories = comparison.coco_hits()[:, order], comparison.found.categories[order]
    excused = comparison.in_ignored[order] >= IOU_STEPS[:, None]
    truths = comparison.true.categories[comparison.wanted]
    curves = [
        [
            _area_under_curve(hit[(categories == category) & (hit | ~excuse)], count)
            for hit, excuse in zip(hits, excused, strict=True)
        ]
        for category, count in zip(*np.unique(truths, return_counts=True), strict=True)
    ]
    return np.mean(curves, axis=0)


def _area_under_curve(hits: np.ndarray, truths: int) -> float:
    found = hits.cumsum()
    precision = np.append(found / np.arange(1, len(hits) + 1), 0)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[np.searchsorted(found / truths, RECALL_STEPS)].mean())


def _dice(iou: np.ndarray) -> np.ndarray:
    return 2 * iou / (1 + iou)
