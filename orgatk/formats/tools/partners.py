"""Find the image that a file of labels belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from orgatk.errors import OrgatkError
from orgatk.formats.tools.sheet import Sheet
from orgatk.sources.folder import absolute
from orgatk.sources.opening import SUFFIXES

LABEL_WORDS = r"cp_masks|masks?|labels?|seg|gt|ground[-_ ]?truth|instances?"
_OTHER_WORDS = r"roiset|rois?|annotations?|images?|imgs?|raw"
_ROLE = re.compile(rf"[-_. ]?(?<![a-z])({LABEL_WORDS}|{_OTHER_WORDS})(?![a-z])", re.IGNORECASE)
_FILE_TYPE = re.compile(rf"(\.ome)?({'|'.join(map(re.escape, SUFFIXES))})?$", re.IGNORECASE)

Key = tuple[str, ...]
Index = defaultdict[Key, list[Path]]


def key_of(path: Path) -> Key:
    """`masks/day0/A01_mask.png` and `images/day0/A01.ome.tif` have the same one."""
    names = *path.parent.parts, _FILE_TYPE.sub("", path.stem)
    parts = (_ROLE.sub("", unicodedata.normalize("NFC", name)).strip("-_. ") for name in names)
    return tuple(part.removesuffix(".ome") for part in parts if part)


def owner_keys(path: Path) -> list[Key]:
    """For a file with one object: its name less the object's number, and then its folder."""
    *folders, name = key_of(path) or ("",)
    stem = re.sub(r"(^|[-_. ]+)\d+$", "", name)
    return [(*folders, stem)] * (stem not in ("", name)) + [tuple(folders)]


class Pictures:
    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self.root, self.files, self.known = root, files, set(files)
        self.by_key: Index = defaultdict(list)
        self.by_name: Index = defaultdict(list)
        self.by_word: Index = defaultdict(list)
        self.by_folder: Index = defaultdict(list)
        for file in files:
            key = key_of(file.relative_to(root))
            self.by_key[key].append(file)
            self.by_name[key[-1:]].append(file)
            self.by_folder[key[:-1]].append(file)
            for word in set(re.split(r"[-_. ]+", key[-1] if key else "")):
                self.by_word[(word,)].append(file)
            if (
                len(key) > 1 and key[-1] == key[-2]
            ):  # A folder an image, as in the Data Science Bowl.
                self.by_key[key[:-1]].append(file)

    def named_like(self, sheet: Sheet, place: Path) -> Path | None:
        """By the sheet's own name, since files get renamed, or else by the one that it records."""
        key, recorded = key_of(place), absolute(sheet.path.parent / (sheet.image_name or ""))
        same = self.by_key.get(key, [])
        if len(same) > 1:
            same = [file for file in same if file.suffix == recorded.suffix] or same
        if len(same) > 1:
            same = [f for f in same if f.stem == place.stem or f.name == place.stem] or same
        if not same and sheet.image_name:
            if recorded in self.known:
                return recorded
            same = self.by_key.get(key_of(place.with_name(recorded.name or place.name)), [])
        # Where only one side has folders, a name that is unique is enough.
        alike = self.by_name.get(key[-1:], [])
        same = same or [f for f in alike if len(key) == 1 or f.parent == self.root]
        return _only(same, sheet)

    def owner_of(self, sheet: Sheet, place: Path) -> Path | None:
        """The image of a file that holds one object, or whose name is only `RoiSet` or the like."""
        for key in owner_keys(place) if sheet.partial else [key_of(place)]:
            beside = self.by_folder.get(key, [])
            same = self.by_key.get(key) or (sheet.partial and self.by_word.get(key[-1:]))
            nameless = sheet.path.suffix.lower() == ".roi" or not key_of(Path(place.name))
            if same or (len(beside) == 1 and nameless):
                return _only(same or beside, sheet)
        return None


def _only(files: Sequence[Path], sheet: Sheet) -> Path | None:
    if len(files) > 1:
        raise OrgatkError(
            f"{sheet.path} could belong to {files[0]} or to {files[1]}. Name it after its image, "
            "or give that with --images."
        )
    return files[0] if files else None
