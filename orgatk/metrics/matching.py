"""Predictions against the truth, for all images at once, as lists of the pairs that overlap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.data.mask import boxes_of
from orgatk.data.runs import runs_of, shared_by_pairs, unions
from orgatk.geometry.overlap import SEVERE_SHARE, areas_of, meeting_boxes

IOU_STEPS = np.linspace(0.5, 0.95, 10)
HIT_IOU = 0.5


@dataclass(frozen=True)
class Objects:
    instances: list[Instance]
    images: np.ndarray
    categories: np.ndarray
    areas: np.ndarray
    boxes: np.ndarray
    """Each image has a stretch of the x axis to itself."""
    runs: list[np.ndarray]

    @classmethod
    def of(cls, images: Sequence[Image], each: Iterable[Sequence[Instance]]) -> "Objects":
        groups = list(each)
        instances = [instance for group in groups for instance in group]
        masks = [instance.mask for instance in instances]
        owners = np.repeat(np.arange(len(images)), [len(group) for group in groups])
        shifts = np.cumsum([0, *(image.width for image in images)])[owners]
        runs = list(map(runs_of, masks, np.array([m.height for m in images])[owners].tolist()))
        categories = np.array([instance.category for instance in instances], int)
        boxes = boxes_of(masks) + shifts[:, None] * (1, 0, 1, 0)
        return cls(instances, owners, categories, areas_of(masks), boxes, runs)

    def __len__(self) -> int:
        return len(self.instances)

    def links(self, others: "Objects", any_category: bool = False) -> "Links":
        rows, columns = meeting_boxes(self.boxes, others.boxes)
        wanted = any_category or self.categories[rows] == others.categories[columns]
        wanted = wanted & ((rows != columns) | (others is not self))
        rows, columns = rows[wanted], columns[wanted]
        shared = shared_by_pairs(self.runs, others.runs, rows, columns)
        iou = shared / (self.areas[rows] + others.areas[columns] - shared)
        return Links(rows, columns, shared, iou)[shared > 0]


@dataclass(frozen=True)
class Links:
    """Rows are predictions, and columns are truths."""

    rows: np.ndarray
    columns: np.ndarray
    shared: np.ndarray
    iou: np.ndarray

    def __getitem__(self, index: np.ndarray) -> "Links":
        return Links(*(part[index] for part in vars(self).values()))

    def greedy(self) -> "Links":
        """One to one: each link in turn is taken if both its ends are free."""
        taken, left = np.zeros(len(self.rows), bool), np.arange(len(self.rows))
        while len(left):
            # A link that comes first at both its ends is sure to be taken, whatever the others do.
            ends = self.rows[left], self.columns[left]
            sure = _comes_first(ends[0]) & _comes_first(ends[1])
            taken[left[sure]] = True
            used = (np.isin(end, end[sure], kind="table") for end in ends)
            left = left[~np.logical_or(*used)]
        return self[taken]


@dataclass(frozen=True)
class Comparison:
    image_count: int
    found: Objects
    """By image, and in each the best score first."""
    true: Objects
    links: Links
    """Within a category, and the best IoU first."""
    scores: np.ndarray
    in_ignored: np.ndarray
    """The largest share of each prediction that lies in one ignored region of its category."""
    severe: np.ndarray
    judged: np.ndarray
    """The predictions that are scored, as `wanted` is the truths."""
    wanted: np.ndarray

    @classmethod
    def of(cls, pairs: Sequence[tuple[Image, Image]]) -> "Comparison":
        """From each image of the truth, beside its predictions."""
        images = [truth for truth, _ in pairs]
        ranked = (sorted(other.objects, key=lambda i: -i.confidence) for _, other in pairs)
        found, true = Objects.of(images, ranked), Objects.of(images, (i.objects for i in images))
        ignored = Objects.of(images, ([i for i in m.instances if i.ignored] for m in images))
        links, excuses = found.links(true), found.links(ignored)
        return cls(
            len(pairs),
            found,
            true,
            links[np.argsort(-links.iou, kind="stable")],
            np.array([instance.confidence for instance in found.instances]),
            highest(excuses.rows, excuses.shared, len(found)) / found.areas,
            _severe(true),
            np.ones(len(found), bool),
            np.ones(len(true), bool),
        )

    def severe_only(self) -> "Comparison":
        """Without the other truths, and without the predictions that fit one of those best."""
        links, count = self.links[self.severe[self.links.columns]], len(self.found)
        best, best_severe = (highest(each.rows, each.iou, count) for each in (self.links, links))
        judged = (best > 0) & (best_severe == best)
        return replace(self, links=links[judged[links.rows]], judged=judged, wanted=self.severe)

    def pairs(self, min_score: float) -> tuple[Links, np.ndarray]:
        """One to one, best IoU first. Beside them, the predictions that count at this score."""
        kept = self.judged & (self.scores >= min_score)
        pairs, counted = (
            self.links[kept[self.links.rows]].greedy(),
            kept & (self.in_ignored <= HIT_IOU),
        )
        counted[pairs.rows] = True
        return pairs, counted

    def coco_hits(self) -> np.ndarray:
        """(IoU steps, predictions): which claim a truth, when the best score chooses first."""
        hits, links = np.zeros((len(IOU_STEPS), len(self.found)), bool), self.links
        links = links[np.argsort(links.rows, kind="stable")]
        for at_step, least in zip(hits, IOU_STEPS, strict=True):
            links = links[links.iou >= least]
            at_step[links.greedy().rows] = True
        return hits


def highest(keys: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The highest value under each key up to `count`, or 0."""
    best = np.zeros(count)
    np.maximum.at(best, keys, values.astype(float))
    return best


def _comes_first(keys: np.ndarray) -> np.ndarray:
    remaining = np.arange(len(keys), 0, -1)
    return highest(keys, remaining, keys.max() + 1)[keys] == remaining


def _severe(true: Objects) -> np.ndarray:
    """Only where several neighbours together might hide enough is their union needed."""
    links, enough = true.links(true, any_category=True), SEVERE_SHARE * true.areas
    severe = highest(links.rows, links.shared, len(true)) > enough
    unsure = ~severe & (np.bincount(links.rows, links.shared, len(true)) > enough)
    if unsure.any():
        links = links[unsure[links.rows]]
        rows, groups = np.unique(links.rows, return_inverse=True)
        covers = unions([true.runs[column] for column in links.columns.tolist()], groups)
        severe[rows] = shared_by_pairs(true.runs, covers, rows, np.arange(len(rows))) > enough[rows]
    return severe
