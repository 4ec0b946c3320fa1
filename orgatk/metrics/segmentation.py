"""The scores of predictions against the truth. docs/scores.md defines them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orgatk.metrics.matching import HIT_IOU, IOU_STEPS, Comparison

RECALL_STEPS = np.linspace(0, 1, 101)
THRESHOLDS = np.arange(10, 96, 2) / 100
NEARLY_BEST_F1 = 0.01

Shares = dict[str, np.floating]


def score(comparisons: Sequence[Comparison], min_score: float) -> dict[str, float]:
    """mAP uses every prediction, and the rest those at or over `min_score`."""
    precision = average_precision(comparisons)
    scores = {"map": precision.mean(), "ap50": precision[0], "ap75": precision[5]}
    scores |= _paired_scores(comparisons, min_score) | _challenge_scores(comparisons, min_score)
    differences = np.array([np.sum(c.counted(min_score)) - len(c.true_areas) for c in comparisons])
    return {name: round(100 * float(value), 2) for name, value in scores.items()} | {
        "count_difference": round(float(differences.mean()), 2),
        "abs_count_difference": round(float(np.abs(differences).mean()), 2),
    }


def severe_only(comparison: Comparison) -> Comparison:
    """Without the other truths, and without the predictions that fit one of those best."""
    columns = comparison.severe
    best = comparison.iou.max(1, initial=0)
    rows = (best > 0) & (comparison.iou[:, columns].max(1, initial=0) == best)
    return replace(
        comparison,
        **{
            n: getattr(comparison, n)[rows] for n in ("scores", "categories", "areas", "in_ignored")
        },
        **{n: getattr(comparison, n)[columns] for n in ("true_categories", "true_areas", "severe")},
        **{n: getattr(comparison, n)[rows][:, columns] for n in ("shared", "iou")},
    )


def best_threshold(comparisons: Sequence[Comparison]) -> float:
    """The middle of the thresholds with nearly the best F1: on few images the peak is luck."""
    f1 = np.array([_paired_scores(comparisons, threshold)["f1"] for threshold in THRESHOLDS])
    return round(float(np.median(THRESHOLDS[f1 >= f1.max() - NEARLY_BEST_F1])), 2)


def average_precision(comparisons: Sequence[Comparison]) -> np.ndarray:
    """COCO mask AP at each IoU step, averaged over categories, with no cap on detections."""
    order = np.argsort(-np.concatenate([c.scores for c in comparisons]), kind="stable")
    hits = np.concatenate([c.coco_matches() >= 0 for c in comparisons], axis=1)[:, order]
    excused = np.concatenate([c.in_ignored for c in comparisons])[order] >= IOU_STEPS[:, None]
    categories = np.concatenate([c.categories for c in comparisons])[order]
    truths = np.concatenate([c.true_categories for c in comparisons])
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


def _paired_scores(comparisons: Sequence[Comparison], min_score: float) -> Shares:
    f1, aji, dice, severe_ious = [], [], [], []
    for comparison in comparisons:
        rows, columns = comparison.pairs(min_score)
        iou = comparison.iou[rows, columns]
        hit = iou > HIT_IOU
        counted = comparison.counted(min_score)
        objects = counted.sum() + len(comparison.true_areas)
        if not objects:
            continue
        common = comparison.shared[rows[hit], columns[hit]].sum()
        f1.append(2 * hit.sum() / objects)
        aji.append(
            common / (comparison.areas[counted].sum() + comparison.true_areas.sum() - common)
        )
        dice += [*(2 * iou / (1 + iou)), *[0] * (objects - 2 * len(rows))]
        by_truth = np.zeros(len(comparison.true_areas))
        by_truth[columns] = iou
        severe_ious += list(by_truth[comparison.severe])
    scores = {"f1": np.mean(f1), "dice": np.mean(dice), "aji": np.mean(aji)}
    if severe_ious:
        scores["severe_recall"] = np.mean(np.array(severe_ious)[:, None] > IOU_STEPS)
    return scores


def _challenge_scores(comparisons: Sequence[Comparison], min_score: float) -> Shares:
    """AP_dsb of the Data Science Bowl, and the leaf segmentation challenge's SBD."""
    by_iou, best_dice = [], []
    for comparison in comparisons:
        iou = comparison.iou[comparison.counted(min_score)]
        if objects := sum(iou.shape):
            hits = (comparison.iou[comparison.pairs(min_score)][:, None] > IOU_STEPS).sum(0)
            by_iou.append(hits / (objects - hits))
            best = [iou.max(axis, initial=0) for axis in (0, 1)]
            best_dice.append(min(np.sum(2 * b / (1 + b)) / max(len(b), 1) for b in best))
    means = np.mean(by_iou, axis=0)
    each = {f"ap_dsb{100 * step:.0f}": mean for step, mean in zip(IOU_STEPS, means, strict=True)}
    return {"ap_dsb": means.mean(), **each, "sbd": np.mean(best_dice)}
