"""Every size and schedule, as data. All presets run on the same code."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from orgatk.choices import Architecture, Augmentation, PresetName

MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"


@dataclass(frozen=True)
class MaskRCNNConfig:
    architecture: ClassVar[Architecture] = "maskrcnn"
    backbone: str = "convnext_atto.d2_in1k"
    """A timm model."""
    frozen_norm: bool = False
    frozen_layers: tuple[str, ...] = ()
    """Parts of the backbone that keep their ImageNet weights."""
    he_init: bool = False
    """Start new layers large enough to carry the signal, which SGD needs and AdamW does not."""
    strides: tuple[int, ...] = (4, 8, 16)
    pyramid_channels: int = 64
    anchors: tuple[tuple[int, tuple[int, ...]], ...] = (
        (8, (12, 20, 32)),
        (16, (48, 72, 108, 160)),
    )
    """The sides of the anchors at each stride."""
    anchor_ratios: tuple[float, ...] = (1.0,)
    anchor_ious: tuple[float, float] = (0.35, 0.5)
    """An anchor is background under the first, and an object from the second."""
    objectness_weight: float = 2.0
    proposals: int = 128
    """For each 256 x 256 px of image."""
    min_objectness: float = 0.05
    """Of the proposals that inference looks at."""
    rois: int = 64
    positive_share: float = 0.5
    samples_per_bin: int = 1
    finest_roi_side: int = 28
    """RoIs of under twice this side pool from the finest level, and so on up by doubling."""
    box_width: int = 256
    dropout: float = 0.0
    """Of the box head's input, which would otherwise overfit a few labelled images."""
    focal_gamma: float = 0.0
    focal_alpha: float = 0.5
    mask_head: Literal["unet", "convolutional"] = "unet"
    mask_margin: float = 0.15
    mask_weight: float = 5.0
    mask_rois: int = 14
    """For each training image, as is `unmixing_rois`."""
    unmixing_rois: int = 6
    score_masks: bool = True
    """Multiply each score by the mask's predicted IoU and its certainty."""
    certainty_power: int = 2
    tiny_side: int = 0
    """Under this length the mask counts for less in the score, since any tiny edge is unsure."""
    box_nms_iou: float = 0.55
    slots: int = 5
    slot_homing: float = 4.0
    """How much the match favours, beside IoU, giving each slot its own part of the RoI."""
    min_existence: float = 0.1
    judge_ellipses: bool = False
    """Also ask the overlap judge about masks that are all but ellipses."""
    unmix_company: bool = True
    """Also decompose a mask that is right, when the count says that it has company."""
    redraw_children: bool = True
    """Pass each child's box through the box and mask heads, for a sharper mask and a score."""


@dataclass(frozen=True)
class DiskMaskConfig:
    architecture: ClassVar[Architecture] = "diskmask"
    backbone: str = "convnext_atto.d2_in1k"
    """A timm model, for both encoders."""
    disk_radius: float = 9.0
    pool_channels: int = 8
    context_channels: int = 6
    """Features that DecoNet sees outside the disks too."""
    largest_window: int = 96
    windows: int = 6
    """For each training image."""
    drop_share: float = 1.0
    """The chance that each other object in a window is dropped. Inference drops them all."""
    score_disks: bool = True
    """Weigh the mean soft score by the height of the disk."""


@dataclass(frozen=True)
class SegmenterTraining:
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = 2e-3
    backbone_rate_factor: float = 0.15
    student_rate_factor: float = 0.5
    weight_decay: float = 0.05
    max_gradient_norm: float = 10.0
    warmup_share: float = 0.03
    drops_at: tuple[float, ...] | None = None
    """Shares of the schedule at which the rate falls tenfold. None is a cosine decay."""
    steps: int | None = None
    """None suits the schedule to the device and the data."""
    crops_per_object: int | None = None
    """A teacher stops there, since with more it overfits its labels."""
    crop: int = 256
    teacher_batch: int = 2
    labeled_batch: int = 1
    """In a student's batch, as is `unlabeled_batch`."""
    unlabeled_batch: int = 4
    many_objects: float = 400
    """With this many labelled objects, a labelled crop takes the place of an unlabelled one."""
    cuda_batch_factor: int = 4
    synthetic_share: float = 0.03
    """Of the unlabelled part of the batch."""
    crowds: bool = True
    """`run` draws crowded layouts, and synthetic objects are laid over real crops."""
    unlabeled_weight: float | None = None
    """The paper's lambda. With None every crop counts alike."""
    ema_rate: float = 0.9996
    """For each step of a schedule of 180,000, and scaled to the schedule at hand."""
    blend_with_start: bool = True
    """End with the weights part of the way back to those of the model that they started from."""
    fold_share: float = 0.15
    """Of such a teacher's schedule, for each of the two folds that it is cross-fitted on."""
    augmentations: tuple[Augmentation, ...] = ("crop", "flip", "rotation", "scale")
    tile_blur: float | None = None
    """Centre crops as the labels fall, blurred by this sigma. None puts half of them anywhere."""
    truth_grid: int = 64
    """The side of the grid that holds each true mask."""
    scale_jitter: float = 0.2
    made_overlaps: float = 1.5
    """The mean number laid on a labelled crop. Other crops get a third as many."""
    strong_shares: tuple[float, float] = (0.3, 0.7)
    """Of the labelled crops and of the others, those that get strong augmentation."""
    captions: float = 0.12
    """The share of crops on which a scale bar or a time stamp is written."""
    tta: int = 3
    """The test-time augmentations that vote on each pseudo-label, in `run` and in relabelling."""
    calibrate_offset: bool = True
    ignore_doubtful: bool = True
    pseudo_threshold: float | None = None
    """None takes the teacher's best-F1 threshold, and relabelling then keeps the count."""


