"""Label only the images that a journal does not hold already."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from orgatk.data.dataset import Image
from orgatk.formats.digest import picture_stamp
from orgatk.formats.journal import Journal
from orgatk.formats.packing import packed, unpacked


def resumed(
    label: Callable[[Iterable[Image]], Iterator[Image]],
    images: Iterable[Image],
    journal: Journal | None,
) -> Iterator[Image]:
    """As `label(images)`, in the same order. An image whose file has changed is done again."""
    if journal is None:
        yield from label(images)
        return
    # `label` reads ahead, so each image waits here: as its result, or as the key to save that by.
    waiting: deque[Image | str] = deque()

    def undone() -> Iterator[Image]:
        for image in images:
            key = picture_stamp(image)
            if saved := journal.get(key):
                unexplained, _, instances = saved.partition(b" ")
                done = image.predicted(unpacked(instances))
                waiting.append(replace(done, unexplained=json.loads(unexplained)))
            else:
                waiting.append(key)
                yield image

    for result in label(undone()):
        while isinstance(entry := waiting.popleft(), Image):
            yield entry
        if result.is_outlined:
            journal.put(
                entry, f"{json.dumps(result.unexplained)} ".encode() + packed(result.instances)
            )
        yield result
    yield from (entry for entry in waiting if isinstance(entry, Image))
