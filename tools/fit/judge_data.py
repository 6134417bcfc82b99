"""What the judge learns from: each item's measures, as referent gives them, with the candidates that are meant."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from common import REAL, ROOT, WORK, Box, Json, area, iou, items, measure
from judge_model import COLUMNS, FAMILIES, INPUTS
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Floats = NDArray[np.float32]
# Sentences about one picture are much alike, so every other teaches nearly as much.
PICTURE_STEP = 2
# The share of its boxes that must be true ones for a track to be a person's.
LEAST_SHARE = 0.5


@dataclass
class Example:
    source: str
    footage: str
    kind: str
    text: str
    inputs: dict[str, Floats]
    # For each target, the candidates that are right for it. A target that has none cannot be found.
    targets: list[list[int]]
    # The candidates that are of the same kind as a target.
    peers: list[int]
    weight: float = 1

    @property
    def meant(self) -> list[int]:
        return [at for own in self.targets for at in own]

    def only(self, kept: list[int]) -> "Example":
        """The same sentence among those candidates alone, of which none is meant."""
        inputs = self.inputs | {
            "rows": self.inputs["rows"][kept],
            "inside": self.inputs["inside"][kept][:, kept],
            "measures": self.inputs["measures"][:, kept],
            "ahead": self.inputs["ahead"][:, kept][:, :, kept],
        }
        return replace(self, source="made", inputs=inputs, targets=[], peers=[])

    def without(self, gone: list[int], kind: str, weight: float) -> "Example | None":
        kept = [at for at in range(len(self.inputs["rows"])) if at not in gone]
        return replace(self.only(kept), kind=kind, weight=weight) if kept else None


def measured(name: str, asked: list[Json]) -> list[tuple[Json, Json]]:
    """The items with their measures, which are kept, so that an interrupted run goes on."""
    path = WORK / f"{name}.jsonl"
    known = {(one["path"], one["text"]): one for one in map(json.loads, path.open())} if path.exists() else {}
    missing = [item for item in asked if (item["path"], item["text"]) not in known]
    with path.open("a") as file:
        for item, (answer, logged) in zip(missing, measure(missing, "features"), strict=True):
            # The last inputs are the target's own; those before are of the things that it names.
            last = logged[-2] | logged[-1] if logged[-1]["numbers"] else {"numbers": [], "inputs": []}
            key = (item["path"], item["text"])
            known[key] = answer | last | {"path": key[0], "text": key[1]}
            print(json.dumps(known[key]), file=file, flush=True)
    return [(item, known[item["path"], item["text"]]) for item in asked]


def example(source: str, item: Json, seen: Json, targets: list[list[int]], peers: list[int]) -> Example:
    inputs = {
        one["name"]: np.array(one["values"], np.float32).reshape(one["shape"]) for one in seen["inputs"]
    }
    assert not inputs or tuple(inputs) == INPUTS
    kind = item.get("kind", "picture")
    return Example(source, Path(item["path"]).name, kind, item["text"], inputs, targets, peers)


def tracks(seen: Json) -> list[dict[int, Box]]:
    return [
        {int(frame): box for frame, box in seen["boxes"][str(number)].items()} for number in seen["numbers"]
    ]


def pictures() -> list[Example]:
    """People's sentences, and "all" of each kind that a picture has several of."""
    objects, asked = (
        json.loads((REAL / "pictures" / "objects.json").read_text()),
        items("pictures")[::PICTURE_STEP],
    )
    for name, labelled in list(objects.items())[::2]:
        label = max(
            {one["label"] for one in labelled},
            key=lambda label: (sum(one["label"] == label for one in labelled), label),
        )
        boxes = [one["box"] for one in labelled if one["label"] == label]
        path = str(REAL / "pictures" / name)
        asked.append({"path": path, "input": name, "text": f"every {label}", "boxes": boxes, "kind": "all"})
    examples = []
    for item, seen in measured("pictures", asked):
        boxes, labelled = [track.get(0, [0, 0, 0, 0]) for track in tracks(seen)], objects[item["input"]]
        label = max(labelled, key=lambda one: iou(one["box"], item["boxes"][0]))["label"]
        alike = [one["box"] for one in labelled if one["label"] == label]
        targets = [[at for at, box in enumerate(boxes) if iou(box, true) >= 0.5] for true in item["boxes"]]
        peers = [at for at, box in enumerate(boxes) if any(iou(box, true) >= 0.15 for true in alike)]
        examples.append(example("pictures" if "kind" not in item else "all", item, seen, targets, peers))
    return examples


