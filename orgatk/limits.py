"""The most that a file may claim. Each is checked before memory is spent on it."""

PIXELS = 400_000_000
"""In one plane of an image: 20,000 x 20,000."""
PLANES = 10_000_000
"""In one scene."""
IMAGES = 1_000_000
"""The scenes and time points of one file."""
STACK_BYTES = 8 << 30
"""Of a label image with many pages, which is read whole."""
OBJECTS = 1_000_000
"""In one image."""
MASK_PIXELS = 1_000_000_000
"""In the boxes of all the masks of one image."""
OUTLINE_LENGTH = 5_000_000
"""Of one object's polygons, in pixels."""
DOCUMENT_BYTES = 4 << 30
"""Of JSON or other text, on its own or inside HDF5."""
ROI_BYTES = 256 << 20
"""In one ImageJ zip, unpacked."""
MODEL_WIDTH = 1024
"""Any size in a model's header, but for those that follow."""
MODEL_DEPTHS = {"downsamplings": 6, "residual_blocks": 12, "outer_kernel": 9, "slots": 16}
MODEL_SCALES = 0.001, 20.0
"""How far a model may resize an image."""
ZOOM = 16
"""Between a model's own images and others. A calibration that claims more is taken to be wrong."""


def require_size(height: int, width: int) -> tuple[int, int]:
    """Raises ValueError, for the reader to put the file's name to."""
    if min(height, width) < 1:
        raise ValueError(f"{width} x {height} is not the size of an image")
    require_at_most(height * width, PIXELS, f"pixels in a {width} x {height} image")
    return height, width


def require_at_most(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"{amount:,.0f} {what} are over the limit of {limit:,}")
