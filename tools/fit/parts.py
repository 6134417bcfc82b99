"""Fits `models/parts.onnx`, which says from DINOv2's patches where a face or a licence plate is in a view of its whole.

Plates are those that people boxed in `real/plates`. Faces are BlazeFace's on the people of `real/pictures`, shown
blurred and turned, so that the head also answers where BlazeFace would not.
"""

import argparse
import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from common import REAL, ROOT, WORK, Box, destination, fold, items, pinned
from PIL import Image, ImageDraw, ImageEnhance
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

SIDE, GRID, WIDTH = 224, 16, 384
FACE, PLATE = 0, 1
FOLDS = 2
VIEWS_OF_A_PLATE = 24
VIEWS_OF_A_FACE = 3


@dataclass
class View:
    picture: Image.Image
    part: int
    # From 0 to 1.
    box: list[float]
    footage: str


def spoiled(picture: Image.Image, region: Box, box: Box, part: int, footage: str) -> View:
    """The `region` as a far, dim or turned camera might show it."""
    width, height = region[2] - region[0], region[3] - region[1]
    coarse = round(SIDE * 2 ** -random.uniform(0, 2.8))
    view = picture.crop((round(region[0]), round(region[1]), round(region[2]), round(region[3])))
    view = view.resize((coarse, coarse)).resize((SIDE, SIDE))
    for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        view = change(view).enhance(random.uniform(0.5, 1.3))
    x1, x2 = ((x - region[0]) / width for x in box[0::2])
    y1, y2 = ((y - region[1]) / height for y in box[1::2])
    if random.random() < 0.5:
        view, x1, x2 = view.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 1 - x2, 1 - x1
    if part == FACE and random.random() < 0.15:
        turn = random.choice([Image.Transpose.TRANSPOSE, Image.Transpose.TRANSVERSE])
        corners = [y1, x1, y2, x2] if turn == Image.Transpose.TRANSPOSE else [1 - y2, 1 - x2, 1 - y1, 1 - x1]
        return View(view.transpose(turn), part, corners, footage)
    return View(view, part, [x1, y1, x2, y2], footage)


