"""Data sets made from a MeViS-layout one, with their truth: mirrored, darkened, paraphrased and composite."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from clips import Array, Clip, Sentence, bounds, encode

OPPOSITES = {"left": "right", "right": "left", "leftmost": "rightmost", "rightmost": "leftmost"}


@dataclass(frozen=True)
class Made:
    name: str
    pictures: Sequence[Array]
    objects: dict[str, Array]
    sentences: Sequence[Sentence]
    # Files to copy in place of the pictures, where those are unchanged.
    originals: Sequence[Path] = ()


def write(root: Path, clips: Iterator[Made]) -> None:
    shutil.rmtree(root, ignore_errors=True)
    videos: dict[str, object] = {}
    masks: dict[int, object] = {}
    for clip in clips:
        (folder := root / "JPEGImages" / clip.name).mkdir(parents=True)
        stems = [f"{frame:05}" for frame in range(len(clip.pictures))]
        for stem, picture in zip(stems, clip.pictures, strict=True):
            cv2.imwrite(str(folder / f"{stem}.jpg"), picture)
        for stem, original in zip(stems, clip.originals, strict=False):
            shutil.copyfile(original, folder / f"{stem}.jpg")
        numbers = {name: len(masks) + position for position, name in enumerate(clip.objects)}
        for name, frames in clip.objects.items():
            masks[numbers[name]] = [encode(mask) if mask.any() else None for mask in frames]
        expressions = {
            said.key: {
                "exp": said.text,
                "kind": said.kind,
                "anno_id": [numbers[name] for name in said.objects],
            }
            for said in clip.sentences
        }
        videos[clip.name] = {"frames": stems, "expressions": expressions}
    (root / "meta_expressions.json").write_text(json.dumps({"videos": videos}))
    (root / "mask_dict.json").write_text(json.dumps(masks))


def _load(clip: Clip) -> Made:
    pictures = [cv2.imread(str(frame)) for frame in clip.frames]
    return Made(clip.name, pictures, {name: clip.truth([name]) for name in clip.objects}, clip.sentences)


def mirrored(clips: Sequence[Clip]) -> Iterator[Made]:
    def swap(said: Sentence) -> Sentence:
        sides = r"\b(left|right|leftmost|rightmost)\b(?! next)"
        return replace(said, text=re.sub(sides, lambda side: OPPOSITES[side[0]], said.text))

    for clip in map(_load, clips):
        objects = {name: masks[:, :, ::-1] for name, masks in clip.objects.items()}
        yield Made(
            clip.name,
            [picture[:, ::-1] for picture in clip.pictures],
            objects,
            list(map(swap, clip.sentences)),
        )


def dimmed(clips: Sequence[Clip]) -> Iterator[Made]:
    """The clips that have a no-target sentence, alternately at a quarter of the light and in grey."""
    colours = r"\b(red|yellow|blue|green|brown|orange|pink|purple)\b"
    wanted = [clip for clip in clips if any(not said.objects for said in clip.sentences)]
    for position, clip in enumerate(map(_load, wanted)):
        if position % 2:
            yield replace(clip, pictures=[picture // 4 for picture in clip.pictures])
        else:
            sentences = [said for said in clip.sentences if not re.search(colours, said.text)]
            greys = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in clip.pictures]
            yield replace(clip, pictures=greys, sentences=sentences)


def paraphrased(clips: Sequence[Clip]) -> Iterator[Made]:
    """Paraphrases are model-labelled, one a line in the order of the development set's sentences."""
    lines = iter(Path(__file__).with_name("paraphrases.txt").read_text().splitlines())
    for clip in clips:
        yield replace(
            _load(clip),
            originals=clip.frames,
            sentences=[replace(said, text=next(lines)) for said in clip.sentences],
        )


# How the copy is made from the frames, and what is said of the original and of the copy.
COPIES: dict[str, tuple[Callable[[Array], Array], str, str]] = {
    "frozen": (lambda frames: frames[[0] * len(frames)], "the {} that is moving", "the {} that stays still"),
    "delayed": (
        lambda frames: frames[np.maximum(np.arange(len(frames)) - len(frames) // 2, 0)],
        "the {} that starts moving first",
        "the {} that is the last to start moving",
    ),
    "mirrored": (lambda frames: frames[:, :, ::-1], "the {} heading to the {way}", "the {} going {other}"),
}


def _travel(clip: Made, masks: Array) -> float:
    """How many of its widths the object goes to the right over the ground, by OpenCV's optical flow."""
    greys, travel = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for picture in clip.pictures], 0.0
    flow = cv2.DISOpticalFlow_create()
    for frame in range(len(greys) - 1):
        ground = np.median(flow.calc(greys[frame], greys[frame + 1], None)[..., 0][~masks[frame]])
        travel += np.nonzero(masks[frame + 1])[1].mean() - np.nonzero(masks[frame])[1].mean() - ground
    return float(travel / np.mean([bounds(mask)[2] - bounds(mask)[0] for mask in masks]))


def composites(clips: Sequence[Clip]) -> Iterator[Made]:
    """Each clip whose one object travels and has a bare noun, beside a frozen, delayed or mirrored copy."""
    made = 0
    for source in clips:
        nouns = [
            said.text.removeprefix("the ")
            for said in source.sentences
            if said.kind == "category" and said.text.startswith("the ")
        ]
        if len(source.objects) != 1 or not nouns:
            continue
        clip = _load(source)
        (masks,) = clip.objects.values()
        if not masks.any(axis=(1, 2)).all() or abs(travel := _travel(clip, masks)) < 0.4:
            continue
        way = "right" if travel > 0 else "left"
        for _ in range(2):
            how, (copy, of_original, of_copy) = list(COPIES.items())[made % len(COPIES)]
            order = -1 if made // len(COPIES) % 2 else 1
            pictures, nothing = np.stack(clip.pictures), np.zeros_like(masks)
            objects = {
                "original": np.concatenate([masks, nothing][::order], axis=2),
                "copy": np.concatenate([nothing, copy(masks)][::order], axis=2),
            }
            sentences = [
                Sentence(name, text.format(nouns[0], way=way, other=OPPOSITES[way]), how, (name,))
                for name, text in zip(objects, (of_original, of_copy), strict=True)
            ]
            yield Made(
                f"{clip.name}-{how}",
                list(np.concatenate([pictures, copy(pictures)][::order], axis=2)),
                objects,
                sentences,
            )
            made += 1


VARIATIONS = {"paraphrased": paraphrased, "mirrored": mirrored, "dimmed": dimmed, "composites": composites}
