"""Writes tests/data/references: small outputs of transformers' own models, which `cargo test` compares with.

The pictures and the voice are made here, so the references hold nothing of anyone's footage.
"""

import argparse
import json
from typing import Any

import cv2
import numpy as np
import peer
import sound_references
import torch
import transformers
from clips import ROOT, WORK, Array, bounds, decode, encode, iou
from PIL import Image
from product import pinned

FRAMES = 9
TEXTS = ["a photo of a stop sign.", "two small Crêpes, folded"]
QUESTION = "Does this picture show a stop sign? Answer yes or no."


def scene(frame: int) -> tuple[Array, Array]:
    """A road sign, and a ball that rolls behind a wall and out again. Also the ball's mask."""
    picture = np.zeros((180, 320, 3), np.uint8)
    picture[:120], picture[120:] = (235, 206, 135), (70, 140, 60)
    cv2.rectangle(picture, (266, 60), (271, 140), (110, 110, 110), -1)
    turns = np.pi / 8 + np.arange(8) * np.pi / 4
    for radius, colour in ((39, (255, 255, 255)), (36, (30, 20, 200))):
        corners = np.stack([268 + radius * np.cos(turns), 48 + radius * np.sin(turns)], axis=1)
        cv2.fillPoly(picture, [corners.round().astype(np.int32)], colour, cv2.LINE_AA)
    cv2.putText(picture, "STOP", (239, 56), cv2.FONT_HERSHEY_SIMPLEX, 0.75, (255, 255, 255), 2, cv2.LINE_AA)
    ball, centre = np.zeros(picture.shape[:2], np.uint8), (36 + 21 * frame, 128)
    cv2.circle(ball, centre, 19, 1, -1)
    cv2.circle(picture, centre, 19, (0, 140, 255), -1, cv2.LINE_AA)
    cv2.ellipse(picture, centre, (18, 7), 35 * frame, 0, 360, (20, 40, 80), 1, cv2.LINE_AA)
    cv2.rectangle(picture, (96, 84), (144, 160), (90, 80, 120), -1)
    return picture, ball > 0


def load(kind: Any, model: str, **options: Any) -> Any:
    name, revision = pinned(model)
    return kind.from_pretrained(name, revision=revision, **options)


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.flatten().tolist()]


def detr(picture: Image.Image) -> Any:
    processor = load(transformers.AutoImageProcessor, "detr", size={"height": 480, "width": 854})
    outputs = load(transformers.AutoModelForObjectDetection, "detr")(
        **processor(picture, return_tensors="pt")
    )
    found = processor.post_process_object_detection(outputs, 0.5, [picture.size[::-1]])[0]
    return [
        {"class": int(label), "score": float(score), "box": rounded(box)}
        for label, score, box in zip(found["labels"], found["scores"], found["boxes"], strict=True)
    ]


def dino(picture: Image.Image) -> Any:
    processor = load(
        transformers.AutoImageProcessor, "dinov2", size={"height": 224, "width": 224}, do_center_crop=False
    )
    features = load(transformers.AutoModel, "dinov2")(**processor(picture, return_tensors="pt")).pooler_output
    return rounded(features / features.norm())


def minilm() -> Any:
    """The mean of the states of the last word's pieces."""
    inputs = load(transformers.AutoTokenizer, "minilm")("the drowsy wombat", return_tensors="pt")
    states = load(transformers.AutoModel, "minilm")(**inputs).last_hidden_state
    pieces = [at for at, word in enumerate(inputs.word_ids()) if word == 2]
    return rounded(states[0, pieces].mean(0))


def siglip(picture: Image.Image) -> Any:
    processor = load(transformers.AutoProcessor, "siglip2")
    texts = [text.lower() for text in TEXTS]
    inputs = processor(text=texts, images=picture, padding="max_length", max_length=64, return_tensors="pt")
    model = load(transformers.AutoModel, "siglip2")
    outputs = model(**inputs)
    # Each patch goes through the pooling head as if it were a whole picture.
    patches = model.vision_model.head(outputs.vision_model_output.last_hidden_state.transpose(0, 1))
    embeddings = dict(zip(TEXTS, map(rounded, outputs.text_embeds), strict=True))
    return {
        "picture": rounded(outputs.image_embeds),
        "texts": embeddings,
        "logits": rounded(outputs.logits_per_image),
        "patch_cosines": rounded(torch.cosine_similarity(patches, outputs.text_embeds[:1])),
    }


def smolvlm(picture: Image.Image) -> Any:
    processor = load(transformers.AutoProcessor, "smolvlm2", do_image_splitting=False)
    model = load(transformers.AutoModelForImageTextToText, "smolvlm2", dtype=torch.float32)
    cases = []
    for text, images in ((QUESTION, [picture]), ("Name the 3 largest planets.", [])):
        content = [*({"type": "image"} for _ in images), {"type": "text", "text": text}]
        prompt = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(text=prompt, images=images or None, return_tensors="pt")
        logits, tokens = model(**inputs).logits[0, -1].topk(20)
        length = inputs["input_ids"].shape[1]
        cases.append(
            {
                "text": text,
                "picture": bool(images),
                "length": length,
                "tokens": tokens.tolist(),
                "logits": rounded(logits),
            }
        )
    return cases


def is_close(new: Any, old: Any) -> bool:
    """Equal, but for the rounding that differs from one CPU to another."""
    if isinstance(old, dict) and "counts" in old:
        return iou(decode(new), decode(old)) > 0.99
    if isinstance(old, dict):
        return is_close(list(new.values()), list(old.values()))
    if isinstance(old, list):
        return len(new) == len(old) and all(map(is_close, new, old))
    return bool(abs(new - old) < 0.01 if isinstance(old, float) else new == old)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with the committed ones instead")
    checking, committed = parser.parse_args().check, ROOT / "tests" / "data" / "references"
    folder = WORK / "references" if checking else committed
    (folder / "frames").mkdir(parents=True, exist_ok=True)
    frames = [folder / "frames" / f"{frame}.png" for frame in range(FRAMES)]
    for frame, path in enumerate(frames):
        cv2.imwrite(str(path), scene(frame)[0], [cv2.IMWRITE_PNG_COMPRESSION, 9])
    box, picture = bounds(scene(0)[1]), Image.open(frames[0])
    if not checking:
        sound_references.write_speech(committed / "speech.flac")
        sound_references.write_pitch_tagger(committed.parent / "pitch_tagger")
    speech = sound_references.read_samples(committed / "speech.flac")
    with torch.inference_mode():
        sam = {"box": box, "masks": [encode(mask) for mask in peer.track(frames, [box])[0][0]]}
        references = {
            "sam": sam,
            "detr": detr(picture),
            "dino": dino(picture),
            "minilm": minilm(),
            "siglip": siglip(picture),
            "smolvlm": smolvlm(picture),
            "ast": sound_references.tagger(speech),
            "whisper": sound_references.whisper(speech),
        }
    for name, reference in references.items():
        (folder / f"{name}.json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")
        if not is_close(reference, json.loads((committed / f"{name}.json").read_text())):
            raise SystemExit(f"{name}.json is not what transformers gives")


if __name__ == "__main__":
    main()
