from orgatk.cli import options as opt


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
    weights: opt.WeightsOpt = None,
    seed: opt.SeedOpt = 0,
    device: opt.DeviceOpt = "auto",
    images: opt.ImagesOpt = None,
) -> None:
    """Train a segmenter on labelled images.

    It starts from ImageNet weights. The Mask R-CNN has the overlap judge and decomposition branch
    that `unmix` uses; DiskMask has no boxes, and nothing to unmix with. With neither --minutes nor
    --steps, the time suits the device and the number of labels.
    """
    from orgatk.cli import destination
    from orgatk.cli.training import emit_segmenter, read_labels, training_options
    from orgatk.data.points import require_points
    from orgatk.training.schedule import Limit

    limit = Limit(minutes, steps)
    labeled = read_labels(labels, images)
    if points:
        require_points(labeled, points)
    path = destination.for_model(output, labels, "teacher", [init, weights])
    options = training_options(
        "segmenter", limit, seed, device, preset, val, init, weights, arch, augment, points
    )

    from orgatk.training import supervised

    emit_segmenter(supervised.train_teacher(labeled, options), path)
