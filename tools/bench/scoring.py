"""Times `referent score` against J and F in NumPy and OpenCV, on the same 480p files."""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from clips import DEV, Array, decode, encode, j_and_f, read_clips
from product import referent

WIDTH, HEIGHT = 854, 480
GOAL = 10


def at_480p(mask: Array) -> Array:
    grey = cv2.resize(mask.astype(np.uint8) * 255, (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR)
    return np.asarray(grey > 127)


def prepare(source: Path, sentences: int, folder: Path) -> int:
    """Writes real masks at 480p, and as predictions the masks of two frames later. Counts the frames."""
    truth: dict[str, object] = {}
    videos, frames = {}, 0
    for clip in read_clips(source):
        stems, expressions = [frame.stem for frame in clip.frames], {}
        for sentence in [sentence for sentence in clip.sentences if sentence.objects][:sentences]:
            masks = [at_480p(mask) for mask in clip.truth(sentence.objects)]
            expressions[sentence.key] = {"exp": sentence.text, "anno_id": [len(truth)]}
            truth[str(len(truth))] = [encode(mask) for mask in masks]
            predicted = folder / "pred" / clip.name / sentence.key
            predicted.mkdir(parents=True)
            for stem, mask in zip(stems, masks[2:] + masks[:2], strict=True):
                cv2.imwrite(str(predicted / f"{stem}.png"), mask.astype(np.uint8) * 255)
            frames += len(masks)
        videos[clip.name] = {"frames": stems, "expressions": expressions}
    (folder / "meta_expressions.json").write_text(json.dumps({"videos": videos}))
    (folder / "mask_dict.json").write_text(json.dumps(truth))
    return frames


def peer(folder: Path) -> tuple[float, float]:
    """Its seconds, from the files to the score but without Python's start, and its J&F."""
    started, scores = time.perf_counter(), []
    truth = json.loads((folder / "mask_dict.json").read_text())
    for name, video in json.loads((folder / "meta_expressions.json").read_text())["videos"].items():
        for key, expression in video["expressions"].items():
            files = [folder / "pred" / name / key / f"{stem}.png" for stem in video["frames"]]
            predicted = np.stack(
                [np.asarray(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)) > 0 for file in files]
            )
            # In row order, like the predictions: mixing the orders would slow NumPy down.
            true = np.stack(
                [np.ascontiguousarray(decode(rle)) for rle in truth[str(expression["anno_id"][0])]]
            )
            scores.append(j_and_f(predicted, true))
    return time.perf_counter() - started, statistics.fmean(scores)


def ours(folder: Path, threads: int) -> tuple[float, float]:
    """The whole command's seconds, and its J&F."""
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    finished = referent("score", "mevis", folder, folder / "pred")
    return finished.seconds, finished.json()["J&F"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, default=DEV, help="a split in the MeViS layout, with truth")
    parser.add_argument("--sentences", type=int, default=4, help="how many of each video's to take")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    cores = os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frames = prepare(arguments.clips, arguments.sentences, folder)
        rounds = [(peer(folder), ours(folder, 1), ours(folder, cores)) for _ in range(arguments.repeats)]
    scores = [score for sides in rounds for _, score in sides]
    if max(scores) - min(scores) > 1e-6:
        raise SystemExit(f"the scores differ: {scores}")
    seconds = [statistics.median(seconds for seconds, _ in side) for side in zip(*rounds, strict=True)]
    print(f"{frames} frames of {WIDTH}x{HEIGHT}, J&F {scores[0]:.6f}, median of {arguments.repeats}")
    labels = [
        f"NumPy and OpenCV {cv2.__version__}, 1 thread",
        "referent, 1 thread",
        f"referent, {cores} threads",
    ]
    for label, taken in zip(labels, seconds, strict=True):
        print(f"{label:36} {taken:7.3f} s {1000 * taken / frames:6.3f} ms a frame {seconds[0] / taken:5.1f}x")
    if seconds[0] < GOAL * seconds[1]:
        raise SystemExit(f"on one thread, referent is less than {GOAL} times as fast")


if __name__ == "__main__":
    main()
