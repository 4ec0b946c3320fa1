"""The same picture in another channel."""

from dataclasses import replace

import numpy as np

from orgatk.data.dataset import Image
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.sources.recorded import source_of


def other_channel(image: Image, index: int, plane: int | str | None = None) -> np.ndarray:
    """Channel `index` of the image's own scene, time point and plane.

    A colour image's channels are red, green and blue. On a stack, `plane` takes the place of the
    plane or projection that was outlined.
    """
    source = source_of(image.source)
    if not source or image.view.extracted:
        raise OrgatkError(
            f"{image.source} was stored without its other channels. Use outlines that were saved "
            "as JSON, beside the microscope's own files."
        )
    view = replace(image.view, channel=index)
    view = view if plane is None or view.plane is None else replace(view, plane=plane)
    if index >= (count := source.channel_count()):
        has = f"its {count} are counted from 0" if count > 1 else "it has only one"
        raise OrgatkError(f"{source} has no channel {index}: {has}.")
    pixels = source.seen_as(view).read()
    if pixels.shape[:2] != (image.height, image.width):
        raise UnreadableImageError(f"{source}: channel {index} is not the size of its outlines.")
    return pixels
