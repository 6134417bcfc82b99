"""Fits `models/judge.onnx` from `../shared/real`, and prints its scores on folds that hold out whole footage.

Those scores take a candidate to be right by its boxes. For the scoreboard's, give each fold's model to the command with
`REFERENT_FITTED`, as `tools/bench/scores.py` does.
"""

import argparse
import copy
from collections import defaultdict
from dataclasses import dataclass

import judge_data
import judge_motion
import judge_ranker
import numpy as np
import torch
from common import FOLDS, destination, fold
from judge_data import Example
from judge_model import INPUTS, NEVER, Judge, Judgement
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

# A clip's sentence counts for more than a picture's: there are fewer, and they are nearer to what users ask.
WEIGHTS = {"pictures": 1.0, "clips": 2.5, "all": 1.0, "made": 1.0}
# How strongly weights are drawn to where they began, and a family's to all families'.
PULLS = {"change": 1.0, "own": 4.0, "activity.weight": 1.0, "wearer.weight": 2.0}
# Calling absent what is there is so many times worse than finding what is not, since nobody looks at it again.
MISS = 1.8
CLOSE_CALL = 0.7


@dataclass
class Batch:
    examples: list[Example]
    inputs: dict[str, Tensor]
    is_there: Tensor
    is_meant: Tensor
    # The doubles of those that are meant, which count neither way among several.
    is_double: Tensor
    is_none: Tensor
    weights: Tensor


def padded(tensors: list[Tensor]) -> Tensor:
    shape = np.max([tensor.shape for tensor in tensors], axis=0)
    return torch.stack(
        [
            pad(
                one,
                [
                    gap
                    for most, own in zip(shape[::-1], one.shape[::-1], strict=True)
                    for gap in (0, most - own)
                ],
            )
            for one in tensors
        ]
    )


def batches(examples: list[Example]) -> list[Batch]:
    """Of items with about as many candidates."""
    alike = defaultdict(list)
    for one in (one for one in examples if one.inputs):
        alike[int(np.log2(len(one.inputs["rows"]) + 3))].append(one)

    def marked(one: Example, chosen: list[int]) -> Tensor:
        return torch.tensor([float(at in chosen) for at in range(len(one.inputs["rows"]))])

    return [
        Batch(
            group,
            {name: padded([torch.from_numpy(one.inputs[name]) for one in group]) for name in INPUTS},
            padded([torch.ones(len(one.inputs["rows"])) for one in group]),
            padded([marked(one, one.meant) for one in group]),
            padded([marked(one, [at for own in one.targets for at in own[1:]]) for one in group]),
            torch.tensor([float(not one.targets) for one in group]),
            torch.tensor([one.weight * WEIGHTS[one.source] for one in group]),
        )
        for group in alike.values()
    ]


def loss(judged: Judgement, batch: Batch) -> Tensor:
    is_found, is_single = batch.is_meant.amax(1), (batch.inputs["wanted"][:, 0] == 1).float()
    choice = -(judged.totals.log_softmax(1) + NEVER * (1 - batch.is_meant)).logsumexp(1)
    counted = batch.is_there * (1 - batch.is_double)
    members = (
        binary_cross_entropy_with_logits(judged.members, batch.is_meant, reduction="none") * counted
    ).sum(1)
    picks = is_single * choice + (1 - is_single) * (choice / 2 + members / counted.sum(1).sqrt())
    # A target without a candidate is still there.
    none = binary_cross_entropy_with_logits(judged.none, batch.is_none, reduction="none")
    return (batch.weights * (is_found * picks + none * (MISS - (MISS - 1) * batch.is_none))).sum()


def train(begun: Judge, examples: list[Example], steps: int) -> Judge:
    judge, all_batches = copy.deepcopy(begun), batches(examples)
    free = {name: value for name, value in judge.named_parameters() if not name.startswith("ranker")}
    judge.ranker.requires_grad_(False)
    optimiser = torch.optim.Adam(free.values(), betas=(0.8, 0.95))
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.08 * (1 - step / steps)
        optimiser.zero_grad()
        pull = sum(
            strength * (value**2).sum()
            for name, value in free.items()
            for end, strength in PULLS.items()
            if name.endswith(end)
        )
        torch.stack(
            [pull, *(loss(judge.judge(batch.inputs, batch.is_there), batch) for batch in all_batches)]
        ).sum().backward()
        optimiser.step()
    return judge


