"""A trained segmenter, ready for arrays."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from orgatk.api.arrays import ArrayImage, as_picture, require_positive, require_within
from orgatk.api.files import File, Pictures, each_of, pictures_of
from orgatk.api.instances import Instances
from orgatk.builtin import BUILTIN
from orgatk.choices import MOST_TRANSFORMS
from orgatk.errors import ArgumentError, OrgatkError
from orgatk.inference.zoom import zoomed
from orgatk.models.header import MODEL_SUFFIXES
from orgatk.models.loading import open_segmenter
from orgatk.pipeline import destination

if TYPE_CHECKING:
    from orgatk.models.segmenter import Segmenter


class Model:
    """Finds organoids. `Model.load` and `orgatk.train` each give one.

    >>> import orgatk
    >>> orgatk.Model.load()
    <Model: maskrcnn for organoid, threshold 0.45>
    """

    def __init__(self, segmenter: "Segmenter") -> None:
        self._segmenter = segmenter

    @classmethod
    def load(cls, path: File = BUILTIN, *, device: str = "auto") -> "Model":
        """Open a model. It needs no network.

        Args:
            path: A .safetensors file from training. Without it, the built-in model.
            device: "auto", "cpu", "cuda" or "cuda:N".

        >>> Model.load("builtin", device="cpu").categories
        ('organoid',)
        """
        return cls(open_segmenter(Path(path), device))

    def __repr__(self) -> str:
        kind, names = self._segmenter.architecture, ", ".join(self.categories)
        return f"<Model: {kind} for {names}, threshold {self.threshold:g}>"

    @property
    def categories(self) -> tuple[str, ...]:
        """The names of the classes that it tells apart."""
        return tuple(category.name for category in self._segmenter.card.categories)

    @property
    def threshold(self) -> float:
        """The lowest score that it keeps, unless it is told another."""
        return self._segmenter.card.threshold

    def predict(
        self,
        pixels: ArrayLike | File | Instances,
        *,
        pixel_size: float | None = None,
        diameter: float | None = None,
        min_diameter: float | None = None,
        min_score: float | None = None,
        tta: int = 1,
        unmix: bool = True,
    ) -> Instances:
        """Outline the organoids in one picture, as `orgatk predict` does.

        Args:
            pixels: (height, width) or (height, width, 3), of integers or floats in any range.
                Or the path of a file with one image.
            pixel_size: The side of an array's pixel in µm. A model that learnt from calibrated
                images resizes the picture to match them, and `measure` uses it too.
            diameter: The median organoid's width in pixels. Without it, the scale is worked out.
            min_diameter: In pixels. Narrower objects are left out, which is quicker.
            min_score: The lowest score to keep. Without it, the model's threshold. The mAP of
                `orgatk.score` needs 0.05.
            tta: Test-time augmentation: how many turns of the picture vote, from 1 to 8.
            unmix: Split the masks that merge overlapping organoids.

        >>> import orgatk
        >>> found = orgatk.Model.load().predict(orgatk.simulate(size=192, objects=6).pixels)
        >>> bool(len(found) and found.scores.min() >= 0.45)
        True
        """
        first, *others = self.predict_many(
            pixels if isinstance(pixels, str | PathLike) else [pixels],
            pixel_size=pixel_size,
            diameter=diameter,
            min_diameter=min_diameter,
            min_score=min_score,
            tta=tta,
            unmix=unmix,
        )
        if others:
            raise ArgumentError(f"{pixels!s} holds {len(others) + 1} images. Use predict_many.")
        return first

    def predict_many(
        self,
        pictures: Pictures,
        *,
        pixel_size: float | None = None,
        diameter: float | None = None,
        min_diameter: float | None = None,
        min_score: float | None = None,
        tta: int = 1,
        unmix: bool = True,
    ) -> list[Instances]:
        """Outline several pictures, in batches and all at one scale. The options are `predict`'s.

        Args:
            pictures: A list of arrays, an array whose first axis runs over them, what
                `orgatk.read` gives, or the path of a folder, data set or microscope's file.

        >>> import orgatk
        >>> len(orgatk.Model.load().predict_many(np.zeros((2, 64, 64))))
        2
        """
        from orgatk.inference.predict import predict_dataset

        require_positive(diameter=diameter, min_diameter=min_diameter)
        require_within(0, 1, min_score=min_score)
        require_within(1, MOST_TRANSFORMS, tta=tta)
        if pixel_size and isinstance(pictures, str | PathLike):
            raise ArgumentError(f"pixel_size is for arrays. {pictures} has its own, or none.")
        dataset = pictures_of(pictures, pixel_size)
        dataset.require_some_readable()
        dataset = zoomed(dataset, self._segmenter.card.preprocessing, diameter)
        found = predict_dataset(
            dataset, self._folded, min_score, unmix, tta=tta, min_diameter=min_diameter or 0
        )
        return each_of(found)

    def unmix(self, pixels: ArrayLike, labels: ArrayLike | Instances) -> Instances:
        """Split masks that merge overlapping organoids, such as another tool's or a threshold's.

        Args:
            pixels: The picture, as for `predict`.
            labels: A label image or binary mask of the same size, (n, height, width) masks, or
                `Instances`.

        >>> import orgatk
        >>> pair = orgatk.simulate(size=128, objects=2, overlap=1, seed=6)
        >>> merged = pair.to_labels() > 0
        >>> len(orgatk.Instances.from_labels(merged)), len(Model.load().unmix(pair.pixels, merged))
        (1, 2)
        """
        from orgatk.inference.unmix import unmix_dataset

        if not self._segmenter.unmixes:
            raise OrgatkError("DiskMask has no unmixing heads. Use a Mask R-CNN, or Model.load().")
        if not isinstance(labels, Instances):
            labels = (Instances.from_masks if np.ndim(labels) == 3 else Instances.from_labels)(
                labels
            )
        picture, dataset = as_picture(pixels), labels.to_dataset()
        [image] = dataset.images
        if picture.shape[:2] != (size := (image.height, image.width)):
            raise ArgumentError(f"pixels has the shape {picture.shape}, but labels has {size}.")
        pictured = dataset.with_images([replace(image, pixels=ArrayImage(picture))])
        return Instances(unmix_dataset(replace(pictured, root=None), self._folded)[0])

    def save(self, path: File, *, force: bool = False) -> None:
        """Write it for `Model.load` and the commands' --model.

        Args:
            path: A .safetensors file.
            force: Replace the file if it exists.

        >>> Model.load().save("copy.safetensors")
        >>> Model.load("copy.safetensors").threshold
        0.45
        """
        from orgatk.models.model_file import save_segmenter

        destination.check(path := Path(path), MODEL_SUFFIXES, ())
        if path.exists() and not force:
            raise OrgatkError(f"{path} exists. Give another name, or force=True to replace it.")
        save_segmenter(self._segmenter, path)
        self._folded.file = self._segmenter.file

    @cached_property
    def _folded(self) -> "Segmenter":
        from orgatk.models.folding import folded

        return folded(self._segmenter)
