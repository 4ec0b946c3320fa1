"""Training, scoring, tracking and simulating, in one call each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from orgatk.api.arrays import ArrayImage, require_positive, require_within
from orgatk.api.files import File, Labels, Pictures, dataset_of, each_of, pictures_of, with_pictures
from orgatk.api.instances import UNNAMED, Instances
from orgatk.api.model import Model
from orgatk.choices import Architecture, Morphology, Optics, PresetName
from orgatk.data.dataset import Dataset, Image
from orgatk.data.tracks import MAX_GAP, Moment
from orgatk.errors import ArgumentError
from orgatk.formats.datasets import write_dataset
from orgatk.metrics.pairing import scorable
from orgatk.models.loading import open_segmenter
from orgatk.pipeline import evaluation, running, training
from orgatk.pipeline.plan import Plan
from orgatk.simulation.scene import Request
from orgatk.simulation.well import draw_field
from orgatk.training.settings import Settings


def train(
    labels: Labels | None = None,
    *,
    unlabeled: Pictures | None = None,
    val: Labels | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    preset: PresetName | None = None,
    arch: Architecture | None = None,
    init: File | None = None,
    seed: int = 0,
    device: str = "auto",
    folder: File | None = None,
) -> Model:
    """Teach a model your organoids: `orgatk train-teacher`, or with `unlabeled`, `orgatk run`.

    Args:
        labels: A data set's path, or `Instances` that have their pixels.
        unlabeled: More pictures from the same plates: a path, or a list of arrays.
        val: Labels that are never trained on, to choose the threshold by.
        minutes: The time for it all. Without this or `steps`, it suits the labels and the device.
        steps: The number of steps for each model, which is repeatable on a CPU.
        preset: "default", "fast" or "paper".
        arch: "maskrcnn", or "diskmask" for long or crossing objects.
        init: The path of a model to start from. Without it, the built-in one or ImageNet.
        seed: For all that is random.
        device: "auto", "cpu", "cuda" or "cuda:N".
        folder: Keeps each stage's files, so that the same call carries on if it is stopped.

    >>> import orgatk
    >>> model = orgatk.train([orgatk.simulate(size=96, objects=3)], steps=2)
    >>> model.categories
    ('organoid',)
    """
    require_positive(minutes=minutes, steps=steps)
    _require_one_of(PresetName, preset=preset)
    _require_one_of(Architecture, arch=arch)
    with TemporaryDirectory() as scratch:
        work = Path(folder or scratch)

        labeled = _as_file(labels, dataset_of, Path(scratch, "labels.h5"))
        others = _as_file(unlabeled, pictures_of, Path(scratch, "unlabeled.h5"))
        settings = Settings(
            steps=steps,
            preset=preset,
            arch=arch,
            val=_as_file(val, dataset_of, Path(scratch, "val.h5")),
            init=Path(init) if init else None,
            seed=seed,
            device=device,
        )
        plan = Plan(labeled, work, others, None, minutes, settings)
        if problem := plan.contradiction():
            raise ArgumentError(f"Cannot train: {problem}")
        if labeled and not plan.unlabeled:
            result = work / "teacher.safetensors"
            training.train_teacher(labeled, output=result, settings=settings, minutes=minutes)
        else:
            result = plan.student
            running.run(plan)
        segmenter = open_segmenter(result, device)
    segmenter.file = segmenter.file if folder else None
    return Model(segmenter)


def score(truth: Labels, found: Labels, *, min_score: float | None = None) -> dict[str, Any]:
    """The scores of `orgatk eval --json`, such as "map", "f1", "dice" and "aji", in percent.

    Two files pair their images by name. Otherwise the first image goes with the first, and so on.

    Args:
        truth: A data set's path, or the `Instances` of one image or several.
        found: Likewise. "map" is None unless they were predicted with `min_score=0.05`.
        min_score: For all scores but mAP. Without it, the model's threshold.

    >>> import orgatk
    >>> truth = orgatk.Instances.from_labels([[1, 1, 0, 2, 2, 0, 3]])
    >>> orgatk.score(truth, truth[:2])["f1"]
    80.0
    """
    require_within(0, 1, min_score=min_score)
    if isinstance(truth, str | PathLike) and isinstance(found, str | PathLike):
        return evaluation.evaluate_files(Path(truth), Path(found), min_score=min_score)[0].scores
    true, predicted = dataset_of(truth), dataset_of(found)
    if len(true.images) != len(predicted.images):
        raise ArgumentError(
            f"truth has {len(true.images)} images, but found has {len(predicted.images)}."
        )
    paired = (
        replace(theirs, name=ours.name, view=ours.view, pixels=ours.pixels)
        for ours, theirs in zip(true.images, predicted.images, strict=True)
    )
    return evaluation.evaluate(scorable(true), predicted.with_images(paired), min_score).scores


def track(
    frames: Iterable[Instances | ArrayLike],
    *,
    times: Sequence[float] | None = None,
    max_gap: int = MAX_GAP,
    max_shift: float | None = None,
) -> list[Instances]:
    """Give each organoid of a time-lapse one id, in `track_ids`, as `orgatk track` does.

    Args:
        frames: The objects at each time, in order: `Instances`, or label images. Finds under the
            model's threshold are kept only where they continue a sure track.
        times: When each frame was taken, in any one unit. Without it, they are evenly spaced.
        max_gap: The most frames in a row in which an organoid may be missing.
        max_shift: The farthest that the plate may move between frames, in pixels. Without it, a
            third of the field's longer side.

    >>> import orgatk
    >>> first = orgatk.simulate(size=192, objects=6).to_labels()
    >>> before, after = orgatk.track([first, np.pad(first, ((3, 0), (0, 0)))[:-3]])
    >>> before.track_ids.tolist() == after.track_ids.tolist()
    True
    """
    from orgatk.tracking.tracker import track_dataset

    dataset = dataset_of(
        f if isinstance(f, Instances) else Instances.from_labels(f) for f in frames
    )
    times = range(len(dataset.images)) if times is None else times
    if len(times) != len(dataset.images) or len(times) < 2 or not (np.diff(times) > 0).all():
        raise ArgumentError(
            f"There are {len(dataset.images)} frames and {len(times)} times. Give two frames or "
            "more, and times that rise, one for each."
        )
    timed = (
        replace(image, moment=Moment("frames", float(time)))
        for image, time in zip(dataset.images, times, strict=True)
    )
    return each_of(track_dataset(dataset.with_images(timed), max_gap, max_shift).confident())


def simulate(
    *,
    size: int = 256,
    objects: int | None = None,
    overlap: float | None = None,
    diameter: float | None = None,
    kind: Morphology | None = None,
    optics: Optics | None = None,
    seed: int = 0,
) -> Instances:
    """One picture as `orgatk simulate` draws it, in `pixels`, with its exact outlines.

    Args:
        size: Its side in pixels.
        objects: The mean number of organoids. Without it, 9 for each 256 x 256 px.
        overlap: The chance that one is laid across another. Without it, 0.35.
        diameter: The median organoid's, in pixels. Without it, 38.
        kind: "cystic", "dense", "budded", "loose" or "spheroid".
        optics: "brightfield", "oblique", "phase" or "fluorescence".
        seed: Each gives another picture.

    >>> simulate(size=128, kind="budded").pixels.shape
    (128, 128)
    """
    require_within(64, 16384, size=size)
    require_within(8, 1000, diameter=diameter)
    require_within(0, 1, overlap=overlap)
    _require_one_of(Morphology, kind=kind)
    _require_one_of(Optics, optics=optics)
    rng = np.random.default_rng([seed, 0])
    pixels, truth = draw_field(
        Request(size, objects, overlap, diameter, kind, optics).scene(rng), rng
    )
    image = Image(UNNAMED, size, size, ArrayImage(pixels), tuple(truth))
    return Instances(Dataset((image,), name=UNNAMED).with_provenance(simulated=True))


def _as_file(given: Any, as_dataset: Callable[[Any], Dataset], path: Path) -> Path | None:
    """The stages read files, so what is in memory is written to `path`."""
    if given is None or isinstance(given, str | PathLike):
        return None if given is None else Path(given)
    write_dataset(with_pictures(as_dataset(given)), path)
    return path


def _require_one_of(choices: Any, **values: str | None) -> None:
    for name, value in values.items():
        if value not in (None, *get_args(choices)):
            raise ArgumentError(f"{name} is {value!r}. Give one of {', '.join(get_args(choices))}.")
