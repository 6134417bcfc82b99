"""The peer: transformers' Sam2VideoModel with the weights that referent pins.

As a script it tracks boxes from the first of some frames, and prints each frame's seconds.
"""

import hashlib
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from clips import WORK, Array, Box
from product import measure, pinned

# From this frame on, SAM 2.1's bank of seven memories is full.
FULL_BANK = 7
TIMED_FRAMES = 2


@cache
def _load(size: str) -> tuple[Any, Any]:
    from transformers import Sam2VideoModel, Sam2VideoProcessor

    name, revision = pinned(f"sam2.1-{size}")
    model = Sam2VideoModel.from_pretrained(name, revision=revision).eval()
    return model, Sam2VideoProcessor.from_pretrained(name, revision=revision)


def track(frames: Sequence[Path], boxes: Sequence[Box], size: str = "tiny") -> tuple[Array, list[float]]:
    """Masks as [objects, frames, height, width], and the seconds that each frame took."""
    import torch
    from PIL import Image

    model, processor = _load(size)
    session = processor.init_video_session(video=[Image.open(frame).convert("RGB") for frame in frames])
    ids, given = list(range(len(boxes))), [[list(box) for box in boxes]]
    processor.add_inputs_to_inference_session(session, frame_idx=0, obj_ids=ids, input_boxes=given)
    shape, masks, seconds = [[session.video_height, session.video_width]], [], []
    with torch.inference_mode():
        for frame in range(len(frames)):
            started = time.perf_counter()
            logits = model(session, frame_idx=frame).pred_masks
            masks.append(processor.post_process_masks([logits], original_sizes=shape)[0][:, 0].numpy())
            seconds.append(time.perf_counter() - started)
    return np.stack(masks, axis=1), seconds


def cached_masks(frames: Sequence[Path], boxes: Sequence[Box]) -> Array:
    key = hashlib.sha256(
        repr((boxes, pinned("sam2.1-tiny"))).encode() + b"".join(map(Path.read_bytes, frames))
    )
    path = WORK / "peer" / f"{key.hexdigest()[:16]}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path.with_suffix(".partial.npz"), masks=track(frames, boxes)[0])
        path.with_suffix(".partial.npz").rename(path)
    return np.asarray(np.load(path)["masks"])


@dataclass(frozen=True)
class Pace:
    """The peer's time for each of its first frames with one box. That depends on no frame's content or size."""

    seconds: list[float]
    peak_mib: float

    @staticmethod
    def measured(frames: Sequence[Path], threads: int) -> "Pace":
        box = json.dumps([(10, 10, 200, 200)])
        finished = measure([sys.executable, __file__, threads, box, *frames[: FULL_BANK + TIMED_FRAMES]])
        pace = Pace(finished.json(), finished.peak_mib)
        print(f"the peer takes {pace.steady():.2f} s a frame, in {pace.peak_mib:.0f} MiB", flush=True)
        return pace

    def _for_objects(self, seconds: float, objects: int) -> float:
        """Objects share the encoder, whose time is at most the first frame's, and nothing else."""
        return seconds + (objects - 1) * max(seconds - self.seconds[0], 0)

    def steady(self, objects: int = 1) -> float:
        return self._for_objects(min(self.seconds[FULL_BANK:]), objects)

    def through(self, frames: int, objects: int = 1) -> float:
        filling = [self._for_objects(seconds, objects) for seconds in self.seconds[:FULL_BANK]]
        return sum((filling + [self.steady(objects)] * frames)[:frames])


if __name__ == "__main__":
    import torch

    torch.set_num_threads(int(sys.argv[1]))
    print(json.dumps(track([Path(frame) for frame in sys.argv[3:]], json.loads(sys.argv[2]))[1]))
