"""Contact sheets: some frames of a clip with numbered outlines, for looking at tracks."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from clips import Array, Clip

COLUMNS, ROWS, WIDTH = 4, 2, 480
HUES = (0, 60, 120, 30, 150, 90, 15, 135, 45, 105, 165, 75)


def _painted(picture: Array, masks: Mapping[int, Array]) -> Array:
    height = WIDTH * 9 // 16
    picture = cv2.resize(picture, (WIDTH, height), interpolation=cv2.INTER_AREA)
    for number, mask in masks.items():
        small = cv2.resize(mask.astype(np.uint8), (WIDTH, height), interpolation=cv2.INTER_NEAREST)
        if small.any():
            hue = np.array([[[HUES[(number - 1) % len(HUES)], 255, 255]]], np.uint8)
            colour = cv2.cvtColor(hue, cv2.COLOR_HSV2BGR)[0, 0].tolist()
            picture[small > 0] = 0.65 * picture[small > 0] + 0.35 * np.array(colour)
            cv2.drawContours(picture, cv2.findContours(small, cv2.RETR_LIST, 1)[0], -1, colour, 1)
            y, x = (int(np.median(along)) for along in np.nonzero(small))
            for ink, thickness in (((0, 0, 0), 3), ((255, 255, 255), 1)):
                cv2.putText(picture, str(number), (x - 5, y + 5), 0, 0.45, ink, thickness)
    return picture


def write(path: Path, clip: Clip, tracks: Mapping[int, Array]) -> None:
    """`tracks` holds each number's masks, as [frames, height, width]."""
    tiles = []
    for frame in np.linspace(0, len(clip.frames) - 1, COLUMNS * ROWS).round().astype(int):
        tile = _painted(cv2.imread(str(clip.frames[frame])), {n: masks[frame] for n, masks in tracks.items()})
        cv2.putText(tile, str(frame), (4, 16), 0, 0.5, (255, 255, 255), 1)
        tiles.append(tile)
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.vstack([np.hstack(tiles[row * COLUMNS :][:COLUMNS]) for row in range(ROWS)]))
