"""Fits the weights of the cues and of the confidence, and writes them to `src/calibration.rs`.

It reads the traces that `picking` left for each set given. Every figure that it prints is held out: each
footage is scored with weights that were fitted on all the others.
"""

import argparse
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import picking
import product
from clips import ROOT, WORK, Array, mean_j, read_clips

CALIBRATION = ROOT / "src" / "calibration.rs"
RIGHT = 0.5
# Where the weights begin, and stay unless the sets speak against it. They are what seemed sensible.
PRIORS = {
    "weights": {
        "KIND": 1.0, "SORT": 0.7, "LOOKS": 0.5, "CONTRAST": 0.7, "DOING": 0.4, "ACTIVITY": 0.5, "WHERE": 0.2,
        "HAPPENS": 1.0, "MOST": 0.8, "SIDE": 1.0, "PLACE": 1.0, "SIZE": 0.7, "PACE": 0.8, "RELATION": 0.8,
        "ORDER": 1.0, "SEEN_ORDER": 0.4, "PROMINENCE": 1.0, "GIST": 0.15,
    },
    "confidence": {"PRIOR": -0.5, "CHOICE": 0.6, "PRESENCE": 0.25, "TRACK": 1.0, "UNCHECKED": 0.3},
}  # fmt: skip
# The spread of the logarithm of a weight around its prior.
SPREAD = 0.5


@dataclass
class Item:
    set: str
    name: str
    footage: str
    j: float
    result: dict[str, Any]
    signs: Array | None = None
    # For a sentence about one object: each candidate's penalties, what no weight bears on, and its J.
    choice: tuple[Array, Array, Array] | None = None


def footage(clip: str) -> str:
    """Clips that show the same footage are held out together."""
    return re.sub(r"-(full|frozen|delayed|mirrored)$", "", clip)


def read(data: Path, variation: str) -> list[Item]:
    work, items = WORK / "picking" / data.name / variation, []
    for clip in read_clips(data if variation == "plain" else work / "data"):
        for said in clip.sentences:
            folder, truth = work / "run" / "items" / f"{clip.name}_{said.key}", clip.truth(said.objects)
            result = json.loads((folder / "result.json").read_text())
            j = mean_j(np.any([np.zeros_like(truth), *product.read_masks(folder)], axis=0), truth)
            item = Item(
                data.name if variation == "plain" else variation, folder.name, footage(clip.name), j, result
            )
            events = map(json.loads, (folder / "trace.jsonl").read_text().splitlines())
            evidence = [
                event["data"] for event in events if event.get("tool") == "identify" and "data" in event
            ][-1]["evidence"]
            if result["status"] == "found":
                item.signs = np.min(
                    [
                        [1, *(own["signs"][name] for name in list(PRIORS["confidence"])[1:])]
                        for own in evidence
                    ],
                    axis=0,
                )
            if (
                result["status"] == "found"
                and said.objects
                and len(evidence) == 1
                and result["selector"].startswith("one")
            ):
                tracks, standings = picking.candidates(folder, truth), evidence[0]["standings"]
                penalties = np.array(
                    [[own["penalties"].get(name, 0) for name in PRIORS["weights"]] for own in standings]
                )
                fixed = [
                    sum(value for name, value in own["penalties"].items() if name.islower())
                    for own in standings
                ]
                item.choice = (
                    penalties,
                    np.array(fixed),
                    np.array([mean_j(tracks[own["number"]], truth) for own in standings]),
                )
            items.append(item)
    return items


def descend(gradient: Callable[[Array], Array], start: Array) -> Array:
    at, squares = start.copy(), np.full(len(start), 1e-8)
    for _ in range(150):
        step = gradient(at)
        squares += step**2
        at -= 0.2 * step / np.sqrt(squares)
    return at


def softmax(totals: Array) -> Array:
    odds = np.exp(totals - totals.max())
    return np.asarray(odds / odds.sum())


