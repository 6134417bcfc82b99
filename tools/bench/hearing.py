"""Whether sound decides the mask: builds a set in the Ref-AVS layout, runs it with and without sound, and counts.

Each video is two clips side by side, with recorded sounds placed so that the answer is known. Items come in
pairs with the same frames and sentence and opposite answers, so no more than half can be had by sight.
"""

import argparse
import csv
import json
import shutil
import subprocess
import wave
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import product
from clips import DEV, WORK, Array, iou, read_clips

SOUNDS = DEV.parent / "audio"
REF_AVS = DEV.parents[1] / "sentences" / "ref-avs-test_s.tsv"
RATE, FRAMES = 22050, 10
WIDTH, HEIGHT = 480, 270
# The share of a sound's amplitude that reaches the far channel.
BLEED = 0.3
LEAST_IOU = 0.3
# The category of sound that each clip's object makes.
VOICES = {"dog": "dog", "cows": "cow", "car-roundabout": "engine", "bus": "engine"}

# A sound's start and length in seconds, and its level in decibels.
Placing = tuple[float, float, float]
# For each cue, where the target's sound goes and where the other's does.
CUES: dict[str, tuple[Placing | None, Placing | None]] = {
    "any": ((2, 5, 0), None),
    "silent": (None, (3, 5, 0)),
    "first": ((0.5, 3.5, -4), (5.5, 4, 0)),
    "last": ((5.5, 3.5, -4), (0.5, 4, 0)),
    "loudest": ((5.5, 3.5, 0), (0.5, 4, -12)),
    "quietest": ((0.5, 4, -12), (5.5, 3.5, 0)),
    "longest": ((4, 5, -4), (0.5, 1.5, 0)),
}
# Split, the clips from left to right, cue, whether it is in stereo, and the sentence.
# A single word stands for the commonest of Ref-AVS's own sentences that has it.
PAIRS = [
    ("test_s", ("dog", "cows"), "first", False, "first"),
    ("test_s", ("dog", "cows"), "silent", False, "The animal that keeps silent."),
    ("test_s", ("dog", "cows"), "loudest", False, "loudest"),
    ("test_s", ("cows", "car-roundabout"), "any", False, "sounding"),
    ("test_s", ("cows", "car-roundabout"), "longest", False, "longest"),
    ("test_s", ("cows", "car-roundabout"), "last", True, "last"),
    ("test_u", ("bus", "dog"), "last", False, "The thing that is heard last."),
    ("test_u", ("bus", "dog"), "quietest", True, "lowest"),
    ("test_u", ("bus", "dog"), "any", True, "The object that is making a noise."),
    ("test_u", ("dog", "dog"), "first", True, "The dog that barks first."),
    ("test_u", ("dog", "dog"), "silent", True, "The silent dog."),
    ("test_u", ("dog", "dog"), "loudest", True, "The louder dog."),
]
# The clips, the category of a sound that neither makes, whether it is in stereo, and the sentence.
NULLS = [
    (("dog", "cows"), "train", False, "The object making the sound."),
    (("dog", "cows"), "car_horn", True, "The animal that makes a sound first."),
    (("cows", "car-roundabout"), "dog", False, "The barking dog."),
    (("bus", "dog"), "cow", True, "The dog that is barking."),
]


@dataclass(frozen=True)
class Item:
    uid: str
    split: str
    stereo: bool
    sentence: str
    # 0 for the left clip's object and 1 for the right's.
    target: int | None


