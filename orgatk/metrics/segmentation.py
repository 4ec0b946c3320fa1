"""The scores of predictions against the truth. docs/scores.md defines them."""

import numpy as np

from orgatk.metrics.biases import area_errors, count_errors, recall_by_size
from orgatk.metrics.matching import IOU_STEPS, Comparison
from orgatk.metrics.tally import Tally

RECALL_STEPS = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(10, 96, 2) / 100
NEARLY_BEST_F1 = 0.01


def score(comparison: Comparison, min_score: float) -> dict[str, float]:
    """mAP uses every prediction, and the rest those from `min_score` on."""
    precision, tally = average_precision(comparison), Tally(comparison, min_score)
    ap_dsb = {f"ap_dsb{100 * step:.0f}": tally.ap_dsb(step) for step in IOU_STEPS}
    shares = {"map": precision.mean(), "ap50": precision[0], "ap75": precision[5]}
    shares |= {"f1": tally.f1(), "dice": tally.dice(), "aji": tally.aji()}
    if comparison.severe.any():
        shares["severe_recall"] = tally.severe_recall()
    shares |= {"ap_dsb": np.mean(list(ap_dsb.values())), **ap_dsb}
    shares["sbd"] = tally.symmetric_best_dice()
    scores = {name: 100 * share for name, share in shares.items()}
    scores |= count_errors(tally) | area_errors(tally) | recall_by_size(tally)
    return {name: round(float(value), 2) for name, value in scores.items()}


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
