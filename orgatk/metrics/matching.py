"""Predictions against the truth, for all images at once, as lists of the pairs that overlap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.data.runs import RunTable, shared_by_pairs, union_areas
from orgatk.geometry.overlap import SEVERE_SHARE, meeting_boxes, shared_by_boxes

IOU_STEPS = np.linspace(0.5, 0.95, 10)
HIT_IOU = 0.5


@dataclass(frozen=True)
class Objects:
    instances: list[Instance]
    images: np.ndarray
    categories: np.ndarray
    masks: RunTable
    boxes: np.ndarray
    """Each image has a stretch of the x axis to itself."""

    @classmethod
    def of(cls, images: Sequence[Image], each: Iterable[Sequence[Instance]]) -> "Objects":
        groups = list(each)
        instances = list(chain.from_iterable(groups))
        owners = np.repeat(np.arange(len(images)), [len(group) for group in groups])
        heights = np.array([image.height for image in images])[owners]
        masks = RunTable.of([instance.mask for instance in instances], heights)
        categories = np.array([instance.category for instance in instances], int)
        shifts = np.cumsum([0, *(image.width for image in images)])[owners]
        boxes = masks.boxes + shifts[:, None] * (1, 0, 1, 0)
        return cls(instances, owners, categories, masks, boxes)

    def __len__(self) -> int:
        return len(self.instances)

    @property
    def areas(self) -> np.ndarray:
        return self.masks.areas

    def links(self, others: "Objects") -> "Links":
        """Between the objects of one category that overlap."""
        rows, columns = meeting_boxes(self.boxes, others.boxes)
        alike = self.categories[rows] == others.categories[columns]
        rows, columns = rows[alike], columns[alike]
        shared = shared_by_pairs(self.masks, others.masks, rows, columns)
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
    mended: np.ndarray
    """The predictions that count whatever their score, since they continue a sure track."""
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
            np.array([bool(i.track and i.track.mended) for i in found.instances], bool),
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
        kept = self.judged & ((self.scores >= min_score) | self.mended)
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
    """Boxes rule out most objects, and one neighbour settles most of the rest."""
    enough, (rows, columns) = SEVERE_SHARE * true.areas, meeting_boxes(true.boxes, true.boxes)
    rows, columns = rows[rows != columns], columns[rows != columns]
    at_most = np.minimum(shared_by_boxes(true.boxes, rows, columns), true.areas[columns])
    possible = (np.bincount(rows, at_most, len(true)) > enough)[rows]
    rows, columns = rows[possible], columns[possible]
    shared = shared_by_pairs(true.masks, true.masks, rows, columns)
    severe = highest(rows, shared, len(true)) > enough
    unsure = (~severe & (np.bincount(rows, shared, len(true)) > enough))[rows]
    if unsure.any():
        own, groups = np.unique(rows[unsure], return_inverse=True)
        others = union_areas(true.masks, columns[unsure], groups)
        members, groups = np.append(columns[unsure], own), np.append(groups, np.arange(len(own)))
        hidden = true.areas[own] + others - union_areas(true.masks, members, groups)
        severe[own] = hidden > enough[own]
    return severe
