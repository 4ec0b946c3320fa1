"""Small files in microscopes' formats."""

import struct
from contextlib import nullcontext
from types import SimpleNamespace as Record

import numpy as np
import tifffile
import zarr
from pylibCZIrw import czi

UNITS = {"t": ("time", "minute"), "c": ("channel", None)}
LIF_AXES = {"X": 1, "Y": 2, "Z": 3, "T": 4, "M": 10}


def noise(*shape, dtype="u2", seed=0):
    return np.random.default_rng(seed).integers(1, 250, shape).astype(dtype)


def hyperstack(path, stack, axes, **metadata):
    options = {"resolution": (2, 2), "metadata": {"axes": axes, "unit": "um", **metadata}}
    tifffile.imwrite(path, stack, imagej=True, **options)


def save_czi(path, scenes, channels=None, compression=None):
    """Each scene is TCZYX. It is saved as two tiles, far from the others."""
    with czi.create_czi(str(path), compression_options=compression) as file:
        for scene, stack in enumerate(scenes):
            half = stack.shape[4] // 2
            for index in np.ndindex(stack.shape[:3]):
                for x, tile in (0, stack[index][:, :half]), (half, stack[index][:, half:]):
                    place, plane = (9000 * scene + x, -50), dict(zip("TCZ", index, strict=True))
                    file.write(np.atleast_3d(tile).copy(), place, plane, scene=scene)
        file.write_metadata(channel_names=channels, scale_x=5e-7, scale_y=5e-7)


def nd2_stand_in(stack, positions, channels):
    """What the nd2 library gives for a TPZCYX stack, a frame a second."""
    frames, points = stack.reshape(-1, *stack.shape[3:]), [Record(name=n) for n in positions]
    return nullcontext(
        Record(
            sizes=dict(zip("TPZCYX", stack.shape, strict=True)),
            metadata=Record(
                channels=[Record(channel=Record(name=name), volume=None) for name in channels]
            ),
            experiment=[Record(type="XYPosLoop", parameters=Record(points=points))],
            read_frame=frames.__getitem__,
            frame_metadata=lambda n: Record(channels=[Record(time=Record(relativeTimeMs=1e3 * n))]),
            is_rgb=False,
            is_legacy=False,
        )
    )


def save_zarr_image(group, stack, axes, channels=()):
    """0.5 µm a pixel, and 10 minutes a frame."""
    group.create_array("0", data=stack, chunks=(1,) * (stack.ndim - 2) + stack.shape[-2:])
    kinds = [UNITS.get(axis, ("space", "micrometer")) for axis in axes]
    scale = {"type": "scale", "scale": [{"t": 10, "c": 1}.get(axis, 0.5) for axis in axes]}
    pyramid = {
        "axes": [{"name": a, "type": t, "unit": u} for a, (t, u) in zip(axes, kinds, strict=True)],
        "datasets": [{"path": "0", "coordinateTransformations": [scale]}],
    }
    describe(group, multiscales=[pyramid], omero={"channels": [{"label": c} for c in channels]})


def save_zarr_plate(path, wells, version):
    """`wells` has the sites of each, as TYX, by a path such as B/3."""
    plate = zarr.open_group(path, mode="w", zarr_format=version)
    describe(plate, plate={"wells": [{"path": well} for well in wells]})
    for name, sites in wells.items():
        well = plate.require_group(name)
        describe(well, well={"images": [{"path": str(n)} for n in range(len(sites))]})
        for number, site in enumerate(sites):
            save_zarr_image(well.create_group(str(number)), site, "tyx")


def describe(group, **about):
    group.attrs.update({"ome": about} if group.metadata.zarr_format == 3 else about)


def save_lif(path, images):
    """`images` has a 16-bit array and its axes by name, which is saved without spaces at its ends.

    A step is 0.5 µm, or 30 seconds.
    """
    elements, blocks = "", b""
    for key, (stack, axes) in images.items():
        name = key.strip()
        sizes = dict(zip(axes, zip(stack.shape, stack.strides, strict=True), strict=True))
        count, stride = sizes.pop("C", (1, 0))
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="1" '
            f'NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" '
            f'BytesInc="{n * stride}" BitInc="0"/>'
            for n in range(count)
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{LIF_AXES[axis]}" NumberOfElements="{n}" Origin="0" '
            f'Length="{(n - 1) * (30 if axis == "T" else 5e-7)}" Unit="m" BitInc="0" '
            f'BytesInc="{step}"/>'
            for axis, (n, step) in sizes.items()
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{stack.nbytes}" MemoryBlockID="{key}"/></Element>'
        )
        head = struct.pack("<IIBQBI", 0x70, 14 + 2 * len(key), 0x2A, stack.nbytes, 0x2A, len(key))
        blocks += head + key.encode("utf-16-le") + stack.tobytes()
    text = (
        f'<LMSDataContainerHeader Version="2"><Element Name="all"><Children>{elements}</Children>'
        "</Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 0x70, 5 + 2 * len(text), 0x2A, len(text))
    path.write_bytes(head + text.encode("utf-16-le") + blocks)


def save_ome_files(folder, images, companion=None):
    """Each image is a list of (file name, plane), one for each depth."""
    body = ""
    for number, planes in enumerate(images):
        height, width = planes[0][1].shape
        entries = "".join(
            f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{name}">id:{name}</UUID></TiffData>'
            for z, (name, _) in enumerate(planes)
        )
        body += (
            f'<Image ID="Image:{number}"><Pixels SizeX="{width}" SizeY="{height}" SizeC="1" '
            f'SizeZ="{len(planes)}" SizeT="1" DimensionOrder="XYZCT">{entries}</Pixels></Image>'
        )
    if companion:
        (folder / companion).write_text(f"<OME>{body}</OME>")
        body = f'<BinaryOnly MetadataFile="{companion}"/>'
    for name, plane in (pair for planes in images for pair in planes):
        text = f'<?xml version="1.0"?><OME UUID="id:{name}">{body}</OME>'
        tifffile.imwrite(folder / name, plane, metadata=None, description=text)
