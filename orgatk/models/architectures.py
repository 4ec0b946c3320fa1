"""The segmenters by name. Each is imported on demand, since their libraries load slowly."""

from orgatk.models.segmenter import Segmenter


def segmenter_class(architecture: str) -> type[Segmenter]:
    if architecture == "maskrcnn":
        from orgatk.models.maskrcnn.network import MaskRCNN

        return MaskRCNN
    if architecture == "diskmask":
        from orgatk.models.diskmask.network import DiskMask

        return DiskMask
    raise ValueError(f"unknown architecture {architecture!r}")