def fit_to_points(track: dict[int, Box], points: list[list[int]]) -> float:
    """How much of a thing's points a track holds, the more so near its middle. Below 0 if it lacks most."""
    frames, total, held = sorted(track), 0.0, 0
    for frame, x, y in points:
        if frames and frames[0] - 1 <= frame <= frames[-1] + 1:
            box = [np.interp(frame, frames, [track[at][edge] for at in frames]) for edge in range(4)]
            across, down = (x - box[0]) / (box[2] - box[0]), (y - box[1]) / (box[3] - box[1])
            if 0 <= across <= 1 and 0 <= down <= 1:
                held, total = (
                    held + 1,
                    total + 1 - abs(across - 0.5) - abs(down - 0.5) / 2 - np.log(area(box)) / 40,
                )
    return total if 2 * held > len(points) else -1


def overlap(ours: dict[int, Box], theirs: dict[int, Box]) -> float:
    return sum(iou(box, theirs[frame]) for frame, box in ours.items() if frame in theirs) / max(len(ours), 1)


def sureness(seen: Json) -> list[float]:
    rows = example("", {"path": "", "text": ""}, seen, [], []).inputs.get("rows")
    return [] if rows is None else rows[:, COLUMNS.index("confidence")].tolist()


def clips() -> list[Example]:
    """Each labelled thing has the track that holds its points best, and that track's doubles."""
    examples, said = [], measured("clips", items("clips"))
    known: dict[str, dict[str, tuple[dict[int, Box], float]]] = defaultdict(dict)
    for item, seen in said:
        known[item["path"]] |= {
            str(track): (track, sure) for track, sure in zip(tracks(seen), sureness(seen), strict=True)
        }
    for item, seen in said:
        found, things = tracks(seen), item["targets"] + item["others"]
        targets: list[list[int]] = [[] for _ in things]
        if found and things:
            # Things of other kinds have tracks of their own, or a rider would be given that of the horse.
            pool = list(zip(found, sureness(seen), strict=True))
            for track, sure in known[item["path"]].values():
                pool += [(track, sure)] * all(overlap(track, other) < 0.5 for other, _ in pool)
            fits = np.array([[fit_to_points(track, points) for track, _ in pool] for points in things])
            worth = fits + (
                3 * np.array([sure for _, sure in pool]) + 0.5 * (np.arange(len(pool)) < len(found))
            ) * (fits > 0)
            inside = example("", item, seen, [], []).inputs["inside"]
            for thing, track in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
                if track < len(found) and fits[thing, track] > 0:
                    is_double = (
                        (inside[track] > 0.7) & (inside[:, track] > 0.7) & (fits[thing, : len(found)] > 0)
                    )
                    targets[thing] = [int(track), *np.nonzero(is_double)[0].tolist()]
        peers = [
            at for at in range(len(found)) if any(fit_to_points(found[at], points) > 0 for points in things)
        ]
        examples.append(example("clips", item, seen, targets[: len(item["targets"])], peers))
    return examples


def crowds() -> list[Example]:
    """ "All people" in `real/people`: a track is one of them if it mostly has a true box."""
    examples = []
    for item, seen in measured("people", items("people")):
        rows = np.loadtxt(REAL / "people" / item["truth"], delimiter=",")
        rows[:, 4:6] += rows[:, 2:4]

        def share(track: dict[int, Box], rows: NDArray[np.float64] = rows) -> float:
            return float(
                np.mean(
                    [
                        any(iou(box, true) >= 0.4 for true in rows[rows[:, 0] == frame + 1, 2:6])
                        for frame, box in track.items()
                    ]
                )
            )

        targets = [[at] for at, track in enumerate(tracks(seen)) if share(track) >= LEAST_SHARE]
        examples.append(replace(example("all", item | {"kind": "crowd"}, seen, targets, []), weight=5))
    return examples