def with_long_plate(picture: Image.Image, box: Box) -> tuple[Image.Image, Box]:
    """The set's plates are American. This draws a long white or yellow one over it."""
    width, x, y = 1.7 * (box[2] - box[0]), (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    plate = Image.new("RGB", (260, 56), random.choice([(225, 225, 225), (225, 195, 50)]))
    drawing, signs = ImageDraw.Draw(plate), "".join(random.choices("ABEHKMRSTX0123456789", k=7))
    drawing.rectangle((0, 0, 16, 56), fill=(30, 60, 150))
    drawing.text((138, 28), signs, fill=(20, 20, 20), font_size=48, anchor="mm", stroke_width=1)
    long = [round(edge) for edge in (x - width / 2, y - width / 9, x + width / 2, y + width / 9)]
    copy = picture.copy()
    ImageDraw.Draw(copy).rectangle(tuple(box), fill=picture.getpixel((round(x), max(0, round(box[1]) - 4))))
    plate = ImageEnhance.Brightness(plate).enhance(random.uniform(0.5, 1.1))
    copy.paste(plate.resize((long[2] - long[0], long[3] - long[1])), (long[0], long[1]))
    return copy, long


def plate_views() -> list[View]:
    views = []
    for item in items("plates"):
        source, true = Image.open(item["path"]).convert("RGB"), item["boxes"]["0"][0]
        for _ in range(VIEWS_OF_A_PLATE):
            picture, box = with_long_plate(source, true) if random.random() < 0.35 else (source, true)
            width = min((true[2] - true[0]) * random.uniform(2.2, 12), picture.width)
            height = min(width * random.uniform(0.45, 1.1), picture.height)
            x = np.clip((box[0] + box[2]) / 2 - width * random.uniform(0.15, 0.85), 0, picture.width - width)
            y = np.clip(
                (box[1] + box[3]) / 2 - height * random.uniform(0.3, 0.85), 0, picture.height - height
            )
            views.append(spoiled(picture, [x, y, x + width, y + height], box, PLATE, item["input"]))
    return views


def face_views(tflite: Path) -> list[View]:
    options, weights = onnxruntime.SessionOptions(), np.fromfile(tflite, np.uint8)
    options.add_external_initializers_from_files_in_memory(["blazeface.weights"], [weights], [len(weights)])
    blazeface, views = (
        onnxruntime.InferenceSession((ROOT / "models" / "blazeface.onnx").read_bytes(), options),
        [],
    )
    for name, objects in json.loads((REAL / "pictures" / "objects.json").read_text()).items():
        picture = Image.open(REAL / "pictures" / name).convert("RGB")
        for x1, y1, x2, y2 in (one["box"] for one in objects if one["label"] == "person"):
            side = max(x2 - x1, y2 - y1)
            pixels = np.array(picture.crop((x1, y1, x2, y2)).crop((0, 0, side, side)).resize((192, 192)))
            scores, boxes = blazeface.run(None, {"pixels": pixels})
            centre, size = np.split(boxes[scores.argmax()] * side, 2)
            # With two faces in the box, it is unclear which is this person's.
            is_alone = np.abs(boxes[scores > 0.5, :2] * side - centre).max(initial=0) < size[0]
            for _ in range(VIEWS_OF_A_FACE if scores.max() > 0.55 and is_alone else 0):
                region = [x1, y1, x2, y2] + np.random.uniform(-0.06, 0.06, 4) * ([x2 - x1, y2 - y1] * 2)
                face = np.concatenate([centre - size / 2, centre + size / 2]) + [x1, y1, x1, y1]
                views.append(spoiled(picture, region.tolist(), face.tolist(), FACE, name))
    return views


@torch.no_grad()
def encoded(views: list[View]) -> dict[str, Any]:
    name, revision = pinned("dinov2")
    dino = AutoModel.from_pretrained(name, revision=revision).to(torch.bfloat16)
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    tokens = []
    for start in range(0, len(views), 8):
        pixels = torch.tensor(np.stack([np.array(view.picture) for view in views[start : start + 8]])) / 255
        tokens.append(dino(((pixels - mean) / deviation).permute(0, 3, 1, 2).bfloat16()).last_hidden_state)
    return {
        "tokens": torch.cat(tokens),
        "parts": torch.tensor([view.part for view in views]),
        "boxes": torch.tensor([view.box for view in views]).float(),
        "footage": [view.footage for view in views],
    }


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout2d(0.15),
            nn.Conv2d(WIDTH, 64, 1),
            nn.ReLU(),
            nn.Conv2d(64, 64, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(64, 2 * 5, 1),
        )
        rows, columns = (np.mgrid[:GRID, :GRID].reshape(2, -1) + 0.5) / GRID
        self.cells = torch.tensor(np.stack([columns, rows], 1)).float()

    def batch(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """By view, part and patch: the logit of being the part's middle, and that part's centre and log size."""
        planes = tokens[:, 1:].transpose(1, 2).reshape(-1, WIDTH, GRID, GRID)
        found = self.layers(planes).reshape(-1, 2, 5, GRID * GRID).transpose(2, 3)
        return found[..., 0] - 4, self.cells + found[..., 1:3] / GRID, found[..., 3:] - 1.8

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For each part, its probability and its box as centre and size, around the best patch."""
        logits, centres, sizes = (one[0] for one in self.batch(tokens[None]))
        is_near = (self.cells - self.cells[logits.argmax(1)][:, None]).abs().amax(2) < 1.5 / GRID
        weights = torch.where(is_near, logits, -1e4).softmax(1)[..., None]
        box = torch.cat([(weights * centres).sum(1), (weights * sizes).sum(1).exp()], 1)
        return logits.amax(1).sigmoid(), box


def train(data: dict[str, Any], chosen: Tensor, epochs: int = 12) -> Head:
    head = Head()
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, total_steps=epochs * -(-len(chosen) // 32)
    )
    for _ in range(epochs):
        for batch in chosen[torch.randperm(len(chosen))].split(32):
            parts, boxes, each = data["parts"][batch], data["boxes"][batch], torch.arange(len(batch))
            logits, centres, sizes = head.batch(data["tokens"][batch].float())
            centre, size = (
                (boxes[:, None, :2] + boxes[:, None, 2:]) / 2,
                boxes[:, None, 2:] - boxes[:, None, :2],
            )
            is_middle = ((head.cells - centre).abs() <= (size / 4).clamp(min=0.75 / GRID)).all(2).float()
            wanted = torch.zeros_like(logits)
            wanted[each, parts] = is_middle
            shift = ((centres[each, parts] - centre).abs() / size.clamp(min=1 / GRID)).sum(2)
            errors = shift + (sizes[each, parts] - size.log()).abs().sum(2)
            loss = 30 * functional.binary_cross_entropy_with_logits(logits, wanted)
            loss += ((errors * is_middle).sum(1) / is_middle.sum(1).clamp(min=1)).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    head.eval()
    return head


@torch.no_grad()
def report(head: Head, data: dict[str, Any], held_out: Tensor) -> None:
    for part, name in ((FACE, "faces"), (PLATE, "plates")):
        views = held_out[data["parts"][held_out] == part]
        centres = torch.stack([head(data["tokens"][view].float())[1][part, :2] for view in views])
        is_on = ((centres > data["boxes"][views, :2]) & (centres < data["boxes"][views, 2:])).all(1)
        print(
            f"{name}: the centre is on the part in {is_on.float().mean():.3f} of {len(views)} held-out views"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tflite", type=Path, help="as `referent models pull blazeface` leaves it")
    tflite, stored = parser.parse_args().tflite, WORK / "parts.pt"
    random.seed(1)
    np.random.seed(1)
    if not stored.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        torch.save(encoded(face_views(tflite) + plate_views()), stored)
    data = torch.load(stored)
    folds = torch.tensor([fold(footage, FOLDS) for footage in data["footage"]])
    for held_out in [*range(FOLDS), None]:
        torch.manual_seed(1)
        is_held_out = folds == (-1 if held_out is None else held_out)
        head = train(data, torch.nonzero(~is_held_out)[:, 0])
        if held_out is not None:
            report(head, data, torch.nonzero(is_held_out)[:, 0])
        names = {"input_names": ["tokens"], "output_names": ["scores", "boxes"]}
        example = (torch.zeros(GRID * GRID + 1, WIDTH),)
        torch.onnx.export(head, example, destination("parts.onnx", held_out, "plates"), dynamo=False, **names)


if __name__ == "__main__":
    main()
