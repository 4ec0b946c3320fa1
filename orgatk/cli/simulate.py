from typing import Annotated

import typer

from orgatk.choices import Morphology, Optics
from orgatk.cli import options as opt


def simulate(
    output: opt.FolderOpt,
    count: Annotated[
        int | None,
        typer.Option(
            "--count",
            "-n",
            min=1,
            metavar="N",
            help="Images to draw, or wells with --frames. Without it: 120 images, or 3 wells, or "
            "24 with --ec50.",
        ),
    ] = None,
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
    frames: Annotated[
        int | None,
        typer.Option(min=2, max=1000, metavar="N", help="Draw a time-lapse of each well."),
    ] = None,
    shift: Annotated[
        int | None,
        typer.Option(
            min=0, max=500, metavar="PX", help="How far the plate moves each frame. Without it: 10."
        ),
    ] = None,
    growth: Annotated[
        float | None,
        opt.share_option("The most that an organoid widens in a frame. Without it: 0.1."),
    ] = None,
    ec50: Annotated[
        float | None,
        opt.length_option("DOSE", "Treat the wells with a drug that halves growth at this dose."),
    ] = None,
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
) -> None:
    """Draw organoids with exact, overlapping truth.

    Writes DIR/images, and all.json with the truth for every image. From three images on, it also
    splits them into labeled.json, unlabeled.json and test.json, ready for `run`.

    With --frames, the images are named as in A01_t00.png, and all.json has each organoid's track.
    With --ec50 too, each row of the plate has a control and seven doses, listed in layout.csv.
    """
    from orgatk.pipeline import simulation
    from orgatk.simulation.scene import Request
    from orgatk.simulation.timelapse import TimeLapse

    request = Request(size, objects, overlap, diameter, kind, optics, messy, varied, color)
    if frames:
        lapse = TimeLapse(
            frames,
            shift=TimeLapse.shift if shift is None else shift,
            growth=TimeLapse.growth if growth is None else growth,
        )
        wells = count or (24 if ec50 else 3)
        simulation.simulate_plate(output, wells, request, lapse, ec50, force, seed)
    elif (shift, growth, ec50) != (None, None, None):
        raise typer.BadParameter("--shift, --growth and --ec50 need --frames.")
    else:
        simulation.simulate(output, count or 120, request, force, seed)
