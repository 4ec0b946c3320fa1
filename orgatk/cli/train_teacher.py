from orgatk.cli import options as opt
from orgatk.cli.results import beside


def train_teacher(
    labels: opt.LabelsArg,
    output: opt.ModelOutputOpt = None,
    minutes: opt.MinutesOpt = None,
    steps: opt.StepsOpt = None,
    preset: opt.PresetOpt = None,
    arch: opt.ArchOpt = None,
    points: opt.PointsOpt = None,
    augment: opt.AugmentOpt = None,
    val: opt.ValOpt = None,
    init: opt.InitOpt = None,
    imagenet: opt.ImagenetOpt = False,
    weights: opt.WeightsOpt = None,
    force: opt.ForceOpt = False,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Train a segmenter on labelled images.

    The default preset's Mask R-CNN starts from the built-in model, and the others from ImageNet.
    The Mask R-CNN has the overlap judge and decomposition branch that `unmix` uses; DiskMask has
    no boxes, and nothing to unmix with. With neither --minutes nor --steps, the time suits the
    device and the number of labels. Unless --steps is given, the default preset stops before it
    would overfit its labels.
    """
    from orgatk.pipeline import training
    from orgatk.training.settings import Settings

    settings = Settings(
        steps=steps,
        preset=preset,
        arch=arch,
        points=points,
        augment=augment,
        val=val,
        init=init,
        imagenet=imagenet,
        weights=weights,
        force=force,
        seed=seed,
        device=device,
    )
    output = output or beside(labels, "teacher.safetensors")
    training.train_teacher(labels, output=output, settings=settings, minutes=minutes, images=images)
