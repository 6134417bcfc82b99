"""Trains the reader's heads on the examples, over a frozen MiniLM, and writes `models/reader.onnx`.

Quoted words are tagged by a conditional random field. Examples do not say which word a plain cue comes from,
so each word has a score for each cue, and a cue's modifiers are read where that score is highest.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

import torch
from augment import joined, ordered, recombined
from example import Example, usable
from heads import Heads
from language import COUNTS, ORDERS, PERIODS, PLAIN, Cue, read, tokens
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import AutoModel, AutoTokenizer

ROOT = Path(__file__).parents[2]
LAYERS = [0, 2, 4, 6]
BATCH = 48


@torch.no_grad()
def encoded(examples: list[Example], kept: Path) -> list[Tensor]:
    """For each example, the mean state of each word's pieces in some layers."""
    known: dict[str, Tensor] = torch.load(kept) if kept.exists() else {}
    pin = json.loads((ROOT / "models" / "pins.json").read_text())["models"]["minilm"]
    tokenizer = AutoTokenizer.from_pretrained(pin["repository"], revision=pin["revision"])
    encoder = AutoModel.from_pretrained(pin["repository"], revision=pin["revision"]).eval()
    due = sorted({" ".join(example.words[1:]) for example in examples} - known.keys(), key=len)
    for start in range(0, len(due), 64):
        texts = due[start : start + 64]
        batch = tokenizer(
            [text.split(" ") for text in texts], is_split_into_words=True, padding=True, return_tensors="pt"
        )
        layers = encoder(**batch, output_hidden_states=True).hidden_states
        for row, (text, states) in enumerate(
            zip(texts, torch.cat([layers[at] for at in LAYERS], -1), strict=True)
        ):
            owners = torch.tensor(
                [0] + [-1 if word is None else word + 1 for word in batch.word_ids(row)[1:]]
            )
            shares = (owners == torch.arange(text.count(" ") + 2)[:, None]).float()
            known[text] = (shares / shares.sum(1, keepdim=True).clamp(min=1) @ states).half()
    if due:
        kept.parent.mkdir(parents=True, exist_ok=True)
        torch.save(known, kept)
    return [known[" ".join(example.words[1:])] for example in examples]


def tagging_loss(scores: Tensor, transitions: Tensor, roles: Tensor) -> Tensor:
    right = scores.gather(2, roles[..., None]).sum() + transitions[roles[:, :-1], roles[:, 1:]].sum()
    total, steps = scores[:, 0], transitions.exp()
    for word in scores.unbind(1)[1:]:
        most = total.max(1, keepdim=True).values.detach()
        total = ((total - most).exp() @ steps).log() + most + word
    return total.logsumexp(1).sum() - right


def loss(heads: Heads, examples: list[Example], states: Tensor) -> Tensor:
    """Of examples of one length."""
    out, length = heads(states), states.shape[1]
    clauses = [
        (row, target, *clause)
        for row, example in enumerate(examples)
        for target, clause in zip(example.targets, example.clauses, strict=True)
    ]
    rows = torch.tensor([clause[0] for clause in clauses])
    outside = torch.tensor(
        [[0.0 if at in span else -1e4 for at in range(length)] for _, _, span, _, _ in clauses]
    )
    tests = out["tests"][rows] + outside[..., None]
    has = torch.zeros(len(clauses), len(PLAIN))
    cues: list[tuple[int, Cue, list[int]]] = [
        (at, cue, places)
        for at, (_, target, _, _, quotes) in enumerate(clauses)
        for cue, places in zip(target.cues, quotes, strict=True)
    ]
    for at, cue, _ in cues:
        if not cue.quoted:
            has[at, PLAIN.index(cue.test)] = 1
    total = tagging_loss(
        out["roles"], heads.transitions, torch.tensor([example.roles for example in examples])
    )
    total = total + binary_cross_entropy_with_logits(tests.logsumexp(1), has, reduction="sum")
    counts = out["count"][rows, torch.tensor([clause[3] for clause in clauses])]
    total = total + cross_entropy(
        counts, torch.tensor([COUNTS.index(clause[1].count) for clause in clauses]), reduction="sum"
    )
    if cues:
        owners = torch.tensor([at for at, _, _ in cues])
        plain = tests[
            owners, :, torch.tensor([0 if cue.quoted else PLAIN.index(cue.test) for _, cue, _ in cues])
        ]
        quoted = torch.tensor(
            [[(at in places) / max(len(places), 1) for at in range(length)] for _, _, places in cues]
        )
        shares = torch.where(quoted.sum(1, keepdim=True) > 0, quoted, plain.softmax(1))
        wanted = [
            (int(cue.negated), ORDERS.index(cue.order), PERIODS.index(cue.period)) for _, cue, _ in cues
        ]
        for name, classes in zip(("negated", "order", "period"), torch.tensor(wanted).T, strict=True):
            total = total + cross_entropy(
                (shares[..., None] * out[name][rows[owners]]).sum(1), classes, reduction="sum"
            )
    return total / BATCH


def train(examples: list[Example], states: list[Tensor], originals: int, epochs: int) -> Heads:
    """Each epoch takes the first `originals` examples, and two thirds as many of the others."""
    heads = Heads()
    optimiser = torch.optim.AdamW(heads.parameters(), lr=3e-3, weight_decay=0.05, fused=True)
    for epoch in range(epochs):
        by_length = defaultdict(list)
        chosen = [*range(originals), *random.sample(range(originals, len(examples)), 2 * originals // 3)]
        for at in random.sample(chosen, len(chosen)):
            by_length[len(examples[at].words)].append(at)
        batches = [
            alike[start : start + BATCH]
            for alike in by_length.values()
            for start in range(0, len(alike), BATCH)
        ]
        total = 0.0
        for step, batch in enumerate(random.sample(batches, len(batches))):
            done = (epoch + step / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = 3e-3 * min(done * 25 + 0.01, 1 - done)
            given = torch.stack([states[at] for at in batch]).float()
            # Whole features are hidden for a sentence at a time, which is far cheaper than for each word.
            given *= (torch.rand(len(batch), 1, given.shape[2]) > 0.15) / 0.85
            optimiser.zero_grad()
            error = loss(heads, [examples[at] for at in batch], given)
            error.backward()  # type: ignore[no-untyped-call, unused-ignore]
            torch.nn.utils.clip_grad_norm_(heads.parameters(), 3.0)
            optimiser.step()
            total += error.item()
        print(f"epoch {epoch + 1}: loss {total / len(batches):.3f}", flush=True)
    heads.eval()
    return heads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=24)
    parser.add_argument("--output", type=Path, default=ROOT / "models" / "reader.onnx")
    arguments = parser.parse_args()
    torch.manual_seed(1)
    files = [
        ROOT / "prompts" / "plan_examples.tsv",
        *sorted((Path(__file__).parent / "examples").glob("*.tsv")),
    ]
    originals, made = [], []
    for file in files:
        random.seed(file.name)
        own = list(usable([(tokens(sentence), targets) for sentence, targets in read(file)]))
        originals += own
        made += recombined(own, len(own) if file == files[0] else 3 * len(own))
    examples = originals + made + joined(originals, len(originals)) + ordered(originals)
    states = encoded(examples, ROOT / "target" / "reader" / "states.pt")
    train(examples, states, len(originals), arguments.epochs).save(arguments.output)


if __name__ == "__main__":
    main()
