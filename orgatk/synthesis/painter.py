"""A trained generator with all that it needs to turn outlines into an image."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from torch import Tensor, nn

from orgatk.data.appearance import Sketching
from orgatk.data.dataset import Dataset, Image
from orgatk.data.provenance import ModelReference, Provenance
from orgatk.data.view import WHOLE
from orgatk.imaging.light import relight, resized
from orgatk.imaging.preprocessing import Preprocessing, scaled_size
from orgatk.models import model_file
from orgatk.models.card import TrainingRecord, as_tuples
from orgatk.models.device import fastest_precision, on_device
from orgatk.models.folding import folded
from orgatk.models.header import reference
from orgatk.models.pix2pixhd import Generator
from orgatk.presets import GeneratorConfig
from orgatk.resuming.digest import digest
from orgatk.resuming.journal import Journal
from orgatk.resuming.packing import packed
from orgatk.sources.images import encode_png
from orgatk.synthesis.appearance import CLASSES, measured, with_appearance
from orgatk.synthesis.sketch import sketch

LIGHTINGS = 64
LIGHTING_SIZE = 16


class Painter(nn.Module):
    lightings: Tensor
    """Thumbnails of real images' lighting. The generator draws only shading."""

    def __init__(
        self, config: GeneratorConfig, preprocessing: Preprocessing, sketching: Sketching, bits: int
    ) -> None:
        super().__init__()
        self.preprocessing, self.sketching, self.bits = preprocessing, sketching, bits
        self.generator = Generator(config, len(CLASSES), preprocessing.channels)
        shape = LIGHTINGS, LIGHTING_SIZE * LIGHTING_SIZE, preprocessing.channels
        self.register_buffer("lightings", torch.zeros(shape))
        self.training_record = TrainingRecord()
        self.file: ModelReference | None = None

    def remember_lighting(self, images: tuple[Image, ...]) -> None:
        for index, image in enumerate(images[:LIGHTINGS]):
            pixels = image.read()
            lighting = resized(
                self.preprocessing.split(
                    self.preprocessing.light(pixels), self.preprocessing.scale
                )[1],
                LIGHTING_SIZE,
                LIGHTING_SIZE,
            )
            if bits_of(pixels) != self.bits or pixels.dtype.kind == "f":
                lighting = lighting + np.log((2**self.bits - 1) / (float(pixels.max()) or 1))
            self.lightings[index :: len(images)] = torch.from_numpy(lighting).flatten(0, 1)

    def at_working_size(self, layers: np.ndarray) -> np.ndarray:
        return np.stack(
            [
                resized(layer, *scaled_size(layer.shape, self.preprocessing.scale))
                for layer in layers
            ]
        )

    def paint(self, image: Image, seed: int) -> np.ndarray:
        """Pixels of the image's size, in which its measured objects are all there is to find."""
        rng, device = np.random.default_rng(seed), self.lightings.device
        layers = torch.from_numpy(self.at_working_size(sketch(image, self.sketching))).to(device)
        with torch.inference_mode(), fastest_precision(device):
            noise = torch.Generator(device).manual_seed(seed)
            shading = self.generator(layers.permute(0, 3, 1, 2) / 255, noise).sum(0)
        drawn = resized(shading.permute(1, 2, 0).cpu().numpy(), image.height, image.width)
        lighting = self.lightings[rng.integers(LIGHTINGS)].view(LIGHTING_SIZE, LIGHTING_SIZE, -1)
        turned = np.rot90(lighting.cpu().numpy(), int(rng.integers(4))).copy()
        light = relight(drawn * self.preprocessing.contrast, turned)
        pixels = light.round().clip(0, 2**self.bits - 1).astype(f"uint{self.bits}")
        return pixels[..., 0] if self.preprocessing.channels == 1 else pixels


@dataclass(frozen=True, eq=False)
class PaintedImage:
    """Pixels that are drawn when they are asked for, so that a large set needs no memory."""

    painter: Painter
    layout: Image
    seed: int
    journal: Journal | None = None

    def read(self) -> np.ndarray:
        return self.painter.paint(self.layout, self.seed)

    def encoded(self) -> bytes:
        if not self.journal:
            return encode_png(self.read())
        key = digest(self.layout.key, self.seed, packed(self.layout.instances))
        if not (data := self.journal.get(key)):
            self.journal.put(key, data := encode_png(self.read()))
        return data

    def pixel_size(self) -> None:
        return None

    def interval(self) -> None:
        return None

    def origin(self) -> None:
        return None


def synthesize(
    dataset: Dataset,
    painter: Painter,
    seed: int = 0,
    folder: str = "synthetic",
    journal: Journal | None = None,
) -> Dataset:
    """A synthetic image, named into `folder`, for each labelled image, with exactly its masks."""
    labeled, painter = with_appearance(dataset.outlined_part()), folded(painter)
    seeds = np.random.default_rng(seed).integers(2**31, size=len(labeled.images)).tolist()
    images = (
        replace(painted(image, painter, seed, journal), name=f"{folder}/{n:05d}_{_stem(image)}.png")
        for n, (image, seed) in enumerate(zip(labeled.images, seeds, strict=True), 1)
    )
    strategy = dataset.provenance.strategy or "none"
    provenance = Provenance(strategy=strategy, drawn_from=painter.sketching)
    return Dataset(
        tuple(images),
        labeled.categories,
        labeled.name,
        made_with=painter.file,
        provenance=provenance,
    )


def painted(image: Image, painter: Painter, seed: int, journal: Journal | None = None) -> Image:
    """The masks are exact for the new pixels, so they lose their scores."""
    layout = image.labeled(replace(i, score=None, parent=None) for i in measured(image).objects)
    return replace(
        layout, pixels=PaintedImage(painter, layout, seed, journal), extra={}, view=WHOLE
    )


def bits_of(pixels: np.ndarray) -> int:
    return 8 if pixels.dtype == np.uint8 else 16


def save_painter(painter: Painter, path: Path) -> None:
    header = {
        "config": asdict(painter.generator.config),
        "framing": asdict(painter.preprocessing),
        "sketches": painter.sketching.record(),
        "bits": painter.bits,
        "notes": painter.training_record.record(),
    }
    model_file.save(painter, path, "generator", header)
    painter.file = reference(path)


def load_painter(path: Path, device: torch.device | str = "cpu") -> Painter:
    with model_file.loading(path, "generator") as (header, weights):
        painter = Painter(
            GeneratorConfig(**header["config"]),
            Preprocessing(**as_tuples(header["framing"])),
            Sketching.parse(header["sketches"]),
            header["bits"],
        )
        painter.training_record = TrainingRecord.parse(header["notes"])
        painter.load_state_dict(weights)
    painter.file = reference(path)
    return on_device(painter, device).eval()


def _stem(image: Image) -> str:
    return PurePosixPath(image.name).stem
