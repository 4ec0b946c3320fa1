"""The other tools, each as a command that does the whole job, from files to results.

Ultralytics is under the AGPL, and no dependency: install it apart, to time it.
"""

import contextlib
import functools
import itertools
import json
import math
import os
import sys
from pathlib import Path
from typing import Any

import typer

app = typer.Typer(add_completion=False)
REGION_PROPERTIES = (
    *("centroid", "area", "perimeter", "equivalent_diameter_area", "axis_major_length"),
    *("axis_minor_length", "feret_diameter_max", "eccentricity", "solidity", "intensity_mean"),
)


def _mask_rcnn(device: str, **options: Any) -> Any:
    """Stock R50-FPN with ImageNet weights, which leaves each image at its own size."""
    import safetensors.torch
    from torchvision.models.detection import MaskRCNN
    from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

    from orgatk.models.pretrained import fetch

    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    weights = safetensors.torch.load_file(fetch("resnet50.tv_in1k"))
    backbone.body.load_state_dict(weights, strict=False)
    model = MaskRCNN(backbone, num_classes=2, **options)
    model.transform.resize = lambda image, target: (image, target)
    return model.to(device)


def _picture(path: Path, device: str) -> Any:
    import PIL.Image
    from torchvision.transforms.functional import to_tensor

    return to_tensor(PIL.Image.open(path).convert("RGB")).to(device)


def _precision(device: str, mixed: bool) -> Any:
    import torch

    return torch.autocast(torch.device(device).type, torch.bfloat16, mixed)


def _results(model: Any, path: Path, image_id: int, device: str) -> list[dict[str, Any]]:
    import numpy as np
    import torch
    from pycocotools import mask as coco_mask

    with torch.inference_mode():
        [found] = model.eval()([_picture(path, device)])
    masks = (found["masks"][:, 0] > 0.5).permute(1, 2, 0).cpu().numpy()
    return [
        {
            "image_id": image_id,
            "score": score,
            "segmentation": {"size": rle["size"], "counts": rle["counts"].decode()},
        }
        for rle, score in zip(
            coco_mask.encode(np.asfortranarray(masks, np.uint8)),
            found["scores"].tolist(),
            strict=True,
        )
    ]


@app.command()
def torchvision_predict(
    folder: Path, objects: int, device: str = "cpu", mixed: bool = False
) -> None:
    """Its heads are untrained, so it is told how many objects to find."""
    model = _mask_rcnn(device, box_score_thresh=0, box_detections_per_img=objects)
    files = sorted(folder.iterdir())
    with _precision(device, mixed):
        json.dump([_results(model, path, n, device) for n, path in enumerate(files)], sys.stdout)