@dataclass(frozen=True)
class GeneratorConfig:
    channels: int = 16
    max_channels: int = 64
    downsamplings: int = 4
    residual_blocks: int = 2
    outer_kernel: int = 3
    norm: Literal["instance", "batch"] = "batch"
    skips: bool = True
    """Decode as a U-Net, with no deconvolutions: rims land on contours early, with no grid."""
    noise: bool = True
    """Add noise at each scale, from which it can draw grain and debris."""


@dataclass(frozen=True)
class GanTraining:
    discriminators: int = 3
    discriminator_channels: int = 8
    learning_rate: float = 1e-3
    max_gradient_norm: float = 10.0
    feature_matching: float = 10.0
    pixel_matching: float = 10.0
    steps: int | None = None
    crop: int = 128
    batch: int = 4
    cuda_batch_factor: int = 4
    use_pseudo_labels: bool = True


@dataclass(frozen=True)
class Preset:
    name: PresetName
    segmenter: MaskRCNNConfig | DiskMaskConfig
    training: SegmenterTraining
    generator: GeneratorConfig
    gan_training: GanTraining


DEFAULT = Preset(
    "default",
    MaskRCNNConfig(dropout=0.4, tiny_side=16, min_objectness=0.12),
    SegmenterTraining(crops_per_object=32),
    GeneratorConfig(),
    GanTraining(),
)

PAPER = Preset(
    "paper",
    MaskRCNNConfig(
        backbone="resnet50.tv_in1k",
        frozen_norm=True,
        frozen_layers=("conv1", "layer1"),
        he_init=True,
        strides=(4, 8, 16, 32),
        pyramid_channels=256,
        anchors=((4, (32,)), (8, (64,)), (16, (128,)), (32, (256,)), (64, (512,))),
        anchor_ratios=(0.5, 1.0, 2.0),
        anchor_ious=(0.3, 0.7),
        objectness_weight=0.5,
        proposals=500,
        rois=512,
        positive_share=0.25,
        samples_per_bin=2,
        finest_roi_side=56,
        box_width=1024,
        focal_gamma=2.0,
        focal_alpha=0.25,
        mask_head="convolutional",
        mask_margin=0.0,
        mask_weight=1.0,
        mask_rois=32,
        unmixing_rois=8,
        score_masks=False,
        box_nms_iou=0.5,
        slot_homing=0.0,
        min_existence=0.5,
        judge_ellipses=True,
        unmix_company=False,
        redraw_children=False,
    ),
    SegmenterTraining(
        optimizer="sgd",
        learning_rate=1e-3,
        backbone_rate_factor=1.0,
        student_rate_factor=1.0,
        weight_decay=1e-4,
        max_gradient_norm=100.0,
        warmup_share=1_000 / 180_000,
        drops_at=(0.8, 0.9),
        steps=180_000,
        crop=512,
        teacher_batch=4,
        labeled_batch=4,
        unlabeled_batch=2,
        many_objects=math.inf,
        cuda_batch_factor=1,
        synthetic_share=0.5,
        crowds=False,
        unlabeled_weight=4.0,
        augmentations=("crop", "flip", "scale"),
        made_overlaps=0.0,
        strong_shares=(0.0, 1.0),
        captions=0.0,
        tta=1,
        blend_with_start=False,
        calibrate_offset=False,
        ignore_doubtful=False,
        pseudo_threshold=0.7,
    ),
    GeneratorConfig(
        channels=64,
        max_channels=1024,
        downsamplings=4,
        residual_blocks=9,
        outer_kernel=7,
        norm="instance",
        skips=False,
        noise=False,
    ),
    GanTraining(
        discriminator_channels=64,
        learning_rate=2e-4,
        max_gradient_norm=math.inf,
        pixel_matching=0.0,
        steps=30_000,
        crop=256,
        batch=1,
        cuda_batch_factor=1,
        use_pseudo_labels=False,
    ),
)

DISKMASK = replace(
    DEFAULT,
    segmenter=DiskMaskConfig(),
    training=SegmenterTraining(tile_blur=50, truth_grid=128, strong_shares=(0, 0.7)),
)

PAPER_DISKMASK = replace(
    PAPER,
    segmenter=DiskMaskConfig(context_channels=0, drop_share=0.5, score_disks=False),
    training=replace(
        DISKMASK.training, augmentations=("crop", "flip", "rotation"), made_overlaps=0, captions=0
    ),
)

FOR_BUILTIN = replace(
    DEFAULT,
    segmenter=MaskRCNNConfig(tiny_side=16, min_objectness=0.12),
    training=SegmenterTraining(
        backbone_rate_factor=0.3,
        teacher_batch=3,
        scale_jitter=0.3,
        made_overlaps=0,
        strong_shares=(0.2, 0.2),
        captions=0.03,
        blend_with_start=False,
        calibrate_offset=False,
    ),
)
"""The built-in model's. Simulated images are too many to overfit, and their labels are exact."""

FAST = replace(
    DEFAULT,
    name="fast",
    segmenter=MaskRCNNConfig(backbone=MOBILENET, min_objectness=0.2, unmix_company=False),
    training=SegmenterTraining(backbone_rate_factor=0.5, strong_shares=(0, 0.7)),
)
FAST_DISKMASK = replace(
    FAST,
    segmenter=DiskMaskConfig(backbone=MOBILENET),
    training=replace(DISKMASK.training, backbone_rate_factor=0.5),
)
PRESETS = {
    (preset.name, preset.segmenter.architecture): preset
    for preset in (DEFAULT, FAST, PAPER, DISKMASK, FAST_DISKMASK, PAPER_DISKMASK)
}
