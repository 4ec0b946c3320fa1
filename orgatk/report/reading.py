"""What a page and an overlay both show under the outlines."""

import logging

import numpy as np

from orgatk.analysis.overlay import inked
from orgatk.data.dataset import Dataset, Image
from orgatk.errors import UnreadableImageError
from orgatk.synthesis.sketch import sketch

log = logging.getLogger(__name__)


class Reader:
    """Goes on past an image that cannot be read, and keeps its name."""

    def __init__(self, dataset: Dataset) -> None:
        self.sketching = dataset.provenance.sketches or dataset.provenance.drawn_from
        self.unreadable: list[str] = []

    def pixels(self, image: Image) -> np.ndarray | None:
        try:
            return image.read()
        except UnreadableImageError as error:
            log.warning("%s", error)
            self.unreadable.append(image.title)
            return None

    def contours(self, image: Image) -> np.ndarray | None:
        """The generator's input, if the data set is from `contours` or `synth`."""
        return inked(sketch(image, self.sketching)) if self.sketching else None