@app.command()
def torchvision_train(
    labels: Path,
    steps: int = 1,
    batch: int = 2,
    device: str = "cpu",
    mixed: bool = False,
) -> None:
    """SGD with flips, warm-up and cosine decay."""
    import numpy as np
    import torch
    from pycocotools.coco import COCO
    from torchvision.ops import masks_to_boxes

    rng = np.random.default_rng(torch.manual_seed(0).initial_seed())
    with contextlib.redirect_stdout(sys.stderr):
        coco, model = COCO(labels), _mask_rcnn(device).train()
    ids = [key for key in coco.imgs if coco.imgToAnns[key]]
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], 0, 0.9)

    # On a GPU, reading files and masks would be much of a step.
    @functools.lru_cache(0 if device == "cpu" else None)
    def example(key: int, axes: tuple[int, ...]) -> tuple[Any, dict[str, Any]]:
        masks = torch.from_numpy(np.stack([coco.annToMask(a) for a in coco.imgToAnns[key]]))
        masks = masks[masks.any((1, 2)).bool()].flip(axes).to(device)
        boxes = masks_to_boxes(masks) + torch.tensor([0, 0, 1, 1], device=device)
        target = {"masks": masks, "boxes": boxes, "labels": boxes.new_ones(len(boxes)).long()}
        return _picture(labels.parent / coco.imgs[key]["file_name"], device).flip(axes), target

    def flipped(key: int) -> tuple[Any, dict[str, Any]]:
        return example(key, tuple(axis for axis in (1, 2) if rng.random() < 0.5))

    for step in range(steps):
        rate = 0.005 * min((step + 1) / 30, 1) * (1 + math.cos(math.pi * step / steps)) / 2
        optimizer.param_groups[0]["lr"] = rate
        images, targets = zip(*map(flipped, rng.choice(ids, batch).tolist()), strict=True)
        optimizer.zero_grad()
        with _precision(device, mixed):
            losses = model(list(images), list(targets))
        sum(losses.values()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
        optimizer.step()


@app.command()
def yolo_predict(folder: Path, objects: int) -> None:
    """YOLO26n-seg from its YAML file, at the images' own size. Prints the objects found."""
    os.environ["YOLO_OFFLINE"] = "true"
    import PIL.Image
    import torch

    threads = torch.get_num_threads()
    from ultralytics import YOLO

    model = YOLO("yolo26n-seg.yaml")
    # Untrained, it draws empty masks and drops them. These biases make it fill each box.
    for name, parameter in model.model.named_parameters():
        if name.endswith("bias") and ("cv4" in name or "proto" in name):
            parameter.data.fill_(1)
    model.add_callback("on_predict_start", lambda _: torch.set_num_threads(threads))
    size = [32 * math.ceil(side / 32) for side in PIL.Image.open(min(folder.iterdir())).size[::-1]]
    options = {"imgsz": size, "conf": 0, "max_det": objects, "verbose": False, "device": "cpu"}
    print(sum(len(result.masks) for result in model.predict(folder, stream=True, **options)))


@app.command()
def pytorch_fid(first: Path, second: Path) -> None:
    """Its own functions and network. Untrained weights take as long as trained ones."""
    from unittest import mock

    import scipy.linalg
    from pytorch_fid import fid_score, inception

    with (
        mock.patch.object(inception, "load_state_dict_from_url"),
        mock.patch("torch.nn.Module.load_state_dict"),
    ):
        network = inception.InceptionV3()
    for layer in network.modules():
        if getattr(layer, "kernel_size", None) and hasattr(layer, "weight"):
            # At this scale features neither vanish nor overflow, either of which changes the time.
            layer.weight.data.normal_(0, math.sqrt(2 / layer.weight[0].numel()))
    statistics = [
        fid_score.calculate_activation_statistics(sorted(folder.iterdir()), network, num_workers=0)
        for folder in (first, second)
    ]
    sqrtm = scipy.linalg.sqrtm  # Newer SciPy has dropped the `disp` that it passes.
    with (
        mock.patch("scipy.linalg.sqrtm", lambda a, disp=True: sqrtm(a) if disp else (sqrtm(a), 0)),
        contextlib.suppress(ValueError),  # It finds a complex root only after the work is done.
    ):
        print(fid_score.calculate_frechet_distance(*statistics[0], *statistics[1]))


@app.command()
def pycocotools_map(truth: Path, results: Path) -> None:
    """One area range and one cap on detections, which is its least work for mAP."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(sys.stderr):
        coco = COCO(truth)
        run = COCOeval(coco, coco.loadRes(str(results)), "segm")
        run.params.maxDets, run.params.areaRng = [10**9], [[0, 1e18]]
        run.evaluate()
        run.accumulate()
    print(round(100 * run.eval["precision"].mean(), 2))


@app.command()
def regionprops(folder: Path) -> None:
    """From the label images of `convert --to labels`, with the columns that `measure` shares."""
    import imageio.v3 as iio
    from skimage.measure import regionprops_table

    for path in sorted(folder.rglob("*_masks.*")):
        picture = iio.imread(next(path.parent.glob(path.stem.removesuffix("_masks") + ".*")))
        table = regionprops_table(iio.imread(path), picture, REGION_PROPERTIES)
        for row in zip(*table.values(), strict=True):
            print(*row, sep=",")


@app.command()
def laptrack(found: Path, output: Path, reach: float = 40) -> None:
    """Links the middles of the boxes, within `reach` pixels, and closes gaps of two frames."""
    import networkx
    import numpy as np
    from laptrack import LapTrack

    document = json.loads(found.read_text())
    frames: dict[int, list[Any]] = {image["id"]: [] for image in document["images"]}
    for annotation in document["annotations"]:
        frames[annotation["image_id"]].append(annotation)
    tracker = LapTrack(cutoff=reach**2, gap_closing_cutoff=reach**2, gap_closing_max_frame_count=3)
    ids = itertools.count(1)
    for _, images in itertools.groupby(document["images"], lambda image: image["series"]):
        series = [frames[image["id"]] for image in images]
        boxes = [np.array([each["bbox"] for each in frame]).reshape(-1, 4) for frame in series]
        links = tracker.predict([each[:, :2] + each[:, 2:] / 2 for each in boxes])
        for members, track in zip(networkx.weakly_connected_components(links), ids, strict=False):
            for frame, index in members:
                series[frame][index]["track_id"] = track
    output.write_text(json.dumps(document))


if __name__ == "__main__":
    app()
