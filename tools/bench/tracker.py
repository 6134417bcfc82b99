"""referent's tracker beside transformers' Sam2VideoModel: the same weights, the same threads, one run.

`exact` is slow and does not change, so its masks are kept, keyed by the frames, the boxes and the weights.
"""

import argparse
import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import peer
import product
import sheets
from clips import DEV, HARD, WORK, Array, Box, Clip, bounds, iou, mean_j, read_clips

OUT = WORK / "tracker"
# The demo's cyclist, and the shot that he is in.
DEMO_FRAME, DEMO_BOX, DEMO_SHOT = 125, (354, 4, 489, 269), range(76, 137)
# An estimate of the multiplications and additions in the tiny encoder at 512 pixels, in billions.
ENCODER_INT8_GOP, ENCODER_F32_GFLOP = 45.0, 6.8
Marks = dict[str, tuple[int, Box]]


@dataclass(frozen=True)
class Bench:
    data: Path | None
    beginnings: list[str] | None
    threads: int
    frames: int | None
    with_exact: bool

    def clips(self, data: Path = DEV, beginning: str = "") -> list[Clip]:
        return read_clips(self.data or data, self.beginnings or ["" if self.data else beginning])

    @cached_property
    def peer(self) -> peer.Pace:
        return peer.Pace.measured(self.clips()[0].frames, self.threads)

    def track(self, video: Path, marks: Marks, folder: Path, *flags: object) -> product.Finished:
        shutil.rmtree(OUT / "cache", ignore_errors=True)
        boxes = [f"--box={frame}:{','.join(map(str, box))}" for frame, box in marks.values()]
        machine = ["--threads", self.threads, "--cache", OUT / "cache"]
        return product.referent("track", video, *boxes, "-o", folder, *machine, *flags, timed=True)


def first_object(clip: Clip) -> Marks:
    name = next(name for name, masks in clip.objects.items() if masks[0])
    return {name: (0, bounds(clip.truth([name])[0]))}


def clearest(clip: Clip, name: str) -> tuple[int, Box]:
    """Where the object is largest, least boxed in with other objects, and not cut by the picture's edge."""
    own, others = clip.truth([name]), clip.truth([other for other in clip.objects if other != name])

    def clarity(frame: int) -> float:
        x1, y1, x2, y2 = bounds(own[frame])
        is_cut = min(x1, y1, own.shape[2] - x2, own.shape[1] - y2) < 3
        return float(own[frame].sum() * (1 - others[frame, y1:y2, x1:x2].mean()) ** 4 / (4 if is_cut else 1))

    frame = max((frame for frame, mask in enumerate(own) if mask.any()), key=clarity)
    return frame, bounds(own[frame])


def shortened(clip: Clip, frames: int | None) -> Clip:
    folder = OUT / "frames" / clip.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    copies = [Path(shutil.copyfile(frame, folder / frame.name)) for frame in clip.frames[:frames]]
    objects = {name: masks[:frames] for name, masks in clip.objects.items()}
    return replace(clip, folder=folder, frames=copies, objects=objects)


def exact_masks(bench: Bench, clip: Clip, marks: Marks) -> list[Array]:
    given = repr((list(marks.values()), product.pinned("sam2.1-tiny"))).encode()
    key = hashlib.sha256(given + b"".join(map(Path.read_bytes, clip.frames))).hexdigest()
    folder = OUT / "exact" / f"{clip.name}-{key[:12]}"
    if not (folder / "result.json").exists():
        bench.track(clip.folder, marks, folder, "--preset", "exact", "--outputs", "rle")
    return product.read_masks(folder)


def compare(bench: Bench, jobs: Sequence[tuple[Clip, Marks]]) -> None:
    """`fast`'s time includes process start, loading and all default outputs. The peer's is its networks' alone."""
    rows, runs = [], []
    for clip, marks in jobs:
        runs.append(bench.track(clip.folder, marks, OUT / "fast" / clip.name))
        masks = {"fast": product.read_masks(OUT / "fast" / clip.name)}
        masks |= {"exact": exact_masks(bench, clip, marks)} if bench.with_exact else {}
        for preset, each in masks.items():
            sheets.write(OUT / "sheets" / f"{clip.name}-{preset}.png", clip, dict(enumerate(each, 1)))
        for at, name in enumerate(marks):
            rows.append({preset: mean_j(each[at], clip.truth([name])) for preset, each in masks.items()})
            scores = "  ".join(f"{preset} {j:.3f}" for preset, j in rows[-1].items())
            print(f"  {clip.name:20} object {at + 1}  {runs[-1].seconds:5.1f} s  {scores}", flush=True)
    frames, seconds = sum(len(clip.frames) for clip, _ in jobs), sum(run.seconds for run in runs)
    theirs = sum(bench.peer.through(len(clip.frames), len(marks)) for clip, marks in jobs)
    means = ", ".join(f"{preset} {np.mean([row[preset] for row in rows]):.3f}" for preset in rows[0])
    print(f"mean J of {len(rows)} objects: {means}")
    print(
        f"fast takes {seconds / frames:.3f} s a frame and the peer {theirs / frames:.2f}: {theirs / seconds:.1f}x"
    )
    steady = sum(bench.peer.steady(len(marks)) * len(clip.frames) for clip, marks in jobs)
    print(f"that is {steady / seconds:.1f}x the peer's pace with a full memory bank")
    efficiency(bench, [call for run in runs for call in run.network_seconds()["sam-encoder-tiny.fast"]])


