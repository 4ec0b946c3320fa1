"""One data set's work shared among processes, and put together again."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orgatk.data.dataset import Dataset, Image
from orgatk.data.provenance import ShardRecord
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
        record = ShardRecord(self.number, self.count, work, names[:24], first_new_id)
        images = tuple(
            replace(
                whole.images[position], extra={**whole.images[position].extra, POSITION: position}
            )
            for position in range((self.number - 1) % self.count, len(whole.images), self.count)
        )
        return whole.with_images(images).with_provenance(shard=record)


def joined(parts: Sequence[Dataset]) -> Dataset:
    """What one process would have given."""
    first_new = _complete(parts).first_new_id
    placed = [(image, part) for part in parts for image in part.images]
    placed.sort(key=lambda pair: pair[0].extra[POSITION])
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
        parts[0].with_provenance(shard=None),
        images=tuple(itertools.starmap(restored, placed)),
        root=roots.pop() if len(roots) == 1 else None,
    )


def _complete(parts: Sequence[Dataset]) -> ShardRecord:
    """The first one's record, once they are known to be all the shards of one piece of work."""
    records = {part: part.provenance.shard for part in parts if part.provenance.shard}
    first, expected = next(iter(records.items()))
    model, count = first.made_with and first.made_with.sha256, expected.total
    for part in parts:
        if not (record := records.get(part)):
            raise OrgatkError(f"{part.name} is not a shard, and {first.name} is. Leave it out.")
        if (part.made_with and part.made_with.sha256) != model:
            raise OrgatkError(f"{part.name} is from another model than {first.name}. Run it again.")
        for what, differs in (
            ("shard count", record.total != count),
            ("list of images", record.images != expected.images),
            ("setting", record.work != expected.work),
        ):
            if differs:
                raise OrgatkError(
                    f"{part.name} has another {what} than {first.name}. Run it again."
                )
    numbers = [records[part].number for part in parts]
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
    return expected
