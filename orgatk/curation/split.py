"""Seeded, nested splits."""

import hashlib
import re
from collections import defaultdict, deque

from orgatk.data.dataset import Dataset, Image, Status
from orgatk.data.view import View
from orgatk.errors import OrgatkError


def split_dataset(
    dataset: Dataset,
    labeled: float,
    val: float = 0,
    test: float = 0,
    seed: int = 0,
    group_by: re.Pattern[str] | None = None,
) -> dict[str, Dataset]:
    """`val` and `test` are shares of the labelled images, and `labeled` a share of the rest.

    With one seed, a smaller `labeled` lies inside a larger one. Images with no labels go to
    `unlabeled`, unless their group is held out.
    """
    dataset.labeled_part()
    groups = defaultdict(list)
    for image in dataset.images:
        groups[_group_of(image, group_by)].append(image)
    # Sorting by a hash makes the split independent of the images' order in the file.
    keys = sorted(groups, key=lambda key: hashlib.sha256(f"{seed}:{key}".encode()).digest())
    waiting = deque(groups[key] for key in keys if _known(groups[key]))
    total = sum(len(_known(group)) for group in waiting)

    def take(name: str, share: float, out_of: int) -> list[Image]:
        taken: list[Image] = []
        wanted = max(round(share * out_of), 1) if share else 0
        while wanted > 0 and waiting:
            group = waiting.popleft()
            taken += group
            wanted -= len(_known(group))
        if share and not taken:
            raise OrgatkError(
                f"{dataset.name} has too few labelled images to leave any for --{name}."
            )
        return taken

    held_out = {"test": take("test", test, total), "val": take("val", val, total)}
    train = _known(take("labeled", labeled, sum(len(_known(group)) for group in waiting)))
    parts = {name: set(_known(part)) for name, part in held_out.items() if part}
    result = {
        name: dataset.with_images(image for image in dataset.images if image in members)
        for name, members in ({"labeled": set(train)} | parts).items()
    }
    used = {*train, *held_out["test"], *held_out["val"]}
    rest = (image for image in dataset.images if image not in used)
    result["unlabeled"] = dataset.with_images(
        image if image.status is Status.UNREADABLE else image.without_labels() for image in rest
    )
    return result


def _known(images: list[Image]) -> list[Image]:
    return [image for image in images if image.status is Status.LABELED]


def _group_of(image: Image, pattern: re.Pattern[str] | None) -> str:
    if pattern is None:  # A scene's time points are too alike to be held out from each other.
        return image.name + View(scene=image.view.scene).place
    if not (match := pattern.search(image.name)):
        raise OrgatkError(f"--group-by {pattern.pattern} does not match {image.name}.")
    return repr(match.groups() or match.group())
