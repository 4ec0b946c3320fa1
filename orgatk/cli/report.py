from pathlib import Path
from typing import Annotated

from orgatk.cli import options as opt
from orgatk.cli.results import beside, end_batch


def report(
    labels: opt.LabelsArg,
    output: Annotated[
        Path | None,
        opt.output_option(
            "PATH", "An .html file, or a folder for PNGs. Without it: beside LABELS."
        ),
    ] = None,
    truth: Annotated[
        Path | None, opt.path_option("--truth", "FILE", "Labels, to mark misses and false finds.")
    ] = None,
    pattern: opt.PatternOpt = None,
    pixel_size: opt.PixelSizeOpt = None,
    force: opt.ForceOpt = False,
    skip_bad: opt.SkipBadOpt = False,
    images: opt.ImagesOpt = None,
) -> None:
    """Show outlines over their images, to check them by eye.

    The page is one file that opens offline. It has each object's numbers on hover, size
    distributions, a map of each plate, and the least certain images first. It marks what `unmix`
    changed, and shows the contours of a file from `contours` or `synth`.
    """
    from orgatk.pipeline import reporting

    unreadable = reporting.report(
        labels,
        output=output or beside(labels, "html"),
        truth=truth,
        pattern=pattern,
        pixel_size=pixel_size,
        force=force,
        images=images,
    )
    end_batch(unreadable, skip_bad)
