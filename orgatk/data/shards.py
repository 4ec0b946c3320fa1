"""One data set's work shared among processes, and put together again."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orgatk.data.dataset import Dataset, Image
from orgatk.errors import OrgatkError

POSITION = "shard_position"


@dataclass(frozen=True)
class Shard:
    """Every `count`th image. Shard 0 is shard `count`, so that jobs may count from 0 or from 1."""

    number: int
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def of(self, dataset: Dataset, work: str, first_new_id: int = 1) -> Dataset:
        """`work` stands for the settings. Lower ids than `first_new_id` are the input's own."""
        whole = dataset.numbered()
        names = hashlib.sha256(ascii([image.key for image in whole.images]).encode()).hexdigest()
        note = {"number": self.number, "count": self.count, "work": work, "images": names[:24]}
        images = tuple(
            replace(
                whole.images[position], extra={**whole.images[position].extra, POSITION: position}
            )
            for position in range((self.number - 1) % self.count, len(whole.images), self.count)
        )
        note |= {"first_new_id": first_new_id}
        return replace(whole, images=images, notes={**whole.notes, "shard": note})


def joined(parts: Sequence[Dataset]) -> Dataset:
    """What one process would have given."""
    _require_complete(parts)
    first = parts[0]
    placed = [(image, part) for part in parts for image in part.images]
    placed.sort(key=lambda pair: pair[0].extra[POSITION])
    first_new = first.notes["shard"]["first_new_id"]
    fresh: defaultdict[object, int] = defaultdict(itertools.count(first_new).__next__)

    def new_id(old: int | None, part: Dataset) -> int | None:
        return old if old is None or old < first_new else fresh[part, old]

    # Objects are numbered before the parents that they name, some of which have gone.
    ids = {i: new_id(i.id, part) for image, part in placed for i in image.instances}

    def restored(image: Image, part: Dataset) -> Image:
        instances = (replace(i, id=ids[i], parent=new_id(i.parent, part)) for i in image.instances)
        extra = {key: value for key, value in image.extra.items() if key != POSITION}
        return replace(image, instances=tuple(instances), extra=extra)

    roots = {part.root.resolve() if part.root else None for part in parts if part.images}
    return replace(
        first,
        images=tuple(itertools.starmap(restored, placed)),
        root=roots.pop() if len(roots) == 1 else None,
        notes={key: value for key, value in first.notes.items() if key != "shard"},
    )


def _require_complete(parts: Sequence[Dataset]) -> None:
    first = next(part for part in parts if part.is_shard)
    model, count = first.made_with and first.made_with.sha256, first.notes["shard"]["count"]
    for part in parts:
        if not part.is_shard:
            raise OrgatkError(f"{part.name} is not a shard, and {first.name} is. Leave it out.")
        if (part.made_with and part.made_with.sha256) != model:
            raise OrgatkError(f"{part.name} is from another model than {first.name}. Run it again.")
        for key, what in (
            ("count", "shard count"),
            ("images", "list of images"),
            ("work", "setting"),
        ):
            if part.notes["shard"][key] != first.notes["shard"][key]:
                raise OrgatkError(
                    f"{part.name} has another {what} than {first.name}. Run it again."
                )
    numbers = [part.notes["shard"]["number"] for part in parts]
    seen = Counter(number % count for number in numbers)
    if twice := [p.name for p, n in zip(parts, numbers, strict=True) if seen[n % count] > 1]:
        raise OrgatkError(f"A shard is repeated, in {twice[0]} and {twice[1]}. Give each once.")
    start = 0 if 0 in numbers else 1
    missing = (number for number in range(start, start + count) if number % count not in seen)
    if named := [str(Shard(number, count)) for number in itertools.islice(missing, 10)]:
        raise OrgatkError(
            f"{count - len(seen)} of the {count} shards are missing: {', '.join(named)}. "
            "Run those, and merge again."
        )
