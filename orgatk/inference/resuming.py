"""Label only the images that a journal does not hold already."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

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
                waiting.append(image.labeled(unpacked(saved)))
            else:
                waiting.append(key)
                yield image

    for result in label(undone()):
        while isinstance(entry := waiting.popleft(), Image):
            yield entry
        if result.is_outlined:
            journal.put(entry, packed(result.instances))
        yield result
    yield from (entry for entry in waiting if isinstance(entry, Image))
