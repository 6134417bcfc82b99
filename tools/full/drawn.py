"""Draws a tiny data set in the MeViS layout: in each video a ball rolls over a plain ground."""

import itertools
import json
import struct
import sys
from pathlib import Path

WIDTH, HEIGHT, RADIUS = 128, 96, 22
FRAMES = ["00000", "00001"]
BALLS = {"-red": (220, 30, 30), "blue": (30, 50, 220), "yellow": (240, 210, 20)}
GROUND = (215, 225, 215)


def is_ball(x: int, y: int, frame: int) -> bool:
    return (x - 50 - 8 * frame) ** 2 + (y - 48) ** 2 < RADIUS**2


def bitmap(colour: tuple[int, int, int], frame: int) -> bytes:
    places = itertools.product(reversed(range(HEIGHT)), range(WIDTH))
    pixels = b"".join(bytes(colour if is_ball(x, y, frame) else GROUND)[::-1] for y, x in places)
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, WIDTH, HEIGHT, 1, 24)
    return header + pixels


def rle(frame: int) -> dict[str, list[int]]:
    column_major = (is_ball(x, y, frame) for x in range(WIDTH) for y in range(HEIGHT))
    return {"size": [HEIGHT, WIDTH], "counts": [len(list(run)) for _, run in itertools.groupby(column_major)]}


def draw(root: Path) -> None:
    videos = {}
    for video, colour in BALLS.items():
        folder = root / "JPEGImages" / video
        folder.mkdir(parents=True)
        for frame, stem in enumerate(FRAMES):
            (folder / f"{stem}.bmp").write_bytes(bitmap(colour, frame))
        sentence = {"exp": f"the {video.lstrip('-')} ball", "anno_id": [0]}
        videos[video] = {"frames": FRAMES, "expressions": {"0": sentence}}
    (root / "meta_expressions.json").write_text(json.dumps({"videos": videos}))
    (root / "mask_dict.json").write_text(json.dumps({"0": [rle(frame) for frame in range(len(FRAMES))]}))


if __name__ == "__main__":
    draw(Path(sys.argv[1]))
