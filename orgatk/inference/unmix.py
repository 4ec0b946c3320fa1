"""Unmixing: in a data set, put whole objects in place of the masks that merge several."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from orgatk.data.dataset import Dataset, Image, Instance
from orgatk.geometry.overlap import overlapping_pairs
from orgatk.inference import clusters, engine
from orgatk.inference.decomposition import decomposed
from orgatk.inference.engine import Encoded
from orgatk.inference.nms import NMS_IOU
from orgatk.inference.predict import predict_images
from orgatk.inference.zoom import at_recorded_zoom, zoomed
from orgatk.models.segmenter import Segmenter
from orgatk.progress import track


@dataclass(frozen=True)
class Tally:
    judged: int
    split: int
    """Masks that gave way to their children."""
    added: int


def unmix_dataset(dataset: Dataset, model: Segmenter) -> tuple[Dataset, Tally]:
    """A model's finds go through the unmixing heads. Any other mask is taken for a cluster."""
    # A new mask must not take the id of a parent that has gone.
    before = dataset.provenance
    first_id = max(dataset.next_id, before.shard.first_new_id if before.shard else 1)
    ids = itertools.count(first_id)
    preprocessing = model.card.preprocessing
    dataset = (at_recorded_zoom if dataset.made_with else zoomed)(dataset, preprocessing)
    dataset = dataset.with_images(_numbered(image, ids) for image in dataset.images)

    judged = [image for image in dataset.images if image.objects]
    tracked = track(judged, "Unmixing")
    done = _by_heads(dataset, tracked, model) if dataset.made_with else _by_clusters(tracked, model)
    results = {image: _settled(image, new) for image, new in zip(judged, done, strict=True)}
    images = tuple(_numbered(results.get(image, image), ids) for image in dataset.images)

    read = [image for image in judged if results[image].is_outlined]
    old = {i.id for image in read for i in image.objects}
    new = [i.id for image in read for i in results[image].objects]
    tally = Tally(len(old), len(old.difference(new)), new.count(None))
    provenance = replace(dataset.provenance, command=None, seed=None, simulated=None, sketches=None)
    return replace(dataset, images=images, made_with=model.file, provenance=provenance), tally


def _by_heads(dataset: Dataset, images: Iterable[Image], model: Segmenter) -> Iterator[Image]:
    min_score = max(dataset.threshold or 0, model.card.threshold)
    own_categories = dataset.categories == model.card.categories

    def work(encoded: Encoded) -> list[list[Instance]]:
        owned = [[i for i in tile.image.instances if tile.owns(i.mask)] for tile in encoded.tiles]
        return decomposed(encoded, owned, min_score, inherit_category=not own_categories)

    return (image for image, _ in engine.run(model, images, work))


def _by_clusters(images: Iterable[Image], model: Segmenter) -> Iterator[Image]:
    images, again = itertools.tee(images)
    seen = predict_images(again, model, clusters.FAINTEST, unmix=False)
    for image, found in zip(images, seen, strict=True):
        yield replace(found, instances=tuple(_split(image, found))) if found.is_outlined else found


def _split(image: Image, found: Image) -> Iterator[Instance]:
    """A find that one mask already outlines is no member of another."""
    masks, finds = [i.mask for i in image.instances], found.instances
    near, outlined_by = defaultdict(list), defaultdict(set)
    for mask, find, shared in zip(*overlapping_pairs(masks, [i.mask for i in finds]), strict=True):
        near[mask].append(finds[find])
        if shared > NMS_IOU * (masks[mask].area + finds[find].mask.area - shared):
            outlined_by[finds[find]].add(mask)
    for index, parent in enumerate(image.instances):
        free = [find for find in near[index] if index in outlined_by.get(find, {index})]
        size = image.height, image.width
        members = [] if parent.ignored else clusters.members_of(parent.mask, free, size)
        yield from [_child(parent, member) for member in members] or [parent]


def _child(parent: Instance, member: Instance) -> Instance:
    """The mask vouches for a member, however faint it was as a find."""
    score = round((1 + member.confidence) / 2, 5) if parent.score is None else parent.score
    return Instance(member.mask, parent.category, score, parent=parent.id)


def _settled(before: Image, after: Image) -> Image:
    """Labels that the model has left alone are still people's."""
    if not after.is_outlined:
        return after
    untouched = set(after.instances) == set(before.instances)
    return before if untouched else replace(after, unexplained=before.unexplained)


def _numbered(image: Image, ids: Iterator[int]) -> Image:
    instances = (i if i.id is not None else replace(i, id=next(ids)) for i in image.instances)
    return replace(image, instances=tuple(instances))
