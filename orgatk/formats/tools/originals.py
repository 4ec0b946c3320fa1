"""Find the images that an export was made from. Its copies may show less than they hold."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from orgatk.data.footprint import fingerprint
from orgatk.errors import OrgatkError, UnreadableImageError
from orgatk.formats import links
from orgatk.formats.datasets import pixels_in
from orgatk.formats.tools.stamp import Stamp
from orgatk.sources import folder

FOLDERS_TO_TRY = 200


def link_to(root: Path | None, place: Path) -> str | None:
    """From `place`, if the two share a folder of the user's. An export is sent to other people."""
    if not root:
        return None
    relative = links.link(root, place)["relative"]
    shared = (place.resolve() / Path(*(p for p in Path(relative).parts if p == ".."))).resolve()
    private = Path(relative).is_absolute() or shared in (*Path.home().parents, shared.parent)
    return None if private else relative


def root_of_originals(
    stamps: Sequence[tuple[Path, Stamp | None]], source: Path, images: Path | None
) -> Path | None:
    """`stamps` has each file of labels beside its note. None means that the copies will serve."""
    noted = [stamp for _, stamp in stamps if stamp]
    if not noted:
        return None
    here = folder.common_root([source])
    if len({(stamp.image, str(stamp.view)) for stamp in noted}) == len(stamps):
        for root in [images] if images else _likely_roots(*stamps[0], here):
            if all(_is_in(root, stamp) for stamp in noted):
                return folder.absolute(root)
    if images and here in (folder.absolute(images), folder.absolute(images).parent):
        return None
    if images and any(stamp.fingerprint for stamp in noted) and images.is_dir():
        missing = next((stamp for stamp in noted if not _is_in(images, stamp)), None)
        if missing:
            raise OrgatkError(f"{images} does not hold the {missing.image} that was exported.")
    if not images and (reduced := [stamp.image for stamp in noted if stamp.reduced]):
        raise OrgatkError(
            f"{source} holds 8-bit copies, and their originals, such as {reduced[0]}, cannot all "
            f"be found. Give those with --images DIR, or --images {here} to label the copies."
        )
    return None


def _likely_roots(path: Path, stamp: Stamp | None, export: Path) -> Iterator[Path]:
    if stamp and stamp.root:
        yield folder.absolute(path.parent.resolve() / stamp.root)
    # Only a fingerprint makes it safe to look further.
    for near in dict.fromkeys([export.parent, Path.cwd()]) if stamp and stamp.fingerprint else ():
        yield near
        with suppress(OSError):
            beside = sorted(each for each in near.iterdir() if each.is_dir() and each != export)
            yield from beside[:FOLDERS_TO_TRY]


def _is_in(root: Path, stamp: Stamp) -> bool:
    if not stamp.fingerprint:
        return (root / stamp.image).is_file()
    try:
        return (
            fingerprint(pixels_in(root)(stamp.image, stamp.image_view).read()) == stamp.fingerprint
        )
    except (UnreadableImageError, OrgatkError):
        return False
