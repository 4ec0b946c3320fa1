from typing import TYPE_CHECKING

from orgatk.cli import options as opt

if TYPE_CHECKING:
    from orgatk.training.options import TrainingOptions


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
    from orgatk.cli import destination
    from orgatk.cli.training import Request, read_labels, train_and_save
    from orgatk.data.points import require_points
    from orgatk.training.schedule import Limit

    limit = Limit(minutes, steps)
    labeled = read_labels(labels, images)
    if points:
        require_points(labeled, points)
    path = destination.for_model(output, labels, "teacher", [init, weights])

    def train(options: "TrainingOptions") -> object:
        from orgatk.training import supervised

        return supervised.train_teacher(labeled, options)

    common = path, limit, seed, device, force, preset, val, init
    train_and_save(
        Request("segmenter", *common, weights, arch, augment, points, imagenet), train, labeled
    )
