"""Fits `models/moments.json` from `real/moments` and `real/falls`: where an action's edges are, and if it happens.

`src/moments/curve.rs` gives the features. `tools/bench/scores.py` scores each fold's weights on the footage held out.
"""

import json
import random

import numpy as np
from common import FOLDS, Floats, Json, destination, fold, footage, iou, items, logs
from linear import softmax_fit

Choice = tuple[Floats, Floats]


def asked() -> list[Json]:
    """The items, and for each a description from other footage, which is taken not to happen."""
    real, chosen = items("moments") + items("falls"), random.Random(1)
    others = [
        chosen.choice([other for other in real if footage(other) != footage(item)])
        for item in items("moments")
    ]
    return real + [
        item | {"text": other["text"], "spans_s": []}
        for item, other in zip(items("moments"), others, strict=True)
    ]


def edges(item: Json, logged: list[Json]) -> list[Choice]:
    choices = []
    for spans in (line["edges"] for line in logged if "edges" in line and item["spans_s"]):
        overlaps = np.array(
            [
                max(iou([start, 0, end, 1], [a, 0, b, 1]) for a, b in item["spans_s"])
                for (start, end), _ in spans
            ]
        )
        is_near = overlaps >= min(0.7, overlaps.max())
        choices.append((np.array([features for _, features in spans]), is_near / is_near.sum()))
    return [] if item.get("onset_only") else choices


def happens(item: Json, logged: list[Json]) -> list[Choice]:
    """Between the span that the score is decided by, and nothing."""
    spans = [line for line in logged if "happens" in line]
    if spans and not any("edges" in line for line in logged):
        # The last feature is how clearly tracks show it.
        spans.sort(key=lambda line: -line["happens"][-1])
    rows = [np.array([line["happens"], np.zeros(len(line["happens"]))]) for line in spans[:1]]
    # Falls are all that teaches what tracks count for, and they are few.
    shares = np.eye(2)[int(not item["spans_s"])] * (3 if item.get("onset_only") else 1)
    return [(one, shares) for one in rows]


def fit(choices: list[Choice], pulls: list[float]) -> list[float]:
    return [*map(float, softmax_fit(choices, np.zeros(len(pulls)), np.diag(pulls)))]


def main() -> None:
    every = asked()
    logged = logs("moments", every, "moments")
    for held_out in [*range(FOLDS), None]:
        own = [pair for pair in zip(every, logged, strict=True) if fold(footage(pair[0])) != held_out]
        weights = {
            "edges": fit([one for pair in own for one in edges(*pair)], [1, 0.01, 0.01]),
            "happens": fit([one for pair in own for one in happens(*pair)], [0.1, 1, 0.5, 0.3]),
        }
        destination("moments.json", held_out, "folds").write_text(json.dumps(weights, indent=1) + "\n")
    print(weights)


if __name__ == "__main__":
    main()
