"""Checks the `referent` on the PATH against a folder that ../shared/media/make.sh wrote."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image


def square_in(picture: Path) -> list[int]:
    rows, columns = np.nonzero(np.asarray(Image.open(picture).convert("RGB"))[..., 1] > 132)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def check(folder: Path, case: dict[str, Any], stills: Path) -> None:
    is_read = case["outcome"] == "read"
    frames = [0, case["frames"] // 2, case["frames"] - 1] if is_read else [0]
    command = ["referent", "probe", str(folder / case["path"]), "--json", "-o", str(stills)]
    command += ["--frames", ",".join(map(str, frames))]
    if case.get("audio_path"):
        command += ["--audio", str(folder / case["audio_path"])]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not is_read:
        assert done.returncode == 2 and case["cause"] in done.stderr, (case, done.stderr)
        return
    assert done.returncode == 0, (case, done.stderr)
    facts = json.loads(done.stdout)
    assert all(facts[key] == case[key] for key in ["frames", "width", "height", "has_audio"]), (case, facts)
    assert abs((facts.get("duration_s") or 0) - (case["duration_s"] or 0)) < 0.01, (case, facts)
    for frame, (x, y, width, height) in zip(frames, case["square"], strict=True):
        found = square_in(stills / f"{frame:05}.png")
        assert np.allclose(found, [x, y, x + width, y + height], rtol=0, atol=1), (case, frame, found)


def main() -> None:
    folder = Path(sys.argv[1])
    cases = json.loads((folder / "expected.json").read_text())
    for case in cases:
        with tempfile.TemporaryDirectory() as stills:
            check(folder, case, Path(stills))
    print(f"wheel: {len(cases)} media cases passed")


if __name__ == "__main__":
    main()
