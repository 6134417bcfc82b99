"""referent's tracker beside transformers' Sam2VideoModel: the same weights, the same threads, one run."""

import argparse
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import peer
import product
from clips import DEV, WORK, Box, Clip, bounds, iou, mean_j, read_clips

# From this frame on, SAM 2.1's bank of seven memories is full.
FULL_BANK = 7
TIMED_FRAMES = 2
OUT = WORK / "tracker"
# The demo's cyclist, and the shot that he is in.
DEMO_FRAME, DEMO_BOX, DEMO_SHOT = 125, (354, 4, 489, 269), range(76, 137)
# An estimate of the multiplications and additions in the tiny encoder at 512 pixels, in billions.
ENCODER_INT8_GOP, ENCODER_F32_GFLOP = 45.0, 7.6


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Bench:
    clips: tuple[Clip, ...]
    threads: int
    frames: int | None
    judged: int | None

    def flags(self, *more: object) -> list[object]:
        return ["--threads", self.threads, *more]

    def busiest(self) -> Clip:
        return max(self.clips, key=lambda clip: len(first_boxes(clip)))


def first_boxes(clip: Clip) -> dict[str, Box]:
    """The objects that are in the first frame, with their true boxes."""
    return {name: bounds(clip.truth([name])[0]) for name, masks in clip.objects.items() if masks[0]}


def linked(frames: Sequence[Path], name: str) -> Path:
    folder = OUT / "frames" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for position, frame in enumerate(frames):
        shutil.copyfile(frame, folder / f"{position:05}.jpg")
    return folder


@cache
def peer_run(threads: int, frames: tuple[Path, ...], boxes: tuple[Box, ...]) -> tuple[list[float], float]:
    finished = product.measure([sys.executable, peer.__file__, threads, json.dumps(boxes), *frames])
    return finished.json(), finished.peak_mib


def peer_seconds(bench: Bench, objects: int) -> tuple[list[float], float]:
    clip = bench.busiest()
    frames = clip.frames[: FULL_BANK + (TIMED_FRAMES if objects == 1 else 1)]
    return peer_run(bench.threads, tuple(frames), tuple(first_boxes(clip).values())[:objects])


def peer_timing(bench: Bench, objects: int) -> Timing:
    seconds, peak_mib = peer_seconds(bench, objects)
    return Timing(min(seconds[FULL_BANK:]), peak_mib)


def speed(bench: Bench) -> None:
    """Seconds a frame with a full memory bank, and peak memory, for 1 and 4 objects."""
    clip = bench.busiest()
    for objects in (1, 4):
        theirs, boxes = peer_timing(bench, objects), list(first_boxes(clip).values())[:objects]
        print(f"{objects} objects  peer  {theirs.seconds:7.3f} s a frame          {theirs.peak_mib:5.0f} MiB")
        for preset in ("fast", "exact")[: 2 if objects == 1 else 1]:
            frames = clip.frames if preset == "fast" else clip.frames[: FULL_BANK + TIMED_FRAMES]
            run = product.track(
                linked(frames, "speed"), boxes, OUT / "speed", *bench.flags("--preset", preset)
            )
            calls = run.network_seconds()
            if preset == "fast":
                # All that the command did once it had begun: decoding, loading, second looks and writing.
                seconds = run.json()["seconds"]["total"] / len(frames)
            else:
                seconds = sum(float(np.mean(times[-TIMED_FRAMES:])) for times in calls.values())
            stages = ", ".join(f"{name} {1e3 * np.median(times):.0f} ms" for name, times in calls.items())
            print(
                f"{'':11}{preset:6}{seconds:7.3f} s a frame {theirs.seconds / seconds:6.1f}x  {run.peak_mib:5.0f} MiB  ({stages})"
            )
            if (preset, objects) == ("fast", 1):
                efficiency(bench.threads, float(np.median(calls["sam-encoder-tiny.fast"])))


def efficiency(threads: int, encoder_seconds: float) -> None:
    """Compares the encoder with large bare products in ONNX Runtime."""
    rates = product.measure([sys.executable, Path(__file__).with_name("products.py"), threads]).json()
    ideal = ENCODER_INT8_GOP / rates["int8"] + ENCODER_F32_GFLOP / rates["f32"]
    machine = f"{rates['int8']:.0f} GOP/s in int8, {rates['f32']:.0f} GFLOP/s in f32"
    print(f"{'':17}the encoder reaches {ideal / encoder_seconds:.0%} of this machine's rate ({machine})")


def accuracy(bench: Bench) -> None:
    """J against the truth for the first object of each clip, and `fast`'s time over all of them."""
    rows, seconds, count = [], 0.0, 0
    for clip in bench.clips[: bench.judged]:
        (name, box), frames = next(iter(first_boxes(clip).items())), clip.frames[: bench.frames]
        run = product.track(linked(frames, "accuracy"), [box], OUT / "accuracy", *bench.flags())
        seconds, count = seconds + run.json()["seconds"]["total"], count + len(frames)
        masks = peer.cached_masks(frames, [box])[0], product.read_masks(OUT / "accuracy")[0]
        rows.append([mean_j(tracked, clip.truth([name])[: len(frames)]) for tracked in masks])
        print(f"  {clip.name:16} peer {rows[-1][0]:.3f}  fast {rows[-1][1]:.3f}", flush=True)
    theirs, ours = np.mean(rows, axis=0)
    print(
        f"mean J: peer {theirs:.3f}, fast {ours:.3f}; fast took {seconds / count:.3f} s a frame, loading included"
    )


