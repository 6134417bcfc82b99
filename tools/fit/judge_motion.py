"""Plain sentences about how things move in `real/clips`, made from the tracks, since people's are few.

Only tracks that leave no doubt are kept in such an example. So it teaches what a clear movement counts for against
size and place, and not how well movement is measured: that is left to the labelled sentences.
"""

import random
import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from common import Json, items
from judge_data import Example, example, measured
from judge_model import COLUMNS, FAMILIES

MOVEMENTS = [
    "the {} that goes to the left",
    "the {} heading right",
    "a {} that comes towards the camera",
    "the {} going away from us",
    "the {} that does not move",
    "the moving {}",
    "the {} that jumps",
    "the {} that stops",
    "the {} that turns round",
    "a {} that comes into view",
    "the {} that leaves",
    "every {} that goes to the right",
    "every {} that stays still",
    "every {} that moves",
]
ORDERS = [
    "the first {} to appear",
    "the last {} to come in",
    "the {} that leaves first",
    "the last {} to leave",
    "the {} that starts to move last",
]
A_CLIP = 8
# A cue's score is the logarithm of its strength.
CLEARLY, CLEARLY_NOT = 0.7, -0.7
WEIGHT = 0.5


def asked() -> list[Json]:
    """Sentences about the kind that each clip's own sentences name most."""
    subjects: dict[str, Counter[str]] = defaultdict(Counter)
    for item, seen in measured("clips", items("clips")):
        subjects[item["path"]].update(re.findall(r'^one "(?!object|one|thing)(\w+)"', seen["selector"]))
    chosen = random.Random(1)
    return [
        {"path": path, "text": text.format(subject), "kind": "movement"}
        for path, counts in subjects.items()
        for subject, _ in counts.most_common(1)
        for text in chosen.sample(MOVEMENTS, A_CLIP) + ORDERS
    ]


def labelled(one: Example, chosen: random.Random) -> list[Example]:
    """With one of the things that clearly move so, or all of them, and then with none."""
    columns, scores = dict(zip(COLUMNS, one.inputs["rows"].T, strict=True)), one.inputs["measures"][0, :, 0]
    is_sure = (columns["confidence"] > 0.9) & ((columns["detected"] > 0.5) | (columns["kind_log_odds"] > 1))
    movers = np.flatnonzero(is_sure & (scores > CLEARLY)).tolist()
    others = np.flatnonzero(scores < CLEARLY_NOT).tolist()
    meant = movers
    if one.inputs["sorts"][0, len(FAMILIES) + 1]:
        meant = [at for at in movers if one.inputs["ahead"][0, at, movers].max() < 0.2]
    elif one.inputs["wanted"][0] == 1:
        meant = movers = chosen.sample(movers, min(len(movers), 1))
    # One of the right kind that is not meant must be there, or the cue decides nothing.
    if not is_sure[others].any() and len(movers) == len(meant):
        return []
    kept = sorted(movers + others)
    made = [replace(one.only(kept), targets=[[kept.index(at)] for at in meant])] if meant else []
    if is_sure[others].any():
        made.append(replace(one.only(others), kind="no movement", weight=WEIGHT / 2))
    return made


def movements() -> list[Example]:
    made, chosen = [], random.Random(1)
    of_tracks = [FAMILIES.index(name) for name in ("moving", "heading", "event")]
    for item, seen in measured("movements", asked()):
        one = replace(example("made", item, seen, [], []), weight=WEIGHT)
        # The last cue is always empty.
        if one.inputs and len(one.inputs["sorts"]) == 2 and one.inputs["sorts"][0, of_tracks].any():
            made += labelled(one, chosen)
    return made
