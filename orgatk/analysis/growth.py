"""How much each tracked organoid has grown."""

from collections.abc import Sequence

import numpy as np

from orgatk.analysis.measurements import Columns, touch_border
from orgatk.analysis.scale import Scale
from orgatk.data.dataset import Image

TRACK_COLUMNS = "track", "track_start", "area_fold", "mended", "events"


class Growth:
    """A track's area is compared with that of its first outline."""

    def __init__(self, images: Sequence[Image], scale: Scale, exclude_border: bool) -> None:
        """With `exclude_border`, the first outline is the first that is wholly in the image."""
        self.scale = scale
        self.starts: dict[tuple[str, int], tuple[float, float]] = {}
        """The time and area, by series and track."""
        timed = [(image.moment, image) for image in images if image.moment]
        for moment, image in sorted(timed, key=lambda pair: pair[0]):
            cut = touch_border(image) & exclude_border
            for instance, is_cut in zip(image.objects, cut.tolist(), strict=True):
                if instance.track and not is_cut:
                    area = instance.mask.area * scale.pixel_area(image)
                    self.starts.setdefault((moment.series, instance.track.id), (moment.time, area))

    def columns(self, image: Image) -> Columns:
        """With an entry for each of the image's objects."""
        series, pixel_area = (
            image.moment.series if image.moment else "",
            self.scale.pixel_area(image),
        )
        cells = np.full((len(image.objects), len(TRACK_COLUMNS)), None)
        for row, instance in zip(cells, image.objects, strict=True):
            if track := instance.track:
                time, area = self.starts.get((series, track.id), (None, None))
                fold = instance.mask.area * pixel_area / area if area else None
                row[:] = track.id, time, fold, track.mended, " ".join(track.events)
        return dict(zip(TRACK_COLUMNS, cells.T, strict=True))
