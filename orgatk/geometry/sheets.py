"""Many masks on one bitmap, so that a step costs one call for them all and not one for each."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import cv2
import numpy as np

from orgatk.data.mask import Mask, boxes_of
from orgatk.data.runs import runs_of

SHEET_PIXELS = 2**20
"""Few enough for a sheet's arrays to stay in the processor's cache."""
OUTLINE_POINTS = 64


class Sheet:
    """Each row of `bitmap` is a column of one mask, since that is how runs hold them.

    An empty row follows each mask, and every row ends in an empty pixel.
    """

    def __init__(self, masks: Sequence[Mask], image_height: int) -> None:
        self.boxes = boxes_of(masks)
        self.widths, self.heights = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        self.first_rows = (self.widths + 1).cumsum() - self.widths - 1
        self.owners = np.repeat(np.arange(len(masks)), self.widths + 1)
        """The mask of each row."""
        self.bitmap = self._painted([runs_of(mask, image_height) for mask in masks], image_height)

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

    def _painted(self, runs: list[np.ndarray], image_height: int) -> np.ndarray:
        length = int(self.heights.max()) + 1
        corners = (self.first_rows - self.boxes[:, 0]) * length - self.boxes[:, 1]
        columns, rows = np.divmod(np.concatenate(runs) - (0, 1), image_height)
        shifts = np.repeat(corners, list(map(len, runs)))[:, None] + (0, 1)
        bounds = (columns * length + rows + shifts).ravel()
        steps = np.diff(bounds, prepend=0, append=len(self.owners) * length)
        bitmap = np.repeat((np.arange(len(steps)) & 1).astype(np.uint8), steps).reshape(-1, length)
        bitmap[:, -1] = 0  # A run may go on from the image's foot to the head of the next column.
        return bitmap


def sheets_of(
    masks: Sequence[Mask], chosen: np.ndarray, image_height: int
) -> Iterator[tuple[np.ndarray, Sheet]]:
    """The masks at the `chosen` indices, with those of like height together, and their indices."""
    shapes = np.reshape([masks[index].shape for index in chosen.tolist()], (-1, 2))
    tallest_first = np.argsort(-shapes[:, 0], kind="stable")
    chosen, (heights, widths) = chosen[tallest_first], shapes[tallest_first].T
    rows, start = np.append(0, (widths + 1).cumsum()), 0
    while start < len(chosen):
        last_row = rows[start] + SHEET_PIXELS // (heights[start] + 1)
        end = max(int(np.searchsorted(rows, last_row, "right")) - 1, start + 1)
        part, start = chosen[start:end], end
        yield part, Sheet([masks[index] for index in part.tolist()], image_height)