@dataclass
class Outcome:
    example: Example
    none: float
    signs: list[float]
    has_right_picks: bool

    @property
    def is_absent(self) -> bool:
        return self.none > 0

    @property
    def is_right(self) -> bool:
        return not self.example.targets if self.is_absent else self.has_right_picks


@torch.no_grad()
def outcomes(judge: Judge, examples: list[Example]) -> list[Outcome]:
    found = [Outcome(one, 1, [], False) for one in examples if not one.inputs]
    for batch in batches(examples):
        judged = judge.judge(batch.inputs, batch.is_there)
        _, picked, signs = judge.pick(judged, batch.inputs)
        for at, one in enumerate(batch.examples):
            picks = set(torch.nonzero(picked[at] * batch.is_there[at])[:, 0].tolist())
            is_right = all(picks & set(own) for own in one.targets) and picks <= set(one.meant)
            found.append(Outcome(one, float(judged.none[at]), signs[at].tolist(), is_right))
    return found


def calibrate(judge: Judge, held_out: list[Outcome]) -> None:
    """Fits the confidences to what was right where the judge had not been trained."""
    real = [one for one in held_out if one.example.source != "made" and one.signs]
    found = LogisticRegression(C=1).fit(
        [one.signs[1:] for one in real], [one.has_right_picks for one in real]
    )
    clips = [one for one in real if one.example.source == "clips"]
    absent = LogisticRegression(C=1).fit(
        [[min(one.none, 6)] for one in clips], [not one.example.targets for one in clips]
    )
    judge.if_found = torch.tensor([*found.intercept_, *found.coef_[0]]).float()
    judge.if_absent = torch.tensor([*absent.intercept_, *absent.coef_[0]]).float()


def report(judge: Judge, held_out: list[Outcome]) -> None:
    def is_sure(one: Outcome) -> bool:
        signs, weights = (
            ([1, min(one.none, 6)], judge.if_absent) if one.is_absent else (one.signs, judge.if_found)
        )
        return bool((torch.tensor(signs).float() @ weights).sigmoid() >= CLOSE_CALL)

    for source in WEIGHTS:
        own = [one for one in held_out if one.example.source == source]
        sure, present = [one for one in own if is_sure(one)], [one for one in own if one.example.targets]
        words = [f"{np.mean([one.is_right for one in own]):.3f} of {len(own)}"]
        for kind in sorted({one.example.kind for one in own}):
            words.append(f"{kind} {np.mean([one.is_right for one in own if one.example.kind == kind]):.2f}")
        if present:
            words.append(
                f"{np.mean([bool(own) for one in present for own in one.example.targets]):.3f} of targets have a row"
            )
            words.append(f"{np.mean([one.is_absent for one in present]):.3f} wrongly absent")
        words.append(
            f"{np.mean([one.is_right for one in sure]):.2f} on the {len(sure) / len(own):.0%} not marked"
        )
        print(f"{source}: {'; '.join(words)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    steps, begun = parser.parse_args().steps, Judge()
    examples = judge_data.load() + judge_motion.movements()
    begun.ranker = judge_ranker.trained()
    judges: dict[int | None, Judge] = {}
    held_out = []
    for number in range(FOLDS):
        judges[number] = train(begun, [one for one in examples if fold(one.footage, FOLDS) != number], steps)
        held_out += outcomes(judges[number], [one for one in examples if fold(one.footage, FOLDS) == number])
    judges[None] = train(begun, examples, steps)
    for name, judge in judges.items():
        calibrate(judge, held_out)
        judge.save(destination("judge.onnx", name, "folds"))
    report(judges[None], held_out)


if __name__ == "__main__":
    main()
