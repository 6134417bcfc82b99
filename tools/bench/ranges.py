"""Measures the range of each layer of DETR's backbone, over which its 8-bit graph spreads the bytes."""

import argparse
import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import product
import torch
from clips import DEV, ROOT, read_clips
from transformers import AutoImageProcessor, AutoModelForObjectDetection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEV, help="a split in the MeViS layout")
    name, revision = product.pinned("detr")
    model = AutoModelForObjectDetection.from_pretrained(name, revision=revision).eval()
    processor = AutoImageProcessor.from_pretrained(name, revision=revision)
    resnet = next(module for module in model.modules() if hasattr(module, "layer4"))
    seen: dict[str, list[list[float]]] = defaultdict(list)

    def note(layer: str, _module: Any, _inputs: Any, result: Any) -> None:
        seen[layer].append([float(result.min()), float(result.max())])

    for layer, module in resnet.named_modules():
        if hasattr(module, "running_var") or hasattr(module, "conv3"):
            module.register_forward_hook(partial(note, layer))
    for clip in read_clips(parser.parse_args().data):
        picture = cv2.imread(str(clip.frames[0]))[..., ::-1].copy()
        pixels = processor(images=picture, do_resize=False, return_tensors="pt").pixel_values
        note("pixels", None, None, pixels)
        with torch.inference_mode():
            resnet(pixels)
    # Cutting off rarer values for finer steps gave boxes that agreed less with the floats'.
    rows = (
        f'"{layer}": {json.dumps(np.mean(ends, axis=0).round(3).tolist())}' for layer, ends in seen.items()
    )
    (ROOT / "tools" / "export" / "resnet_ranges.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