def fit_weights(items: list[Item]) -> Array:
    """A sentence that no weights could get right counts for little, and so does one of many about its footage."""
    prior = np.log(list(PRIORS["weights"].values()))
    choices = [(*item.choice, item.footage) for item in items if item.choice and item.choice[2].max() > 0.3]
    shares = {name: sum(other == name for *_, other in choices) ** -0.5 for *_, name in choices}

    def gradient(logarithms: Array) -> Array:
        weights, total = np.exp(logarithms), (logarithms - prior) / SPREAD**2
        for penalties, fixed, js, name in choices:
            chances, worth = softmax(penalties @ weights + fixed), 0.02 + js / js.max()
            total += (
                2 * shares[name] * weights * ((chances - chances * worth / (chances @ worth)) @ penalties)
            )
        return np.asarray(total)

    return np.asarray(np.exp(descend(gradient, prior)))


def fit_confidence(items: list[Item]) -> Array:
    prior = np.array(list(PRIORS["confidence"].values()))
    signs = np.array([item.signs for item in items if item.signs is not None])
    right = np.array([item.j >= RIGHT for item in items if item.signs is not None])
    return descend(
        lambda at: (1 / (1 + np.exp(-signs @ at)) - right) @ signs + (at - prior) / SPREAD**2, prior
    )


def held_out(items: list[Item], close_call: float) -> None:
    """Where held-out weights pick another candidate than the run did, that candidate's own J counts."""
    rows = []
    for name in {item.footage for item in items}:
        others = [item for item in items if item.footage != name]
        weights, confidence = fit_weights(others), fit_confidence(others)
        for item in (item for item in items if item.footage == name):
            j, signs, sure = item.j, item.signs, item.result["confidence"] or 0
            if item.choice and signs is not None:
                chances = softmax(item.choice[0] @ weights + item.choice[1])
                j = item.choice[2][chances.argmax()] if chances.argmax() else j
                signs = np.array(
                    [1, np.clip(np.log(chances.max() / (1 + 1e-9 - chances.max())), -4, 4), *signs[2:]]
                )
            rows.append(
                (item.set, item.j, j, sure if signs is None else 1 / (1 + np.exp(-signs @ confidence)))
            )
    for name in dict.fromkeys(item.set for item in items):
        ran, held = np.mean([row[1:3] for row in rows if row[0] == name], axis=0)
        print(f"{name}: J {held:.3f} held out, {ran:.3f} as run")
    plain = [
        row
        for row in rows
        if row[0] in {item.set for item in items if item.footage == item.name.rsplit("_", 1)[0]}
    ]
    right, sure = np.array([row[2] >= RIGHT for row in plain]), np.array([row[3] for row in plain])
    print(
        f"close calls: {np.mean(sure < close_call):.0%}, {right[sure < close_call].mean():.0%} of them right"
    )
    print(f"the others: {right[sure >= close_call].mean():.0%} right")
    for low, high in [(0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1)]:
        if (inside := (low <= sure) & (sure < high)).any():
            print(
                f"confidence {low} to {high}: {inside.sum()} results, mean {sure[inside].mean():.2f}, {right[inside].mean():.2f} right"
            )


def write(module: str, values: Array) -> None:
    before, rest = CALIBRATION.read_text().split(f"pub mod {module} {{")
    for name, value in zip(PRIORS[module], values, strict=True):
        rest = re.sub(rf"(const {name}: f32 = )[^;]+", rf"\g<1>{round(float(value), 2)}", rest, count=1)
    CALIBRATION.write_text(f"{before}pub mod {module} {{{rest}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", metavar="DIR[:VARIATION]", help="as they were given to picking")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    named = [text.partition(":") for text in arguments.sets]
    items = [item for data, _, variation in named for item in read(Path(data), variation or "plain")]
    held_out(items, float(re.findall(r"CLOSE_CALL: f32 = ([^;]+)", CALIBRATION.read_text())[0]))
    for module, values in (("weights", fit_weights(items)), ("confidence", fit_confidence(items))):
        print(", ".join(f"{name} {value:.2f}" for name, value in zip(PRIORS[module], values, strict=True)))
        if arguments.write:
            write(module, values)


if __name__ == "__main__":
    main()
