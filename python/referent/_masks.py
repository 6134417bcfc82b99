"""`masks.jsonl`, read a frame at a time."""

import json
import os
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError


def _counts(text: str) -> list[int]:
    """The run lengths in a COCO RLE."""
    counts: list[int] = []
    value = bits = 0
    for letter in text.encode():
        group = letter - ord("0")
        value |= (group & 0x1F) << bits
        bits += 5
        if not group & 0x20:
            value -= 1 << bits if group & 0x10 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts


def _signature(path: Path) -> tuple[int, ...] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


class MaskFile:
    """Each frame has one line for each of the `objects`."""

    def __init__(self, path: Path, objects: int) -> None:
        self.path, self.objects, self.signature = path, objects, _signature(path)

    @cached_property
    def offsets(self) -> list[int]:
        offsets, offset = [], 0
        with self.path.open("rb") as file:
            for number, line in enumerate(file):
                if number % self.objects == 0:
                    offsets.append(offset)
                offset += len(line)
        return offsets

    def paint(self, position: int, ids: NDArray[np.uint8]) -> None:
        """Sets each object's pixels to its id, on the frame at `position` in the file."""
        if _signature(self.path) != self.signature:
            raise InputError(f"{self.path}: has been replaced or removed since this result was made")
        with self.path.open("rb") as file:
            file.seek(self.offsets[position])
            rows = [json.loads(file.readline()) for _ in range(self.objects)]
        # Last to first, so that the lowest id wins an overlap.
        for row in reversed(rows):
            counts = _counts(row["rle"]["counts"])
            columns = np.repeat(np.arange(len(counts)) % 2 == 1, counts)
            ids[columns.reshape(ids.shape[::-1]).T] = row["id"]
