"""Which 2D picture of an image file is meant."""

from dataclasses import dataclass, replace
from typing import Any

from orgatk.data.footprint import Box
from orgatk.errors import OrgatkError

PROJECTIONS = "min", "max", "focus"


@dataclass(frozen=True)
class View:
    channel: int | None = None
    plane: int | str | None = None
    """An index from 0, or one of the projections."""
    upright: bool = False
    """Turned as its EXIF data says, which LabelMe does and the other tools do not."""
    scene: int | None = None
    time: int | None = None
    """Indices from 0, where the file has several."""
    scene_name: str | None = None
    well: str | None = None
    """What the file itself calls the scene, and the well that it puts it in."""
    files: tuple[tuple[str, ...], ...] = ()
    """A stack saved as many files: each channel's planes, as paths from the image's own folder."""
    region: Box | None = None
    """Left, top, right and bottom of the part of the picture that is meant."""
    extracted: bool = False
    """The picture is stored on its own, and the rest says where it was taken from."""

    def __post_init__(self) -> None:
        for name, value in self.choices().items():
            words = PROJECTIONS if name == "plane" else ()
            if not (value in words or (isinstance(value, int) and value >= 0)):
                raise ValueError(f"{value!r} is not a {name}")

    @classmethod
    def parse(cls, record: dict[str, Any]) -> "View":
        files = tuple(tuple(map(str, planes)) for planes in record.get("files", ()))
        region = tuple(map(int, record["region"])) if record.get("region") else None
        if region and not (len(region) == 4 and min(region) >= 0):
            raise ValueError(f"{list(region)} is not a region")
        typed: dict[str, Any] = {"files": files, "region": region}
        return cls(**record | typed)

    @property
    def key(self) -> tuple[object, ...]:
        """What tells it from the other pictures of its file."""
        return self.channel, self.plane, self.scene, self.time, *(self.region or ())

    @property
    def place(self) -> str:
        """Its scene and time point, to follow the file's name in a message."""
        places = [f"{key} {n}" for key, n in self.choices().items() if key in ("scene", "time")]
        return f" ({', '.join(places)})" if places else ""

    def choices(self) -> dict[str, int | str]:
        """The scene, time, channel and plane, where there was one to choose."""
        names = "scene", "time", "channel", "plane"
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def overridden_by(self, asked: "View") -> "View":
        """With the channel and plane that the user has asked for, if they have."""
        changes: dict[str, Any] = asked.choices()
        view = replace(self, **changes) if changes else self
        if self.extracted and view != self:
            raise OrgatkError(
                "Only one channel and plane of each stack was stored with these outlines. For "
                "another, give the microscope's own files."
            )
        return view

    def record(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value != getattr(WHOLE, key)}


WHOLE = View()
