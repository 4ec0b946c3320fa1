from orgatk.cli import options as opt


def augment(
    labels: opt.LabelsArg,
    strategy: opt.StrategyOpt = "S",
    output: opt.OutputOpt = None,
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
    images: opt.ImagesOpt = None,
) -> None:
    """Scale, rotate or move each object on its own.

    Scales are 0.9 to 1.1, turns 0 to 360 degrees, and shifts 1 to 10 pixels on each axis. The
    result no longer matches the real images, and is for `synth` to draw from.
    """
    from orgatk.cli import destination
    from orgatk.formats.datasets import read_dataset
    from orgatk.synthesis.augment import augment_dataset

    dataset = read_dataset(labels, images)
    path = destination.for_dataset(output, [labels], "augmented", [dataset], force)
    destination.emit(augment_dataset(dataset, strategy, seed), path, seed)