def strangers() -> list[Example]:
    """Sentences about a kind that a picture or clip lacks, and for balance the bare name of one that it has."""
    objects, sentences = json.loads((REAL / "pictures" / "objects.json").read_text()), items("pictures")
    lines = [line.split(": ") for line in (ROOT / "prompts" / "nouns.txt").read_text().splitlines()]
    rare = [
        noun.split("/")[0]
        for line in lines
        if line[0] in ("animal", "musical instrument")
        for noun in line[1].split(", ")
    ]
    instruments = rare[rare.index("guitar") :]
    chosen, named = random.Random(1), [(named_label(one, objects), one["text"]) for one in sentences]
    asked: list[Json] = []
    for at, (name, labelled) in enumerate(objects.items()):
        labels, item = (
            {one["label"] for one in labelled},
            {"path": str(REAL / "pictures" / name), "boxes": [], "kind": "no kind"},
        )
        if at % 3 == 0:
            others = [text for label, text in named if label not in (None, "person", *labels)]
            asked.append(item | {"text": chosen.choice(others)})
        elif at % 3 == 1 and not labels & {
            "bird",
            "cat",
            "dog",
            "horse",
            "sheep",
            "cow",
            "elephant",
            "bear",
            "zebra",
            "giraffe",
        }:
            asked.append(item | {"text": f"the {chosen.choice(rare)}"})
        elif at % 6 == 2:
            label = max(labelled, key=lambda one: area(one["box"]))["label"]
            asked.append(
                item
                | {
                    "text": f"the {label}",
                    "kind": "bare",
                    "boxes": [one["box"] for one in labelled if one["label"] == label],
                }
            )
    said = items("clips")
    for path in sorted({item["path"] for item in said})[::2]:
        asked.append(
            {"path": path, "text": f"the {chosen.choice(instruments)}", "boxes": [], "kind": "no kind"}
        )
    examples = []
    for stranger, seen in measured("strangers", asked):
        meant = [
            at
            for at, track in enumerate(tracks(seen))
            if any(iou(track[0], true) >= 0.5 for true in stranger["boxes"])
        ]
        examples.append(example("made", stranger, seen, [meant] if stranger["boxes"] else [], []))
    return examples


def named_label(item: Json, objects: Json) -> str | None:
    """The label of a sentence's target, if the sentence has that word."""
    label: str = max(objects[item["input"]], key=lambda one: iou(one["box"], item["boxes"][0]))["label"]
    return label if label in item["text"] else None


def negatives(examples: list[Example]) -> list[Example]:
    """Sentences that fit nothing: all that looks, moves or ranks as they say is taken away."""
    made = []
    for one in (
        one for one in examples if one.source != "all" and one.inputs and one.targets and all(one.targets)
    ):
        meant, measures = one.meant, one.inputs["measures"]
        is_family = dict(zip(FAMILIES, one.inputs["sorts"].T > 0, strict=False))
        # A look that alone singles it out is true of none of the rest.
        if len(measures) == 2 and is_family["looks"][0]:
            overlapping = np.nonzero(one.inputs["inside"][meant].max(0) > 0.5)[0].tolist()
            made.append(one.without(meant + overlapping, "no looks", 0.3))
        for cue in np.nonzero(is_family["moving"] | is_family["heading"] | is_family["event"])[0]:
            if measures[cue, meant, 0].min() > 0:
                made.append(one.without(np.nonzero(measures[cue, :, 0] > -0.7)[0].tolist(), "no movement", 1))
        for cue in np.nonzero(one.inputs["sorts"][:, -1])[0]:
            made.append(
                one.without(
                    meant + [at for at in one.peers if one.inputs["ahead"][cue, at, meant[0]] > 0.5],
                    "too few",
                    1,
                )
            )
    return [one for one in made if one]


def load() -> list[Example]:
    WORK.mkdir(parents=True, exist_ok=True)
    examples = pictures() + clips() + crowds()
    return examples + negatives(examples) + strangers()
