"""Fits `models/association.json`: the log-odds that two boxes, or two tracks, are of one object.

The truth is that of `real/people` and `clips/dev`. The pairs are those that referent itself weighs.
"""

import json
import shutil
from collections import defaultdict

import numpy as np
from common import CACHE, REAL, ROOT, WORK, Box, Json, iou, items, measure
from numpy.typing import NDArray
from pycocotools import mask as coco
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import average_precision_score

DEV = REAL.parent / "clips" / "dev"
FITTED = ROOT / "models" / "association.json"
# The place, among a step's features, of the gap since the track was last seen.
GAP = 9
# The truth is nearly all of people, so it cannot teach that unlike labels, or a gap as such, speak against a pair,
# nor that of two twins the nearer is likelier however long the gap.
BOUNDS = {"step": {8: (2, None), GAP: (None, -0.5), GAP + 1: (None, 0), GAP + 2: (None, 0.35)}}

# By frame and id.
Truth = dict[int, dict[str, Box]]


def people() -> list[Json]:
    videos: list[Json] = [item | {"text": ""} for item in items("people")]
    for video in videos:
        video["truth"], rows = defaultdict(dict), np.loadtxt(REAL / "people" / video["truth"], delimiter=",")
        for frame, person, x, y, width, height in rows[rows[:, 6] > 0, :6]:
            video["truth"][int(frame) - 1][str(person)] = [x - 1, y - 1, x - 1 + width, y - 1 + height]
    return videos


def easy_clips() -> list[Json]:
    masks, videos = json.loads((DEV / "mask_dict.json").read_text()), []
    for name, clip in json.loads((DEV / "meta_expressions.json").read_text())["videos"].items():
        truth: Truth = defaultdict(dict)
        for key in {str(key) for said in clip["expressions"].values() for key in said["anno_id"]}:
            for frame, rle in enumerate(masks[key]):
                if rle:
                    x, y, width, height = coco.toBbox(rle)
                    truth[frame][key] = [x, y, x + width, y + height]
        videos.append({"text": "", "path": str(DEV / "JPEGImages" / name), "truth": truth})
    return videos


def is_same(truth: Truth, pair: list[tuple[int, Box]]) -> bool | None:
    """`None` where the truth does not tell."""
    fits = [{key: iou(box, true) for key, true in truth[frame].items()} for frame, box in pair]
    first, second = (max(fit, key=fit.__getitem__, default="") for fit in fits)
    if fits[0].get(first, 0) < 0.5:
        return None
    if first == second and fits[1][first] >= 0.5:
        return True
    return False if fits[1].get(first, 0) < 0.3 or fits[1][second] >= 0.5 else None


def pairs(videos: list[Json], weights: Json) -> list[Json]:
    """Those that referent weighs when it has these `weights`, where the truth tells whether they are one."""
    folder = WORK / "association"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FITTED.name).write_text(json.dumps(weights))
    # Pairs are logged only when a table is made, not when it is read from the cache.
    shutil.rmtree(CACHE / "instances", ignore_errors=True)
    return [
        pair | {"video": video["path"], "is_same": same}
        for video, (_, logged) in zip(videos, measure(videos, "pairs", folder), strict=True)
        for pair in logged
        if (same := is_same(video["truth"], pair["pair"])) is not None
    ]


def fit(model: str, weighed: list[Json]) -> list[float]:
    own = [pair for pair in weighed if pair["model"] == model]
    names, features, labels = (
        np.array([pair[key] for pair in own]) for key in ("video", "features", "is_same")
    )
    worth = np.where(labels, len(labels) / labels.sum() - 1, 1) if model == "looks" else np.ones(len(labels))
    bounds = [BOUNDS.get(model, {}).get(at, (None, None)) for at in range(features.shape[1])]

    def fitted(chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            logits, pulled = features[chosen] @ weights, np.append(0, weights[1:])
            errors = worth[chosen] * (expit(logits) - labels[chosen])
            total = worth[chosen] @ (np.logaddexp(0, logits) - labels[chosen] * logits)
            return total + pulled @ pulled / 4, errors @ features[chosen] + pulled / 2

        return np.array(minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x)

    held_out = np.zeros(len(labels))
    for name in set(names):
        held_out[names == name] = features[names == name] @ fitted(names != name)
    precision = average_precision_score(labels, held_out)
    print(
        f"{model}: {labels.sum()} of {len(labels)} pairs are one; AP {precision:.3f} on held-out videos",
        flush=True,
    )
    return [round(float(weight), 3) for weight in fitted(np.full(len(labels), True))]


def main() -> None:
    weights, videos = json.loads(FITTED.read_text()), people() + easy_clips()
    weights["step"] = fit("step", pairs(videos, weights))
    # Tracks that end at every miss give linking many true pairs to learn from.
    broken = pairs(videos, weights | {"step": [*weights["step"][:GAP], -100, *weights["step"][GAP + 1 :]]})
    weights |= {model: fit(model, broken) for model in ("link", "looks")}
    FITTED.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main()
