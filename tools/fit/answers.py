"""Fits `models/answers.json` from the sets of questions: what each sign counts for among a question's options.

It prints each set's score on folds that hold out whole footage, with and without the look that a close call gets.
"""

import json

import numpy as np
from common import FOLDS, Floats, Json, destination, fold, footage, items, logs
from linear import softmax_fit
from scipy.special import softmax

SETS = ("clip-questions", "questions")
# Where the weights begin. A sign that the sets lack keeps its own.
BEGUN = {
    "count": 1.5,
    "count at once": 0.3,
    "number": 2.0,
    "way": 1.0,
    "way on the ground": 0.3,
    "side": 1.0,
    "colour": 0.7,
    "which": 0.7,
    "order": 1.5,
    "heard": 2.0,
    "whether": 0.7,
    "yes": 0.0,
    "denial": 4.0,
    "model": 0.7,
    "model says yes": 0.5,
    "model leans": 0.0,
    "named": 2.0,
    "strong model": 4.0,
}
LOOKED = ("model", "named")
PULL = 4.0
CLOSE_CALL = 0.7


def rows(item: Json, logged: list[Json], signs: list[str]) -> Floats:
    """A row for each option. A sign such as `model/colour` counts for `model` too, and has its difference fitted."""
    values = np.zeros((len(item["options"]), len(signs)))
    for line in (line for line in logged if sorted(line["choices"]) == sorted(item["options"])):
        for sign in {line["sign"], line["sign"].split("/")[0]}:
            values[:, signs.index(sign)] += [
                line["values"][line["choices"].index(one)] for one in item["options"]
            ]
    return values


def main() -> None:
    every = [item | {"set": name} for name in SETS for item in items(name)]
    logged = logs("questions", every, "signs")
    signs = sorted({*BEGUN} | {line["sign"] for lines in logged for line in lines})
    choices = [
        (rows(item, lines, signs), np.array([float(one == item["answer"]) for one in item["options"]]))
        for item, lines in zip(every, logged, strict=True)
    ]
    begun, is_measured = (
        np.array([BEGUN.get(sign, 0) for sign in signs]),
        [not s.startswith(LOOKED) for s in signs],
    )
    outcomes = []
    for held_out in [*range(FOLDS), None]:
        is_held_out = [fold(footage(item)) == held_out for item in every]
        own = [choice for choice, is_out in zip(choices, is_held_out, strict=True) if not is_out]
        weights = softmax_fit(own, begun, PULL * np.eye(len(signs)))
        fitted = dict(zip(signs, weights, strict=True))
        whole = {
            sign: round(own + fitted[sign.split("/")[0]] * ("/" in sign), 3) for sign, own in fitted.items()
        }
        destination("answers.json", held_out, "folds").write_text(json.dumps(whole, indent=1) + "\n")
        for at in np.flatnonzero(np.array(is_held_out)):
            values, right = choices[at]
            unlooked, chances = softmax(values @ (weights * is_measured)), softmax(values @ weights)
            chances = unlooked if unlooked.max() >= CLOSE_CALL else chances
            guessed = right @ (unlooked == unlooked.max()) / (unlooked == unlooked.max()).sum()
            outcomes.append((every[at], right[chances.argmax()], guessed, chances.max() >= CLOSE_CALL))
    for name in SETS:
        right, unlooked, is_sure = np.array([one[1:] for one in outcomes if one[0]["set"] == name]).T
        sure = f"{right[is_sure > 0].mean():.2f} on the {is_sure.mean():.0%} not marked"
        print(f"{name}: {right.mean():.3f} of {len(right)}; {unlooked.mean():.3f} without a look; {sure}")


if __name__ == "__main__":
    main()
