"""Which names mean one class of object, and which mean none."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from orgatk.data.dataset import Dataset, Instance, category_key


def means_ignore(name: str | None) -> bool:
    return category_key(name or "").strip("_*") in ("ignore", "ignored")


def spellings(names: Iterable[str]) -> dict[str, str]:
    """The first spelling of each class, by its key."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(category_key(name), name.strip())
    return first


def with_tidy_categories(dataset: Dataset) -> Dataset:
    """For another tool's COCO: one category for each class, and `ignore` as a crowd of each."""
    used = dataset.used_categories()
    first = {category_key(c.name): c.id for c in reversed(used) if not means_ignore(c.name)}
    ids = {c.id: first.get(category_key(c.name)) for c in used}
    if not first or all(old == new for old, new in ids.items()):
        return dataset

    def tidied(instance: Instance) -> Sequence[Instance]:
        if (category := ids.get(instance.category, instance.category)) is not None:
            return [replace(instance, category=category)]
        return [replace(instance, category=each, ignored=True) for each in first.values()]

    images = (
        replace(image, instances=tuple(new for i in image.instances for new in tidied(i)))
        for image in dataset.images
    )
    kept = (c for c in dataset.categories if ids.get(c.id, c.id) == c.id)
    return replace(dataset, images=tuple(images), categories=tuple(kept))