def parity(bench: Bench) -> None:
    """Fails unless `exact` gives the peer's masks over ten frames of three clips."""
    for clip in bench.clips[:3]:
        boxes, frames = list(first_boxes(clip).values())[:1], clip.frames[:10]
        product.track(linked(frames, "parity"), boxes, OUT / "parity", *bench.flags("--preset", "exact"))
        agreement = mean_j(product.read_masks(OUT / "parity")[0], peer.cached_masks(frames, boxes)[0])
        print(f"  {clip.name:16} mean IoU with the peer {agreement:.4f}", flush=True)
        if agreement < 0.97:
            raise SystemExit("exact differs from the peer")


def skipping(bench: Bench) -> None:
    """The demo's 25 fps video with and without skipped frames: whole, and the shot that the object is in."""
    video = Path(product.referent("demo", "-o", OUT / "demo").json()["video"]["path"])
    shot = ["--from", DEMO_SHOT.start / 25, "--to", DEMO_SHOT.stop / 25]
    for name, span in (("whole video", []), ("its own shot", shot)):
        runs, masks = [], []
        for flags in ([], ["--every-frame"]):
            runs.append(
                product.track(
                    video, [DEMO_BOX], OUT / "skipping", *bench.flags(*span, *flags), frame=DEMO_FRAME
                )
            )
            masks.append(product.read_masks(OUT / "skipping")[0])
        seen = [iou(ours, theirs) for ours, theirs in zip(*masks, strict=True) if ours.any() or theirs.any()]
        ratios = [peer_timing(bench, 1).seconds * len(masks[0]) / run.seconds for run in runs]
        print(f"{name}: {ratios[0]:.0f}x the peer a frame ({ratios[1]:.0f}x on every frame);", end=" ")
        print(f"mean IoU between the two {np.mean(seen):.3f} on the {len(seen)} frames with a mask")


def whole(bench: Bench) -> None:
    """A whole `segment` with an empty cache, and a second sentence, on the clips with 20 frames and several."""
    seconds, _ = peer_seconds(bench, 1)
    theirs = sum(seconds[:FULL_BANK]) + (20 - FULL_BANK) * min(seconds[FULL_BANK:])
    print(f"the peer tracks one box through 20 frames in {theirs:.0f} s")
    for clip in bench.clips[: bench.judged]:
        sentences = [said.text for said in clip.sentences if said.objects]
        if len(clip.frames) == 20 and len(sentences) > 1:
            shutil.rmtree(OUT / "cache", ignore_errors=True)
            flags = bench.flags("-o", OUT / "whole", "--cache", OUT / "cache")
            first, second = (product.referent("segment", clip.folder, text, *flags) for text in sentences[:2])
            print(
                f"  {clip.name:16} first {first.seconds:5.1f} s ({first.seconds / theirs:.2f} of the peer),",
                end=" ",
            )
            print(
                f"second {second.seconds / first.seconds:.2f} of the first, {first.peak_mib:.0f} MiB",
                flush=True,
            )


def scaling(bench: Bench) -> None:
    """Time and peak memory at ten times the frames, made by playing a clip back and forth."""
    clip = bench.clips[-1]
    there_and_back, box = clip.frames + clip.frames[-2:0:-1], next(iter(first_boxes(clip).values()))
    folders = (
        linked([there_and_back[at % len(there_and_back)] for at in range(count)], "scaling")
        for count in (30, 300)
    )
    short, long = (product.track(folder, [box], OUT / "scaling", *bench.flags()) for folder in folders)
    print(
        f"30 to 300 frames: time {long.seconds / short.seconds:.1f}x, memory {short.peak_mib:.0f} to {long.peak_mib:.0f} MiB"
    )


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (speed, skipping, whole, scaling, accuracy, parity)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, default=DEV, help="a split in the MeViS layout")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--frames", type=int, help="judge accuracy on only the first frames of each clip")
    parser.add_argument("--clips", type=int, help="judge accuracy and whole runs on only the first clips")
    arguments = parser.parse_args()
    bench = Bench(tuple(read_clips(arguments.data)), arguments.threads, arguments.frames, arguments.clips)
    # Weights are prepared on first use, which no figure should include.
    product.referent("demo", "-o", OUT / "demo")
    product.track(
        linked(bench.clips[0].frames[:2], "warm"), [(1, 1, 99, 99)], OUT / "warm", "--preset", "exact"
    )
    for name in arguments.parts or PARTS:
        started = time.perf_counter()
        print(f"\n== {name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name](bench)
        print(f"({time.perf_counter() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
