"""Trains the planner's adapter on the examples, and writes `models/planner.safetensors`."""

import argparse
import json
import random
from pathlib import Path

import torch
from augment import joined, ordered, recombined
from language import Example, table
from made_questions import options, questions
from model import Planner

ROOT = Path(__file__).parents[2]
BATCH = 32
RATE = 4e-3


def epoch(files: list[list[list[str]]]) -> list[list[Example]]:
    """The written examples and others made afresh, in batches of like length."""
    examples = []
    for rows in files:
        own = [Example.of("sentence", *row[-2:]) for row in rows]
        examples += own + recombined(own, len(own) // 3)
    written = examples.copy()
    examples += joined(written, 800) + random.sample(ordered(written), 300) + 3 * options()
    examples += questions([row[-2:] for rows in files for row in rows], 4500)
    examples.sort(key=lambda one: len(one.words) + len(one.steps) + 3 * random.random())
    batches = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    return random.sample(batches, len(batches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--output", type=Path, default=ROOT / "models" / "planner.safetensors")
    arguments = parser.parse_args()
    random.seed(1)
    torch.manual_seed(1)
    paths = [
        ROOT / "prompts" / "plan_examples.tsv",
        *sorted((Path(__file__).parent / "examples").glob("*.tsv")),
    ]
    files = [[row for row in table(path) if ": " not in row[-1]] for path in paths]
    held_out = [Example.of("sentence", *row) for row in table(ROOT / "tests" / "data" / "held_out_plans.tsv")]
    pin = json.loads((ROOT / "models" / "pins.json").read_text())["models"]["flan-t5"]
    planner = Planner(pin["repository"], pin["revision"])
    free = [value for value in planner.parameters() if value.requires_grad]
    optimiser = torch.optim.AdamW(free, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    for number in range(arguments.epochs):
        batches, total = epoch(files), 0.0
        for step, batch in enumerate(batches):
            done = (number + step / len(batches)) / arguments.epochs
            optimiser.param_groups[0]["lr"] = RATE * min(50 * done + 0.01, 1, 1.5 * (1 - done))
            optimiser.zero_grad()
            loss, _ = planner(batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(free, 1.0)
            optimiser.step()
            total += loss.item()
        with torch.no_grad():
            right = planner(held_out)[1].float().mean()
        print(
            f"epoch {number + 1}: loss {total / len(batches):.3f}; {right:.3f} of held-out right", flush=True
        )
        planner.save(arguments.output)


if __name__ == "__main__":
    main()
