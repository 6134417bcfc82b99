"""Trains the judge's ranker of places on `real/boxes-only/refcoco.jsonl`, which has boxes and sentences but no pixels."""

import json
import re

import torch
from common import REAL, WORK, pinned
from judge_model import Ranker
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from transformers import AutoModel, AutoTokenizer

MOST_RIVALS = 10


@torch.no_grad()
def embeddings(sentences: list[str]) -> Tensor:
    """As `Sentences::embedding` makes them: the mean of the start's state and each word's."""
    name, revision = pinned("minilm")
    model = AutoModel.from_pretrained(name, revision=revision)
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    made = torch.zeros(len(sentences), model.config.hidden_size)
    for batch in torch.tensor([len(sentence) for sentence in sentences]).argsort().split(256):
        words = [re.findall(r"[\w'-]+|,", sentences[at].lower()) for at in batch]
        pieces = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        owners = [pieces.word_ids(at) for at in range(len(batch))]
        weights = torch.tensor(
            [[0 if word is None else 1 / own.count(word) for word in own] for own in owners]
        )
        weights[:, 0] = 1
        made[batch] = normalize((model(**pieces).last_hidden_state * weights[..., None]).sum(1))
    return made


def examples() -> dict[str, Tensor]:
    """Each sentence with the boxes of its target's class, the target first."""
    sentences, boxes, is_there, pictures = [], [], [], []
    for picture in map(json.loads, (REAL / "boxes-only" / "refcoco.jsonl").open()):
        size, objects = [picture["width"], picture["height"]] * 2, picture["objects"]
        for said in picture["sentences"]:
            target = objects[said["target"]]
            rivals = [one["box"] for one in objects if one is not target and one["label"] == target["label"]]
            # A detector finds few of the tiny ones that people boxed.
            rivals = [
                box for box in rivals if (box[2] - box[0]) * (box[3] - box[1]) > size[0] * size[1] / 100
            ]
            own = [
                [edge / side for edge, side in zip(box, size, strict=True)]
                for box in [target["box"], *rivals]
            ][:MOST_RIVALS]
            if rivals:
                sentences.append(said["text"])
                boxes.append(own + [[0, 0, 0, 0]] * (MOST_RIVALS - len(own)))
                is_there.append([1.0] * len(own) + [0.0] * (MOST_RIVALS - len(own)))
                pictures.append(picture["coco_id"])
    tensors = {"boxes": boxes, "is_there": is_there, "pictures": pictures}
    return {name: torch.tensor(values) for name, values in tensors.items()} | {
        "sentences": embeddings(sentences)
    }


def trained(epochs: int = 6) -> Ranker:
    stored, ranker = WORK / "ranker.pt", Ranker()
    if stored.exists():
        ranker.load_state_dict(torch.load(stored))
        ranker.eval()
        return ranker
    torch.manual_seed(1)
    data = examples()
    held_out, rest = (torch.nonzero((data["pictures"] % 20 == 0) == wanted)[:, 0] for wanted in (True, False))

    def logits(batch: Tensor) -> Tensor:
        is_there = data["is_there"][batch]
        scores: Tensor = ranker(data["sentences"][batch], data["boxes"][batch], is_there)
        return scores - 1e4 * (1 - is_there)

    optimiser = torch.optim.AdamW(ranker.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=epochs * -(-len(rest) // 256))
    for _ in range(epochs):
        for batch in rest[torch.randperm(len(rest))].split(256):
            optimiser.zero_grad()
            cross_entropy(logits(batch), torch.zeros(len(batch), dtype=torch.long)).backward()
            optimiser.step()
            schedule.step()
    ranker.eval()
    print(
        f"ranker: {(logits(held_out).argmax(1) == 0).float().mean():.3f} of {len(held_out)} held-out sentences"
    )
    torch.save(ranker.state_dict(), stored)
    return ranker
