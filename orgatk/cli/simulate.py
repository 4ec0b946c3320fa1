from typing import Annotated

import typer

from orgatk.choices import Morphology, Optics
from orgatk.cli import options as opt


def simulate(
    output: opt.FolderOpt,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, metavar="N", help="Images to draw.")
    ] = 120,
    size: Annotated[int, typer.Option(min=64, max=16384, metavar="PX", help="Their side.")] = 256,
    objects: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Mean organoids an image. Without it: 9 for each 256 x 256 px."
        ),
    ] = None,
    overlap: Annotated[
        float | None,
        opt.share_option("The chance that one is laid across another. Without it: 0.35."),
    ] = None,
    diameter: Annotated[
        float | None,
        typer.Option(min=8, max=1000, metavar="PX", help="The median organoid's. Without it: 38."),
    ] = None,
    kind: Annotated[
        Morphology | None, typer.Option(help="Without it: cystic, with some dense ones.")
    ] = None,
    optics: Annotated[Optics | None, typer.Option(help="Without it: brightfield.")] = None,
    messy: Annotated[
        bool, typer.Option("--messy", help="Add fibres, bubbles, well walls, captions and JPEG.")
    ] = False,
    varied: Annotated[
        bool,
        typer.Option(
            "--varied", help="Draw each image as another lab's, as for the built-in model."
        ),
    ] = False,
    color: Annotated[bool, typer.Option("--color", help="Draw in colour, not grey.")] = False,
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
) -> None:
    """Draw organoids with exact, overlapping truth.

    Writes DIR/images, and all.json with the truth for every image. From three images on, it also
    splits them into labeled.json, unlabeled.json and test.json, ready for `run`.
    """
    from orgatk.pipeline import simulation
    from orgatk.simulation.scene import Request

    request = Request(size, objects, overlap, diameter, kind, optics, messy, varied, color)
    simulation.simulate(output, count, request, force, seed)
