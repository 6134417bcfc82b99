"""`fast` beside `exact`, with all of a clip's objects given together: each by its true box on its clearest frame.

`exact` is slow and does not change, so its masks are kept, keyed by the frames, the boxes and the weights.
"""

import argparse
import hashlib
from pathlib import Path

import numpy as np
import product
import sheets
from clips import HARD, WORK, Array, Box, Clip, bounds, mean_j, read_clips

OUT = WORK / "together"


def clearest(clip: Clip, name: str) -> tuple[int, Box]:
    """Where the object is largest, least boxed in with other objects, and not cut by the picture's edge."""
    own, others = clip.truth([name]), clip.truth([other for other in clip.objects if other != name])

    def clarity(frame: int) -> float:
        x1, y1, x2, y2 = bounds(own[frame])
        is_cut = min(x1, y1, own.shape[2] - x2, own.shape[1] - y2) < 3
        return float(own[frame].sum() * (1 - others[frame, y1:y2, x1:x2].mean()) ** 4 / (4 if is_cut else 1))

    frame = max((frame for frame, mask in enumerate(own) if mask.any()), key=clarity)
    return frame, bounds(own[frame])


def tracked(clip: Clip, marks: list[tuple[int, Box]], folder: Path, *flags: object) -> product.Finished:
    boxes = [f"--box={frame}:{','.join(map(str, box))}" for frame, box in marks]
    return product.referent("track", clip.folder, *boxes, "-o", folder, "--outputs", "rle", *flags)


def exact_masks(clip: Clip, marks: list[tuple[int, Box]], flags: list[str]) -> list[Array]:
    given = repr((marks, product.pinned("sam2.1-tiny"))).encode() + b"".join(
        map(Path.read_bytes, clip.frames)
    )
    folder = OUT / "exact" / f"{clip.name}-{hashlib.sha256(given).hexdigest()[:12]}"
    if not (folder / "result.json").exists():
        tracked(clip, marks, folder, "--preset", "exact", *flags)
    return product.read_masks(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=HARD, help="a split in the MeViS layout")
    parser.add_argument("--clips", nargs="*", default=[""], help="only the clips whose names begin so")
    parser.add_argument("--only", choices=["fast", "exact"], help="leave out the other preset")
    arguments, flags = parser.parse_known_args()
    rows, seconds, frames = [], 0.0, 0
    for clip in read_clips(arguments.data, arguments.clips):
        marks, masks = [clearest(clip, name) for name in clip.objects], {}
        if arguments.only != "fast":
            masks["exact"] = exact_masks(clip, marks, flags)
        if arguments.only != "exact":
            seconds += tracked(clip, marks, OUT / "fast" / clip.name, *flags).seconds
            masks["fast"], frames = product.read_masks(OUT / "fast" / clip.name), frames + len(clip.frames)
        for preset, each in masks.items():
            sheets.write(OUT / "sheets" / f"{clip.name}-{preset}.png", clip, dict(enumerate(each, 1)))
        for at, name in enumerate(clip.objects):
            rows.append({preset: mean_j(each[at], clip.truth([name])) for preset, each in masks.items()})
            scores = "  ".join(f"{preset} {j:.3f}" for preset, j in rows[-1].items())
            print(f"  {clip.name:20} object {at + 1} from frame {marks[at][0]:2}  {scores}", flush=True)
    means = ", ".join(f"{preset} {np.mean([row[preset] for row in rows]):.3f}" for preset in rows[0])
    print(f"mean J of {len(rows)} objects: {means}")
    if not arguments.only:
        print(f"fast is at most {max(row['exact'] - row['fast'] for row in rows):.3f} behind")
    if frames:
        print(f"fast took {seconds / frames:.2f} s a frame, process start included")


if __name__ == "__main__":
    main()
