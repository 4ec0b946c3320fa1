"""One image's predictions against its truth."""

from dataclasses import dataclass, field

import numpy as np

from orgatk.data.dataset import Image
from orgatk.data.overlap import SEVERE_SHARE, areas_of, iou_from, overlapped_shares, shared_areas

IOU_STEPS = np.linspace(0.5, 0.95, 10)
HIT_IOU = 0.5


@dataclass(frozen=True)
class Comparison:
    """Rows are predictions, best score first, and columns are truths."""

    scores: np.ndarray
    categories: np.ndarray
    areas: np.ndarray
    in_ignored: np.ndarray
    """The largest share of each prediction that lies in one ignored region of its category."""
    true_categories: np.ndarray
    true_areas: np.ndarray
    severe: np.ndarray
    shared: np.ndarray
    iou: np.ndarray
    """Zero between different categories."""
    _pairs: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, truth: Image, predicted: Image) -> "Comparison":
        found = sorted(predicted.objects, key=lambda instance: -instance.confidence)
        masks, true_masks = [i.mask for i in found], [i.mask for i in truth.objects]
        ignored = [instance for instance in truth.instances if instance.ignored]
        categories = np.array([instance.category for instance in found], int)
        true_categories = np.array([instance.category for instance in truth.objects], int)
        areas, true_areas = areas_of(masks), areas_of(true_masks)
        shared = shared_areas(masks, true_masks) * (categories[:, None] == true_categories)
        excused = shared_areas(masks, [region.mask for region in ignored])
        excused *= categories[:, None] == [region.category for region in ignored]
        return cls(
            scores=np.array([instance.confidence for instance in found]),
            categories=categories,
            areas=areas,
            in_ignored=excused.max(1, initial=0) / areas,
            true_categories=true_categories,
            true_areas=true_areas,
            severe=overlapped_shares(true_masks) > SEVERE_SHARE,
            shared=shared,
            iou=iou_from(shared, areas, true_areas),
        )

    def pairs(self, min_score: float) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns, one to one, best IoU first."""
        kept = int(np.count_nonzero(self.scores >= min_score))
        if kept not in self._pairs:
            rows, columns = np.nonzero(self.iou[:kept])
            order = np.argsort(-self.iou[rows, columns], kind="stable")
            paired: dict[int, int] = {}
            taken: set[int] = set()
            for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
                if row not in paired and column not in taken:
                    paired[row] = column
                    taken.add(column)
            self._pairs[kept] = np.array(list(paired), int), np.array(list(paired.values()), int)
        return self._pairs[kept]

    def counted(self, min_score: float) -> np.ndarray:
        """The predictions that reach the score, less the unpaired ones in ignored regions."""
        counted = (self.scores >= min_score) & (self.in_ignored <= HIT_IOU)
        counted[self.pairs(min_score)[0]] = True
        return counted

    def coco_matches(self) -> np.ndarray:
        """The truth that each prediction claims, best score first, or -1: (IoU steps, rows)."""
        steps = np.arange(len(IOU_STEPS))
        matches = np.full((len(steps), len(self.scores)), -1)
        free = np.ones((len(steps), len(self.true_areas)), bool)
        for row in np.flatnonzero(self.iou.max(1, initial=0) >= IOU_STEPS[0]):
            on_offer = self.iou[row] * free
            best = on_offer.argmax(1)
            reached = on_offer[steps, best] >= IOU_STEPS
            matches[reached, row] = best[reached]
            free[reached, best[reached]] = False
        return matches
