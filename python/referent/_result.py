"""What a task found: `result.json` with types, and its masks."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._masks import MaskFile


@dataclass(frozen=True)
class _Record:
    @classmethod
    def _of(cls, data: dict[str, Any], **converted: object) -> Self:
        """Later releases may add keys, so unknown ones are left out."""
        return cls(**{own.name: data.get(own.name) for own in fields(cls)} | converted)


@dataclass(frozen=True)
class VideoFacts(_Record):
    path: str
    frames: int
    width: int
    height: int
    fps: float
    duration_s: float | None
    has_audio: bool


@dataclass(frozen=True)
class Object(_Record):
    """`id` is its value in the masks. `boxes` has `(x1, y1, x2, y2)` for each frame on which it is seen."""

    id: int
    label: str
    score: float
    candidate: int | None
    boxes: dict[int, tuple[int, int, int, int]] = field(repr=False)


@dataclass(frozen=True)
class Segment(_Record):
    label: str
    start_s: float
    end_s: float
    score: float


@dataclass(frozen=True)
class Evidence(_Record):
    start_s: float
    end_s: float
    note: str


@dataclass(frozen=True)
class PointTrack(_Record):
    """`track` has `(x, y, visible)` for each frame from `start_frame` on."""

    id: int
    start_frame: int
    track: list[tuple[float, float, bool]] = field(repr=False)


def _object(data: dict[str, Any]) -> Object:
    return Object._of(data, boxes={int(frame): tuple(box) for frame, box in data["boxes"].items()})


class Result:
    """Its attributes are the keys of `result.json`, and `data` is all of that."""

    def __init__(self, data: dict[str, Any], folder: Path, is_kept: bool) -> None:
        self.data = data
        self.status: Literal["found", "absent", "answered", "undecided"] = data["status"]
        self.objects = [_object(one) for one in data["objects"]]
        self.confidence: float | None = data.get("confidence")
        self.close_call = bool(data.get("close_call"))
        self.answer: str | None = data.get("answer")
        self.guess = bool(data.get("guess"))
        self.option: int | None = data.get("option")
        self.evidence = [Evidence._of(one) for one in data["evidence"]]
        self.segments = [Segment._of(one) for one in data["segments"]]
        self.points = [PointTrack._of(one, track=list(map(tuple, one["track"]))) for one in data["points"]]
        self.warnings: list[str] = data["warnings"]
        self.stopped: str | None = data.get("stopped")
        self.video = VideoFacts._of(data["video"])
        part = data.get("range", {"start_frame": 0, "end_frame": self.video.frames})
        self.frames = range(part["start_frame"], part["end_frame"])
        self.folder = folder if is_kept else None
        self._masks = MaskFile(folder / "masks.jsonl", len(self.objects))

    def masks(self, frame: int) -> NDArray[np.uint8]:
        """The id of the object at each pixel of a frame, or 0, in the shape (height, width)."""
        if frame not in self.frames:
            raise InputError(f"frame {frame} is not among the frames {self.frames[0]} to {self.frames[-1]}")
        ids = np.zeros((self.video.height, self.video.width), np.uint8)
        if self.objects:
            self._masks.paint(self.frames.index(frame), ids)
        return ids

    def __repr__(self) -> str:
        names = ["status", "answer", "objects", "segments", "points"]
        return f"Result({', '.join(f'{name}={value!r}' for name in names if (value := getattr(self, name)))})"
