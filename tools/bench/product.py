"""Runs the `referent` command, and reads what it wrote."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from clips import ROOT, Array, Box, decode

BINARY = Path(os.environ.get("REFERENT_BINARY", ROOT / "target" / "release" / "referent"))


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mib: float
    output: str
    log: str

    def json(self) -> Any:
        return json.loads(self.output)

    def network_seconds(self) -> dict[str, list[float]]:
        """The time of each call to each graph, when the command ran with `timed`."""
        calls: dict[str, list[float]] = {}
        for graph, seconds in re.findall(r'stage="run" graph="(\S+)" seconds=(\S+)', self.log):
            calls.setdefault(graph, []).append(float(seconds))
        return calls


def measure(command: Sequence[object], environment: dict[str, str] | None = None) -> Finished:
    """Runs a command to its end, which must be a success."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        words = [str(word) for word in command]
        process = subprocess.Popen(words, stdout=output, stderr=log, env=os.environ | (environment or {}))
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        log.seek(0)
        if status:
            raise SystemExit(f"{' '.join(words)} failed:\n{log.read()}")
        peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Finished(seconds, peak_mib, output.read(), log.read())


def referent(*arguments: object, timed: bool = False) -> Finished:
    logging = {"REFERENT_LOG": "referent::timing=debug", "NO_COLOR": "1"} if timed else {}
    return measure([BINARY, *arguments, "--json", "--quiet"], logging)


def track(video: Path, boxes: Sequence[Box], folder: Path, *flags: object, frame: int = 0) -> Finished:
    given = [f"--box={frame}:{','.join(map(str, box))}" for box in boxes]
    return referent("track", video, *given, "-o", folder, *flags, timed=True)


def read_masks(folder: Path) -> list[Array]:
    """Each object's masks, as [frames, height, width]."""
    objects: dict[int, list[Array]] = {}
    for line in map(json.loads, (folder / "masks.jsonl").read_text().splitlines()):
        objects.setdefault(line["id"], []).append(decode(line["rle"]))
    return [np.stack(masks) for masks in objects.values()]


def pinned(model: str) -> tuple[str, str]:
    """The repository and revision that referent pins for a model."""
    pin = json.loads((ROOT / "models" / "pins.json").read_text())["models"][model]
    return pin["repository"], pin["revision"]
