"""Measures the peak memory of `referent track` on a short and a long stretch of a swaying stop sign."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PICTURE = Path(__file__).resolve().parents[2] / "tests/data/references/frames/0.png"
RATE = 25
SWAY = "scale=1280:720,crop=960:540:320-60*abs(sin(n/20)):0,format=yuv420p"
# Keeping the frames would take 1.6 MB for each, and keeping their features 4 MB.
MOST_GROWTH_MB = 60


def peak_mb(binary: str, video: Path, frames: int) -> float:
    out = video.with_name("out")
    flags = ["--box", "0:606,46,902,342", "--every-frame", "--to", str(frames / RATE), "--quiet"]
    child = subprocess.Popen([binary, "track", video, *flags, "-o", out], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, "tracking failed"
    assert len(json.loads((out / "result.json").read_text())["objects"][0]["boxes"]) == frames
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def check(binary: str, frames: int, video: Path) -> None:
    source = ["-loop", "1", "-r", str(RATE), "-i", str(PICTURE), "-frames:v", str(frames)]
    subprocess.run(["ffmpeg", "-v", "error", *source, "-vf", SWAY, "-preset", "ultrafast", video], check=True)
    # A first run may prepare the weights, which would raise the short run's peak.
    peak_mb(binary, video, 2)
    short, long = (peak_mb(binary, video, count) for count in (frames // 10, frames))
    print(f"memory: {short:.0f} MB over {frames // 10} frames, {long:.0f} MB over {frames}")
    assert long - short < MOST_GROWTH_MB, "memory grows with the video's length"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(sys.argv[1], int(sys.argv[2]), Path(scratch) / "sway.mp4")