def efficiency(bench: Bench, encoder_seconds: list[float]) -> None:
    """Compares the encoder with large bare products in ONNX Runtime."""
    rates = product.measure([sys.executable, Path(__file__).with_name("products.py"), bench.threads]).json()
    ideal = ENCODER_INT8_GOP / rates["int8"] + ENCODER_F32_GFLOP / rates["f32"]
    machine = f"{rates['int8']:.0f} GOP/s in int8, {rates['f32']:.0f} GFLOP/s in f32"
    print(f"the encoder reaches {ideal / np.median(encoder_seconds):.0%} of this machine's rate ({machine})")


def single(bench: Bench) -> None:
    """The first object of each easy clip, given its true box on the first frame."""
    clips = [shortened(clip, bench.frames) for clip in bench.clips()]
    compare(bench, [(clip, first_object(clip)) for clip in clips])


def together(bench: Bench) -> None:
    """All objects of each MeViS clip of the hard set, each given its true box on its clearest frame."""
    clips = bench.clips(HARD, "mevis-")
    compare(bench, [(clip, {name: clearest(clip, name) for name in clip.objects}) for clip in clips])


def exact(bench: Bench) -> None:
    """The networks' seconds a frame for one object, with a full memory bank."""
    clip = shortened(bench.clips()[0], peer.FULL_BANK + peer.TIMED_FRAMES)
    run = bench.track(clip.folder, first_object(clip), OUT / "timed", "--preset", "exact")
    calls = {name: min(times[-peer.TIMED_FRAMES :]) for name, times in run.network_seconds().items()}
    seconds, stages = sum(calls.values()), ", ".join(f"{name} {each:.2f} s" for name, each in calls.items())
    print(
        f"{seconds:.2f} s a frame, {bench.peer.steady() / seconds:.1f}x, in {run.peak_mib:.0f} MiB ({stages})"
    )


def parity(bench: Bench) -> None:
    """Fails unless `exact` gives the peer's masks over ten frames of three clips."""
    for clip in (shortened(clip, 10) for clip in bench.clips()[:3]):
        marks = first_object(clip)
        bench.track(clip.folder, marks, OUT / "parity", "--preset", "exact")
        theirs = peer.cached_masks(clip.frames, [box for _, box in marks.values()])
        agreement = mean_j(product.read_masks(OUT / "parity")[0], theirs[0])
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
            runs.append(bench.track(video, {"": (DEMO_FRAME, DEMO_BOX)}, OUT / "skipping", *span, *flags))
            masks.append(product.read_masks(OUT / "skipping")[0])
        seen = [iou(ours, theirs) for ours, theirs in zip(*masks, strict=True) if ours.any() or theirs.any()]
        ratios = [bench.peer.through(len(masks[0])) / run.seconds for run in runs]
        print(f"{name}: {ratios[0]:.0f}x the peer a frame ({ratios[1]:.0f}x on every frame);", end=" ")
        print(f"mean IoU between the two {np.mean(seen):.3f} on the {len(seen)} frames with a mask")


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (single, together, exact, skipping, parity)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, help="another split in the MeViS layout")
    parser.add_argument("--clips", nargs="*", help="only the clips whose names begin so")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--frames", type=int, help="for `single`, only the first frames of each clip")
    parser.add_argument("--no-exact", action="store_true", help="leave out the J of `exact`, which is slow")
    given = parser.parse_args()
    bench = Bench(given.data, given.clips, given.threads, given.frames, not given.no_exact)
    # Weights are prepared on first use, which no figure should include.
    clip = shortened(bench.clips()[0], 2)
    for preset in ("fast", "exact"):
        bench.track(clip.folder, {"": (0, (1, 1, 99, 99))}, OUT / "warm", "--preset", preset)
    for name in given.parts or PARTS:
        print(f"\n== {name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name](bench)


if __name__ == "__main__":
    main()
