"""A data set in the MeViS layout, its masks, and J and F in NumPy and OpenCV."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DEV = ROOT.parent / "shared" / "clips" / "dev"
HARD = DEV.with_name("hard")
WORK = ROOT / "target" / "bench"

Array = np.ndarray[Any, Any]
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Sentence:
    key: str
    text: str
    kind: str
    objects: tuple[str, ...]


@dataclass(frozen=True)
class Clip:
    name: str
    folder: Path
    frames: list[Path]
    sentences: list[Sentence]
    # Each object's RLE, or None, on each frame.
    objects: dict[str, list[dict[str, Any] | None]]

    def shape(self) -> tuple[int, int]:
        height, width = cv2.imread(str(self.frames[0])).shape[:2]
        return height, width

    def truth(self, objects: Sequence[str]) -> Array:
        """The union of the objects, as [frames, height, width]."""
        masks = np.zeros((len(self.frames), *self.shape()), bool)
        for name in objects:
            for frame, rle in enumerate(self.objects[name]):
                if rle:
                    masks[frame] |= decode(rle)
        return masks


def read_clips(root: Path, beginnings: Sequence[str] = ("",)) -> list[Clip]:
    videos = json.loads((root / "meta_expressions.json").read_text())["videos"]
    masks = json.loads((root / "mask_dict.json").read_text())
    clips = []
    for name, video in videos.items():
        sentences = [
            Sentence(key, entry["exp"], entry.get("kind", "all"), tuple(map(str, entry["anno_id"])))
            for key, entry in video["expressions"].items()
        ]
        folder = root / "JPEGImages" / name
        objects = {name: masks[name] for sentence in sentences for name in sentence.objects}
        frames = [folder / f"{stem}.jpg" for stem in video["frames"]]
        clips.append(Clip(name, folder, frames, sentences, objects))
    return [clip for clip in clips if clip.name.startswith(tuple(beginnings))]


def decode(rle: dict[str, Any]) -> Array:
    runs: list[int] = []
    value = shift = 0
    for letter in rle["counts"].encode():
        group = letter - 48
        value |= (group & 31) << shift
        shift += 5
        if not group & 32:
            value -= (1 << shift) if group & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    height, width = rle["size"]
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def encode(mask: Array) -> dict[str, Any]:
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    runs = np.diff(changes, prepend=0, append=mask.size).tolist()
    letters = []
    for index, run in enumerate(runs):
        value, more = run - (runs[index - 2] if index > 2 else 0), True
        while more:
            group, value = value & 31, value >> 5
            more = value != (-1 if group & 16 else 0)
            letters.append(48 + group + 32 * more)
    return {"size": list(mask.shape), "counts": bytes(letters).decode()}


def bounds(mask: Array) -> Box:
    rows, columns = np.nonzero(mask)
    return int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1


def iou(first: Array, second: Array) -> float:
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1.0


def _boundary(mask: Array) -> Array:
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    return np.asarray((mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:]))


def boundary_f(predicted: Array, true: Array) -> float:
    ours, theirs = _boundary(predicted), _boundary(true)
    if not ours.any() or not theirs.any():
        return float(ours.any() == theirs.any())
    radius = math.ceil(0.008 * math.hypot(*true.shape))
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disk = (x * x + y * y <= radius * radius).astype(np.uint8)
    precision, recall = (
        np.count_nonzero(edge & (cv2.dilate(other.astype(np.uint8), disk) > 0)) / np.count_nonzero(edge)
        for edge, other in ((ours, theirs), (theirs, ours))
    )
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def mean_j(predicted: Array, true: Array) -> float:
    return float(np.mean([iou(ours, theirs) for ours, theirs in zip(predicted, true, strict=True)]))


def j_and_f(predicted: Array, true: Array) -> float:
    f = np.mean([boundary_f(ours, theirs) for ours, theirs in zip(predicted, true, strict=True)])
    return float(mean_j(predicted, true) + f) / 2