def worded(sentence: str) -> str:
    if " " in sentence:
        return sentence
    with REF_AVS.open(newline="") as file:
        written = (row["sentence"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        return Counter(text for text in written if sentence in text.split()).most_common(1)[0][0]


def recording(category: str, take: int, placing: Placing) -> Array:
    """Ten seconds that hold one recording, from where it first gets loud."""
    listed = json.loads((SOUNDS / "labels.json").read_text())["sounds"]
    files = [SOUNDS / sound["file"] for sound in listed if sound["category"] == category]
    reading = ["ffmpeg", "-v", "error", "-i", str(files[take % len(files)]), "-ar", str(RATE), "-f", "f32le"]
    samples = np.frombuffer(subprocess.check_output([*reading, "-"]), "f4")
    loud = np.flatnonzero(np.abs(samples) > 0.1 * np.abs(samples).max())
    start_s, length_s, level_db = placing
    samples = np.resize(samples[loud[0] : loud[-1] + RATE // 4], int(length_s * RATE))
    powers = np.convolve(samples**2, np.ones(512) / 512)
    gain = 0.08 * 10 ** (level_db / 20) / np.sqrt(powers[powers > 1e-3 * powers.max()].mean())
    track = np.zeros(FRAMES * RATE)
    track[int(start_s * RATE) :][: len(samples)] = gain * samples
    return track


def write_item(root: Path, item: Item, names: tuple[str, str], sides: list[Array]) -> None:
    clip = item.uid.rsplit("_", 2)[0]
    media, truth = root / "media" / clip, root / "gt_mask" / clip
    clips = {clip.name: clip for clip in read_clips(DEV)}
    for folder in (media / "frames", truth / "fid_0", truth / "fid_1"):
        folder.mkdir(parents=True)
    halves = []
    for side, shown in enumerate(clips[name] for name in names):
        masks = shown.truth(shown.sentences[0].objects).astype(np.uint8) * 255
        pictures = [(cv2.imread(str(path)), mask) for path, mask in zip(shown.frames, masks, strict=True)][
            ::2
        ]
        # A clip beside itself runs backwards, so that the two do not move alike.
        halves.append(pictures[::-1] if side == 1 and names[0] == names[1] else pictures)
    for frame, both in enumerate(zip(*halves, strict=True)):
        pictures, outlines = ([cv2.resize(half[part], (WIDTH, HEIGHT)) for half in both] for part in (0, 1))
        cv2.imwrite(str(media / "frames" / f"{frame}.jpg"), np.hstack(pictures))
        for side in (0, 1):
            mask = np.hstack([(outlines[at] > 127) & (at == side) for at in (0, 1)])
            cv2.imwrite(str(truth / f"fid_{side}" / f"{frame:05}.png"), mask.astype(np.uint8) * 255)
    mixing = np.array([[1, BLEED], [BLEED, 1]] if item.stereo else [[1], [1]])
    samples = np.stack(sides, axis=1) @ mixing
    samples += np.random.default_rng(0).normal(0, 3e-4, samples.shape)
    with wave.open(str(media / "audio.wav"), "wb") as file:
        file.setparams((samples.shape[1], 2, RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())


def build(root: Path, take: int) -> list[Item]:
    shutil.rmtree(root, ignore_errors=True)
    items, silence = [], np.zeros(FRAMES * RATE)
    for number, (split, names, cue, stereo, sentence) in enumerate(PAIRS):
        for target in (0, 1):
            placings = CUES[cue][:: -1 if target else 1]
            sides = [
                recording(VOICES[name], take + number + side, placing) if placing else silence
                for side, (name, placing) in enumerate(zip(names, placings, strict=True))
            ]
            items.append(Item(f"pair{number}{'ab'[target]}_thing_1", split, stereo, worded(sentence), target))
            write_item(root, items[-1], names, sides)
    for number, (names, category, stereo, sentence) in enumerate(NULLS):
        items.append(Item(f"null{number}_thing_1", "test_n", stereo, sentence, None))
        write_item(root, items[-1], names, [recording(category, take + number, (2, 5, 0)) / 2] * 2)
    with (root / "metadata.csv").open("w", newline="") as file:
        rows = [
            [item.uid.split("_")[0], item.uid, item.split, item.target or 0, item.sentence] for item in items
        ]
        csv.writer(file).writerows([["vid", "uid", "split", "fid", "exp"], *rows])
    return items


def read_masks(folder: Path) -> Array:
    pictures = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.glob("*.png"))]
    return np.stack([cv2.resize(picture, (256, 256)) > 0 for picture in pictures])


def is_right(root: Path, run: Path, item: Item) -> bool:
    if item.target is None:
        return bool(json.loads((run / "items" / item.uid / "result.json").read_text())["status"] == "absent")
    predicted, truth = read_masks(run / "predictions" / item.uid), root / "gt_mask" / item.uid.split("_")[0]
    own, other = (
        iou(predicted, read_masks(truth / f"fid_{side}")) for side in (item.target, 1 - item.target)
    )
    return own >= LEAST_IOU and other < LEAST_IOU / 2


def measure(root: Path, items: list[Item], run: Path, *flags: str) -> float:
    """Prints a run's figures, and returns the share of items with a target that got it."""
    product.referent("run", "ref-avs", root, "-o", run, *flags)
    right = {item: is_right(root, run, item) for item in items}
    targets = [item for item in items if item.target is not None]
    groups = {
        "with a target": targets,
        "mono": [item for item in targets if not item.stereo],
        "stereo": [item for item in targets if item.stereo],
        "null": [item for item in items if item.target is None],
    }
    counts = (f"{name} {sum(map(right.__getitem__, group))}/{len(group)}" for name, group in groups.items())
    print(
        f"{run.name}: {', '.join(counts)}; {product.referent('score', 'ref-avs', root, run).output.strip()}"
    )
    print("  wrong:", *(item.uid.split("_")[0] for item in items if not right[item]))
    return sum(right[item] for item in targets) / len(targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tagger", default="ast", help="as for referent's --sound-tagger")
    parser.add_argument("--take", type=int, default=0, help="another number deals the recordings differently")
    parser.add_argument("--resume", action="store_true", help="keep the items that earlier runs finished")
    arguments = parser.parse_args()
    folder = WORK / f"hearing-{arguments.take}"
    root, heard, muted = folder / "set", folder / f"heard-{Path(arguments.tagger).name}", folder / "muted"
    for run in [] if arguments.resume else [heard, muted]:
        shutil.rmtree(run, ignore_errors=True)
    items = build(root, arguments.take)
    with_sound = measure(root, items, heard, "--sound-tagger", arguments.tagger)
    without = measure(root, items, muted, "--no-audio")
    if with_sound < 0.75 or without > 0.55:
        raise SystemExit("sound must get at least 75% right, and sight alone at most 55%")


if __name__ == "__main__":
    main()
