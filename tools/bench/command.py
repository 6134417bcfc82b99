"""The whole `segment` command beside the peer in one run, with process start, default outputs and an empty cache.

An interrupted run goes on where it stopped, for as long as the binary is the same.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import product
from clips import HARD, ROOT, WORK, Clip, mean_j, read_clips
from peer import Pace

OUT = WORK / "command"
ROOM = ROOT.parent / "shared" / "cases" / "everyday" / "room.mp4"
Row = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    clips: list[Clip]
    video: Path
    threads: int

    def kept(self, name: str, compute: Callable[[], Any]) -> Any:
        build = hashlib.sha256(product.BINARY.read_bytes()).hexdigest()[:12]
        path = OUT / f"{build}-{self.threads}" / f"{name}.json"
        if not path.exists():
            value = compute()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".partial").write_text(json.dumps(value))
            path.with_suffix(".partial").rename(path)
        return json.loads(path.read_text())

    @cached_property
    def peer(self) -> Pace:
        return Pace(**self.kept("peer", lambda: vars(Pace.measured(self.clips[0].frames, self.threads))))

    def segment(self, video: Path, sentence: str, name: str, cold: bool) -> Row:
        if cold:
            shutil.rmtree(OUT / "cache", ignore_errors=True)
        flags = ["-o", OUT / "results" / name, "--force", "--cache", OUT / "cache", "--threads", self.threads]
        run = product.referent("segment", video, sentence, *flags, timed=True)
        networks = {graph: (len(calls), sum(calls)) for graph, calls in run.network_seconds().items()}
        return {"seconds": run.seconds, "peak_mib": run.peak_mib, "networks": networks, "result": run.json()}


def show_stages(title: str, rows: list[Row]) -> None:
    stages: dict[str, float] = {}
    networks: dict[str, float] = {}
    calls: Counter[str] = Counter()
    for row in rows:
        for stage, seconds in row["result"]["seconds"].items():
            stages[stage] = stages.get(stage, 0) + seconds
        for graph, (count, seconds) in row["networks"].items():
            networks[graph] = networks.get(graph, 0) + seconds
            calls[graph] += count
    total = sum(row["seconds"] for row in rows)
    stages["start and page"] = total - stages.pop("total")
    networks["no network"] = total - sum(networks.values())
    print(f"{title}: {total / len(rows):.1f} s on average")
    for parts in (stages, networks):
        ranked = sorted((name for name in parts if parts[name] >= 0.01 * total), key=parts.__getitem__)
        count = {name: f" in {calls[name] / len(rows):.0f} calls" if name in calls else "" for name in ranked}
        print("  " + ", ".join(f"{name} {parts[name] / total:.0%}{count[name]}" for name in ranked[::-1]))


def sentences(bench: Bench) -> None:
    """Each clip's sentences in turn: the first with an empty cache, the later ones with what it left."""

    def run(clip: Clip) -> list[Row]:
        rows: list[Row] = []
        for said in clip.sentences:
            name, truth = f"{clip.name}_{said.key}", clip.truth(said.objects)
            row = bench.segment(clip.folder, said.text, name, cold=not rows)
            masks = np.any([np.zeros_like(truth), *product.read_masks(OUT / "results" / name)], axis=0)
            rows.append(row | {"j": mean_j(masks, truth)})
        return rows

    firsts, laters, of_peer, of_first = [], [], [], []
    for clip in bench.clips:
        first, *later = bench.kept(clip.name, partial(run, clip))
        firsts.append(first)
        laters += later
        of_peer.append(first["seconds"] / bench.peer.through(len(clip.frames)))
        of_first += [row["seconds"] / first["seconds"] for row in later]
        times = "  ".join(f"{row['seconds']:.1f} s (J {row['j']:.2f})" for row in [first, *later])
        print(f"  {clip.name:20} {of_peer[-1]:.2f} of the peer  {times}", flush=True)
    for title, rows, shares, whole in (
        ("first", firsts, of_peer, "the peer"),
        ("later", laters, of_first, "the first"),
    ):
        if rows:
            seconds, j = np.median([row["seconds"] for row in rows]), np.mean([row["j"] for row in rows])
            print(
                f"the median {title} sentence: {seconds:.1f} s, {np.median(shares):.3f} of {whole}; J {j:.3f}"
            )
            show_stages(title, rows)
    rows = firsts + laters
    sure = [row["j"] >= 0.5 for row in rows if not row["result"]["close_call"]]
    print(f"mean J {np.mean([row['j'] for row in rows]):.3f}; {sum(sure)} of {len(sure)} unmarked are right")


def people(bench: Bench, video: Path, name: str) -> Row:
    row: Row = bench.kept(name, lambda: bench.segment(video, "all people", name, cold=True))
    frames, found = row["result"]["video"]["frames"], len(row["result"]["objects"])
    print(
        f"{frames} frames: {found} people in {row['seconds']:.0f} s and {row['peak_mib']:.0f} MiB,",
        f"1/{bench.peer.through(frames) / row['seconds']:.0f} of the peer",
    )
    return row


def everyone(bench: Bench) -> None:
    """All people in a long video."""
    show_stages("stages", [people(bench, bench.video, "everyone")])


def scaling(bench: Bench) -> None:
    """All people in 30 s of that video, and in the same played back and forth for ten times the frames."""
    rows = []
    for times in (1, 10):
        video = OUT / f"scaling-{times}.mp4"
        # Noise keeps the cache from knowing a repeated frame.
        turns = "trim=0:30,split[there][back];[back]reverse[back];[there][back]concat"
        filters = f"{turns},loop=4:32767,setpts=N/FRAME_RATE/TB,noise=alls=2:allf=t"
        OUT.mkdir(parents=True, exist_ok=True)
        command = ["ffmpeg", "-v", "error", "-y", "-i", str(bench.video), "-filter_complex", filters, "-an"]
        subprocess.run([*command, "-t", str(30 * times), "-preset", "ultrafast", str(video)], check=True)
        rows.append(people(bench, video, video.stem))
    print(", ".join(f"{key} x{rows[1][key] / rows[0][key]:.2f}" for key in ("seconds", "peak_mib")))


PARTS: dict[str, Callable[[Bench], None]] = {part.__name__: part for part in (sentences, everyone, scaling)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, default=HARD, help="a split in the MeViS layout")
    parser.add_argument("--clips", nargs="*", default=[""], help="only the clips whose names begin so")
    parser.add_argument("--video", type=Path, default=ROOM, help="a long video of people")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    bench = Bench(read_clips(arguments.data, arguments.clips), arguments.video, arguments.threads)
    # Weights are prepared on first use, which no figure should include.
    product.referent("demo", "-o", OUT / "demo")
    for name in arguments.parts or PARTS:
        print(f"\n== {name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name](bench)


if __name__ == "__main__":
    main()
