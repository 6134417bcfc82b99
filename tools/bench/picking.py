"""How well `segment` picks objects: J and J&F by kind of sentence, beside a text-blind baseline and the ceiling.

The baseline tracks the largest box that DETR is confident of on the middle frame, whatever the sentence.
The ceiling is the score of the candidates of `identify` that fit the truth best, once they are given masks.
Each sentence's candidates are drawn on a sheet. referent's cache spares a second run whatever did not change.
"""

import argparse
import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import product
import sheets
import variations
from clips import DEV, WORK, Array, Clip, Sentence, decode, j_and_f, mean_j, read_clips

CONFIDENT = 0.7
MISS = 0.5


class Score(NamedTuple):
    j: float
    j_and_f: float

    @staticmethod
    def of(predicted: Array, truth: Array) -> "Score":
        return Score(mean_j(predicted, truth), j_and_f(predicted, truth))


@dataclass(frozen=True)
class Row:
    clip: Clip
    said: Sentence
    result: dict[str, Any]
    score: Score
    baseline: Score
    ceiling: Score

    @property
    def absent(self) -> bool:
        return bool(self.result["status"] == "absent")

    def lost_at(self) -> str:
        """The stage that is to blame for a low score."""
        if self.ceiling.j < MISS:
            return "candidates"
        if self.absent == bool(self.said.objects):
            return "presence"
        return "choice"


@cache
def _detector() -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    name, revision = product.pinned("detr")
    model = AutoModelForObjectDetection.from_pretrained(name, revision=revision).eval()
    return model, AutoImageProcessor.from_pretrained(name, revision=revision)


def blind_masks(clip: Clip, folder: Path) -> Array:
    if not (folder / "result.json").exists():
        model, processor = _detector()
        middle = len(clip.frames) // 2
        picture = cv2.imread(str(clip.frames[middle]))[..., ::-1].copy()
        outputs = model(**processor(images=picture, return_tensors="pt"))
        found = processor.post_process_object_detection(outputs, 0, [picture.shape[:2]])[0]
        boxes = found["boxes"][found["scores"] >= min(CONFIDENT, found["scores"].max())].tolist()
        largest = max(boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))
        product.track(clip.folder, [largest], folder, "--outputs", "rle", frame=middle)
    return product.read_masks(folder)[0]


def candidates(folder: Path, like: Array) -> dict[int, Array]:
    """Each candidate's masks or filled boxes on every frame, from the nearest frame that it was tracked on."""
    tracks = {}
    for event in map(json.loads, (folder / "trace.jsonl").read_text().splitlines()):
        for candidate in (event.get("data") or {}).get("candidates", []):
            track = json.loads((folder / "blobs" / candidate["track"]).read_text())
            masks = [decode(rle).astype(np.uint8) for rle in track["masks"]]
            nearest = np.abs(np.arange(len(like))[:, None] - track["frames"]).argmin(axis=1)
            tracks[candidate["number"]] = np.stack(
                [cv2.resize(masks[at], like.shape[:0:-1]) > 0 for at in nearest]
            )
    return tracks


def boxed(masks: Array) -> Array:
    """Each frame's mask as its filled box."""
    return np.array(masks.any(axis=2, keepdims=True) & masks.any(axis=1, keepdims=True))


def best_masks(clip: Clip, said: Sentence, folder: Path, tracks: dict[int, Array]) -> Array:
    """For each true object, the masks of the candidate whose boxes fit it best, as `fix --pick` would make them."""
    result, union = json.loads((folder / "result.json").read_text()), clip.truth([])
    picked = {
        one["candidate"]: masks
        for one, masks in zip(result["objects"], product.read_masks(folder), strict=True)
    }
    for truth in (boxed(clip.truth([key])) for key in said.objects if tracks):
        number = max(tracks, key=lambda number: mean_j(boxed(tracks[number]), truth))
        for other in (one for one in result["runners_up"] if one["candidate"] == number):
            product.track(
                clip.folder,
                [other["box"]],
                folder.parents[2] / "runner-up",
                "--outputs",
                "rle",
                frame=other["frame"],
            )
            picked[number] = product.read_masks(folder.parents[2] / "runner-up")[0]
        union |= picked[number]
    return union


