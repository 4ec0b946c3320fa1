from typing import Annotated

import typer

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
        float, opt.share_option("The chance that one is laid across another.")
    ] = 0.35,
    color: Annotated[bool, typer.Option("--color", help="Draw in colour, not grey.")] = False,
    seed: opt.SeedOpt = 0,
) -> None:
    """Draw brightfield organoids with exact, overlapping truth.

    Writes DIR/images, and all.json with the truth for every image. From three images on, it also
    splits them into labeled.json, unlabeled.json and test.json, ready for `run`.
    """
    from orgatk.cli import destination
    from orgatk.data.simulate import Scene
    from orgatk.data.split import split_dataset
    from orgatk.formats.datasets import read_dataset
    from orgatk.pipeline.simulation import simulate_dataset

    names = "all", "labeled", "unlabeled", "test"
    paths = {name: destination.checked(output / f"{name}.json", {".json"}, []) for name in names}
    usual = Scene.objects * (size / Scene.size) ** 2
    scene = Scene(size, usual if objects is None else objects, overlap, color)
    destination.emit(simulate_dataset(count, scene, seed), paths["all"], seed)
    truth = read_dataset(paths["all"])
    if count >= 3 and truth.objects:
        for name, part in split_dataset(truth, labeled=0.16, test=0.2, seed=seed).items():
            destination.emit(part, paths[name], seed)
