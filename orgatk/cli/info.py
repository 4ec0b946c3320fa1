import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orgatk.cli import options as opt
from orgatk.cli.results import end_batch

if TYPE_CHECKING:
    from orgatk.pipeline.describing import SceneInfo

HEADER = "File", "Scene", "Axes", "Channels", "Pixel", "Interval"


def info(
    paths: Annotated[list[Path], opt.path_argument("PATHS...", "Image files, or folders of them.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON list, with an entry for each scene.")
    ] = False,
    pattern: opt.StackPatternOpt = None,
    skip_bad: opt.SkipBadOpt = False,
) -> None:
    """Show the scenes, axes, channels, pixel size and interval of image files.

    T is time, C is channels and Z is depth. I counts pages whose meaning the file does not give.
    Only headers are read, so it is quick for files of any size.
    """
    from orgatk.pipeline.describing import describe

    scenes, unreadable = describe(*paths, pattern=pattern)
    if as_json:
        print(json.dumps([asdict(scene) for scene in scenes], indent=1))
    else:
        rows = [HEADER, *map(_row, scenes)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
    end_batch(unreadable, skip_bad)


def _row(scene: "SceneInfo") -> tuple[str, ...]:
    names = filter(None, (scene.name, scene.well and f"(well {scene.well})"))
    return (
        scene.file,
        " ".join([str(scene.scene), *names]),
        ", ".join(f"{axis} {length}" for axis, length in scene.axes.items()),
        ", ".join(f"{index}: {name or 'no name'}" for index, name in enumerate(scene.channels)),
        f"{scene.pixel_size_um:.4g} µm" if scene.pixel_size_um else "unknown",
        f"{scene.interval_s:g} s" if scene.interval_s else "unknown" * ("T" in scene.axes),
    )