def judge(clip: Clip, said: Sentence, work: Path, blind: Array | None) -> Row:
    folder = work / "run" / "items" / f"{clip.name}_{said.key}"
    result, truth = json.loads((folder / "result.json").read_text()), clip.truth(said.objects)
    tracks, nothing = candidates(folder, truth), np.zeros_like(truth)
    # Sentences that have the same candidates share a sheet.
    digest = hashlib.sha256(repr(sorted(int(track.sum()) for track in tracks.values())).encode()).hexdigest()
    sheets.write(work / "sheets" / f"{clip.name}-{digest[:6]}.png", clip, tracks)
    predicted = np.any([nothing, *product.read_masks(folder)], axis=0)
    baseline = Score(np.nan, np.nan) if blind is None else Score.of(blind, truth)
    score = Score.of(predicted, truth) if result["status"] != "undecided" else Score(0, 0)
    ceiling = max(score, Score.of(best_masks(clip, said, folder, tracks), truth))
    return Row(clip, said, result, score, baseline, ceiling)


def report(rows: Sequence[Row]) -> None:
    def has_look_alikes(row: Row) -> bool:
        return len(row.clip.objects) > 1 and bool(row.said.objects)

    groups: dict[str, Callable[[Row], bool]] = {"all": lambda _: True, "look-alikes": has_look_alikes}
    members = {name: list(filter(belongs, rows)) for name, belongs in groups.items()}
    for row in rows:
        members.setdefault(row.said.kind, []).append(row)
    print(f"\n{'J, J&F':14}{'count':>6}{'product':>15}{'blind':>15}{'ceiling':>15}")
    for name, group in members.items():
        if group:
            means = np.mean([[row.score, row.baseline, row.ceiling] for row in group], axis=0)
            print(f"{name:14}{len(group):6}" + "".join(f"{j:9.3f}{both:6.3f}" for j, both in means))
    print(f"the ceiling's J is under {MISS} for {sum(row.ceiling.j < MISS for row in rows)} sentences")
    for name, wanted in (("with no target", False), ("with a target", True)):
        group = [row for row in rows if bool(row.said.objects) == wanted]
        print(f"absent: {sum(row.absent for row in group)} of {len(group)} sentences {name}")
    for name, marked in (("close calls", True), ("other results", False)):
        group = [row for row in rows if row.result["close_call"] == marked]
        print(f"right: {sum(row.score.j >= MISS for row in group)} of {len(group)} {name}")
    print("\nMisses, and the stage that lost each:")
    for row in (row for row in rows if row.score.j < MISS):
        print(
            f"{row.lost_at():12}{row.score.j:5.2f}  {row.clip.name}/{row.said.key}  {row.said.text}  =>  {row.result['selector']}"
        )


def subset(data: Path, clips: Sequence[Clip], folder: Path) -> Path:
    """A split in `folder` with only these clips of `data`."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in ("JPEGImages", "mask_dict.json"):
        (folder / name).symlink_to(data.resolve() / name)
    videos = json.loads((data / "meta_expressions.json").read_text())["videos"]
    kept = {"videos": {clip.name: videos[clip.name] for clip in clips}}
    (folder / "meta_expressions.json").write_text(json.dumps(kept))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="plain", choices=["plain", *variations.VARIATIONS])
    parser.add_argument("--data", type=Path, default=DEV, help="a split in the MeViS layout")
    parser.add_argument("--clips", nargs="*", default=[""], help="only the clips whose names begin so")
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("--again", action="store_true", help="score the last run's results")
    arguments, flags = parser.parse_known_args()

    data, work = arguments.data, WORK / "picking" / arguments.data.name / arguments.set
    if arguments.set != "plain":
        made, data = variations.VARIATIONS[arguments.set](read_clips(data)), work / "data"
        variations.write(data, (clip for clip in made if clip.name.startswith(tuple(arguments.clips))))
    elif arguments.clips != [""]:
        data = subset(data, read_clips(data, arguments.clips), work / "data")
    if not arguments.again:
        shutil.rmtree(work / "run", ignore_errors=True)
        print(product.referent("run", "mevis", data, "-o", work / "run", *flags).json()["scores"])
    shutil.rmtree(work / "sheets", ignore_errors=True)
    rows = []
    for clip in read_clips(data):
        blind = None if arguments.no_baseline else blind_masks(clip, work / "blind" / clip.name)
        rows += [judge(clip, said, work, blind) for said in clip.sentences]
    scores = {
        f"{row.clip.name}/{row.said.key}": [row.score, row.ceiling, row.result["selector"]] for row in rows
    }
    (work / "scores.json").write_text(json.dumps(scores, indent=1))
    report(rows)


if __name__ == "__main__":
    main()
