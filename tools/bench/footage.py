"""Real footage cut into new videos, and annotation files in the Perception Test's layout."""

import json
import subprocess
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from clips import DEV, Array, Clip, bounds, read_clips

CLIPS = DEV.parent
LABELS = tomllib.loads(Path(__file__).with_name("questions.toml").read_text())

Json = dict[str, Any]
# Width, then height.
Size = tuple[int, int]


@dataclass
class Film:
    fps: int
    pictures: list[Array] = field(default_factory=list)
    # Each annotated object's box in 0..1, on the frames that show it.
    boxes: dict[str, dict[int, list[float]]] = field(default_factory=dict)

    def add(self, shot: str, size: Size | None = None) -> tuple[float, float]:
        """Appends a shot, written as in questions.toml, and returns its span in seconds."""
        source, *words = shot.split()
        part = next((slice(*map(int, word.split(":"))) for word in words if ":" in word), slice(None))
        order, side = (-1 if word in words else 1 for word in ("reversed", "mirrored"))
        clip, start = dev_clips().get(source), len(self.pictures)
        if clip:
            pictures: Iterable[Array] = (cv2.imread(str(frame)) for frame in clip.frames[part])
            for name in clip.objects:
                masks = clip.truth([name])[part][::order, :, ::side]
                seen = {start + frame: _unit_box(mask) for frame, mask in enumerate(masks) if mask.any()}
                self.boxes.setdefault(name, {}).update(seen)
        else:
            pictures = islice(read_video(CLIPS / source), part.start, part.stop, part.step)
        if size:
            pictures = (cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures)
        self.pictures += [picture[:, ::side] for picture in pictures][::order]
        return start / self.fps, len(self.pictures) / self.fps

    def write(self, path: Path, sound: Path | None = None) -> Json:
        """Encodes the film, and returns its metadata."""
        path.parent.mkdir(parents=True, exist_ok=True)
        height, width = self.pictures[0].shape[:2]
        raw = f"-f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {self.fps} -i -".split()
        # 4:2:0 needs even sides. Without B-frames, pieces can be joined by copying.
        coded = f"-s {width // 2 * 2}x{height // 2 * 2} -pix_fmt yuv420p -c:v libx264 -preset veryfast -bf 0"
        frames = b"".join(picture.tobytes() for picture in self.pictures)
        ffmpeg(*raw, *(["-i", sound] if sound else []), *coded.split(), "-crf", 20, path, given=frames)
        return metadata(path.stem, self.fps, len(self.pictures), (width // 2 * 2, height // 2 * 2))


def _unit_box(mask: Array) -> list[float]:
    return list((np.array(bounds(mask)) / (mask.shape[::-1] * 2)).tolist())


@cache
def dev_clips() -> dict[str, Clip]:
    return {clip.name: clip for clip in read_clips(DEV)}


def read_video(path: Path) -> Iterator[Array]:
    capture = cv2.VideoCapture(str(path))
    while (picture := capture.read()[1]) is not None:
        yield picture


def ffmpeg(*arguments: object, given: bytes = b"") -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], input=given, check=True)


def metadata(name: str, fps: int, frames: int, size: Size) -> Json:
    facts = {"frame_rate": fps, "num_frames": frames, "resolution": size[::-1], "is_camera_moving": 1}
    return {"split": "valid", "video_id": name, **facts}


def video_path(root: Path, name: str) -> Path:
    return root / "videos" / f"{name}.mp4"


def annotate(root: Path, task: str, videos: Json) -> None:
    (root / f"{task}_valid.json").write_text(json.dumps(videos))


def annotations(root: Path, task: str) -> Json:
    return dict(json.loads((root / f"{task}_valid.json").read_text()))


def true_tracks(film: Film) -> list[Json]:
    return [
        {
            "id": position,
            "frame_ids": list(boxes),
            "bounding_boxes": list(boxes.values()),
            "initial_tracking_box": [1] + [0] * (len(boxes) - 1),
        }
        for position, boxes in enumerate(film.boxes.values())
    ]


def choices(rows: Sequence[Sequence[str]], turn: int = 0) -> list[Json]:
    """Questions from rows of kind, text, answer and wrong options. The answer takes each place in turn."""
    questions = []
    for position, (kind, text, answer, *wrong) in enumerate(rows):
        place = (turn + position) % (len(wrong) + 1)
        options = [*wrong[:place], answer, *wrong[place:]]
        questions.append(
            {"id": position, "question": text, "options": options, "answer_id": place, "reasoning": kind}
        )
    return questions
