"""Many masks on one bitmap, so that a step costs one call for them all and not one for each."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import cv2
import numpy as np

from orgatk.data.dataset import Image, Instance
from orgatk.data.runs import RunTable, painted

SHEET_PIXELS = 2**20
"""Few enough for a sheet's arrays to stay in the processor's cache."""
OUTLINE_POINTS = 64


class Sheet:
    """Each row of `bitmap` is a column of one mask, since that is how runs hold them.

    An empty row follows each mask, and every row ends in an empty pixel.
    """

    def __init__(self, masks: RunTable) -> None:
        self.boxes = masks.boxes
        self.widths, self.heights = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        self.first_rows = (self.widths + 1).cumsum() - self.widths - 1
        self.owners = np.repeat(np.arange(len(masks)), self.widths + 1)
        """The mask of each row."""
        self.bitmap = self._painted(masks)

    def __len__(self) -> int:
        return len(self.boxes)

    @cached_property
    def crops(self) -> list[np.ndarray]:
        """Each mask's pixels the right way up, as uint8."""
        upright = cv2.transpose(self.bitmap)
        places = np.column_stack([self.first_rows, self.widths, self.heights]).tolist()
        return [upright[:height, first : first + width] for first, width, height in places]

    @cached_property
    def outlines(self) -> np.ndarray:
        """(masks, OUTLINE_POINTS): edge pixels, in order round each mask's largest piece.

        Each is x + iy in the image, and the inside lies to the side of positive turns.
        """
        pieces = cv2.findContours(self.bitmap, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        lengths = np.fromiter(map(len, pieces), int, len(pieces))
        y, row = np.concatenate(pieces).reshape(-1, 2).T
        firsts = lengths.cumsum() - lengths
        owners = self.owners[row[firsts]]
        by_length = np.lexsort((-lengths, owners))
        longest = by_length[np.searchsorted(owners[by_length], np.arange(len(self))), None]
        chosen = firsts[longest] + lengths[longest] * np.arange(OUTLINE_POINTS) // OUTLINE_POINTS
        corners = self.boxes[:, 0] - self.first_rows + 1j * self.boxes[:, 1]
        return corners[:, None] + row[chosen] + 1j * y[chosen]

    def _painted(self, masks: RunTable) -> np.ndarray:
        length, runs = int(self.heights.max()) + 1, masks.gathered()
        corners = (self.first_rows - self.boxes[:, 0]) * length - self.boxes[:, 1]
        runs[:, 1] -= 1  # Its last pixel, which is in the run's own column.
        bounds = runs + runs // masks.image_heights.item(0) * (length - masks.image_heights[0])
        bounds += np.repeat(corners, masks.counts)[:, None]
        bounds[:, 1] += 1
        bitmap = painted(bounds.ravel(), len(self.owners) * length).view(np.uint8)
        bitmap = bitmap.reshape(-1, length)
        bitmap[:, -1] = 0  # A run may go on from the image's foot to the head of the next column.
        return bitmap


def table_of(instances: Sequence[Instance], image: Image) -> RunTable:
    return RunTable.of([each.mask for each in instances], np.full(len(instances), image.height))


def sheets_of(masks: RunTable, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, Sheet]]:
    """The masks at the `chosen` indices, with those of like height together, and their indices."""
    sides = masks.boxes[chosen, 2:] - masks.boxes[chosen, :2]
    tallest_first = np.argsort(-sides[:, 1], kind="stable")
    chosen, (widths, heights) = chosen[tallest_first], sides[tallest_first].T
    rows, start = np.append(0, (widths + 1).cumsum()), 0
    while start < len(chosen):
        last_row = rows[start] + SHEET_PIXELS // (heights[start] + 1)
        end = max(int(np.searchsorted(rows, last_row, "right")) - 1, start + 1)
        part, start = chosen[start:end], end
        yield part, Sheet(masks[part])
