"""Arguments and options that several commands share."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from orgatk.choices import (
    MOST_TRANSFORMS,
    Architecture,
    Augmentation,
    FidNetwork,
    PresetName,
    Strategy,
)
from orgatk.data.view import PROJECTIONS, View

if TYPE_CHECKING:
    from orgatk.curation.shards import Shard


def path_option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


def path_argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def output_option(metavar: str, help: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=help, show_default=False)


def share_option(help: str, metavar: str = "SHARE") -> Any:
    return typer.Option(min=0, max=1, metavar=metavar, help=help, callback=_a_number)


def minutes_option(help: str) -> Any:
    return typer.Option(min=0.001, metavar="M", help=help, callback=_a_number)


def _a_number(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter("it must be a number.")
    return value


def _a_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d*))?", name):
        raise typer.BadParameter("it must be auto, cpu, cuda or cuda:N.")
    return name


def _augmentations(text: str | None) -> str | None:
    known = get_args(Augmentation)
    if text not in (None, "none") and not set(str(text).split(",")) <= set(known):
        raise typer.BadParameter(f"it must be none, or some of {','.join(known)}.")
    return text


def _a_plane(text: str | None) -> str | None:
    if not (text is None or text.isdecimal() or text in PROJECTIONS):
        raise typer.BadParameter(f"it must be a number from 0, or one of {', '.join(PROJECTIONS)}.")
    return text


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise typer.BadParameter(str(error)) from None


def _shard(text: str) -> "Shard":
    from orgatk.curation.shards import Shard

    match = re.fullmatch(r"(\d+)/([1-9]\d*)", text)
    if not match or int(match[1]) > int(match[2]):
        raise typer.BadParameter("it must be I/N, as in 3/8, with I from 1 to N or 0 to N-1.")
    return Shard(int(match[1]), int(match[2]))


def pattern_option(help: str) -> Any:
    return typer.Option(metavar="REGEX", parser=_pattern, help=help)


def length_option(metavar: str, help: str) -> Any:
    return typer.Option(min=1e-6, metavar=metavar, help=help, callback=_a_number)


def plane_option(help: str) -> Any:
    return typer.Option(metavar="N|min|max|focus", help=help, callback=_a_plane)


def items(text: str | None) -> list[str]:
    """Those of a list with commas."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def view(channel: int | None, plane: str | None) -> View:
    return View(channel, int(plane) if plane and plane.isdecimal() else plane)


LabelsArg = Annotated[
    Path, path_argument("LABELS", "Labels: COCO JSON, HDF5, or - for standard input.")
]
ImagesArg = Annotated[
    list[Path], path_argument("IMAGES", "A data set, or folders and image files.")
]

ImagesOpt = Annotated[
    Path | None, path_option("--images", "DIR", "Where the images are, if they have moved.")
]
ChannelOpt = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="The channel to use, counted from 0.")
]
PlaneOpt = Annotated[
    str | None,
    plane_option("The plane of a stack, counted from 0, or a projection. Without it: focus."),
]
PatternOpt = Annotated[
    re.Pattern | None,
    pattern_option(r"Take fields from each path, as in 'day(?P<day>\d+)/(?P<well>[A-P]\d+)'."),
]
StackPatternOpt = Annotated[
    re.Pattern | None,
    pattern_option(
        r"Take fields from each path, as in '(?P<well>[A-P]\d+)_z(?P<z>\d+)'. Files that differ "
        "only in the groups z and channel are one stack."
    ),
]
PixelSizeOpt = Annotated[
    float | None, length_option("UM", "A pixel's side in micrometres. Without it: the file's.")
]
DiameterOpt = Annotated[
    float | None,
    length_option("PX", "The median object's width. Without it: the scale is worked out."),
]
MinDiameterOpt = Annotated[
    float | None,
    length_option("PX", "Leave out narrower objects, which makes a large field quicker."),
]
PosesOpt = Annotated[
    int,
    typer.Option(
        min=1,
        max=MOST_TRANSFORMS,
        metavar="N",
        help="Vote over N turns of each image: slower, and more accurate.",
    ),
]
MinScoreOpt = Annotated[
    float | None,
    share_option("The lowest score that counts. Without it: the file's threshold.", "SCORE"),
]
ShardOpt = Annotated[
    Any,
    typer.Option(metavar="I/N", parser=_shard, help="Do one Nth of the images, for `merge`."),
]
ForceOpt = Annotated[bool, typer.Option("--force", help="Replace what is there already.")]
SkipBadOpt = Annotated[
    bool, typer.Option("--skip-bad", help="Exit with 0, not 3, if some images are unreadable.")
]
OutputOpt = Annotated[
    Path | None,
    output_option("FILE", "A .json or .h5 file. Without it: a pipe, or a file beside the input."),
]
ModelOutputOpt = Annotated[
    Path | None, output_option("FILE", "A .safetensors file. Without it: one beside the input.")
]
FolderOpt = Annotated[Path, output_option("DIR", "The folder to write to.")]
SegmenterOpt = Annotated[
    Path, path_option("--model", "FILE", "A teacher or a student. Without it: builtin.")
]

MinutesOpt = Annotated[float | None, minutes_option("Fit the whole schedule into this time.")]
StepsOpt = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Train for this many steps, which is repeatable on a CPU."
    ),
]
SeedOpt = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")]
DeviceOpt = Annotated[
    str, typer.Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.", callback=_a_device)
]
PresetOpt = Annotated[
    PresetName | None,
    typer.Option(help="fast predicts sooner. Without it: that of the starting model, or default."),
]
ArchOpt = Annotated[
    Architecture | None,
    typer.Option(
        help="diskmask suits long or crossing objects. Without it: that of --init, or maskrcnn."
    ),
]
PointsOpt = Annotated[
    str | None,
    typer.Option(metavar="CATEGORY", help="Take DiskMask's points from these, such as nuclei."),
]
AugmentOpt = Annotated[
    str | None,
    typer.Option(
        metavar="LIST",
        help="Some of crop,flip,rotation,scale,elastic,curves, or none. Without it: the preset's.",
        callback=_augmentations,
    ),
]
ValOpt = Annotated[
    Path | None,
    path_option("--val", "FILE", "Held-out labels, to score on and choose the threshold by."),
]
InitOpt = Annotated[Path | None, path_option("--init", "FILE", "A model to start from.")]
ImagenetOpt = Annotated[
    bool, typer.Option("--imagenet", help="Start from ImageNet, not from the built-in model.")
]
WeightsOpt = Annotated[
    Path | None,
    path_option("--weights", "FILE", "ImageNet weights to start from, in place of a download."),
]
NoUnmixOpt = Annotated[bool, typer.Option("--no-unmix", help="Leave merged masks as they are.")]
JsonOpt = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]
LimitOpt = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Use at most this many images, chosen at random."),
]
StrategyOpt = Annotated[
    Strategy, typer.Option(help="Which of Scaling, Rotation and Translation each object gets.")
]
NetworkOpt = Annotated[FidNetwork, typer.Option(help="The network whose features FID compares.")]
