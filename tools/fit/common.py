"""What the fitting scripts share: where things are, the sets' items, and saving a network."""

import json
import os
import shutil
import subprocess
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).parents[2]
REAL = ROOT.parent / "shared" / "real"
WORK = Path(os.environ.get("REFERENT_FIT_WORK", ROOT / "target" / "fit"))
CACHE = WORK / "cache"
BINARY = Path(os.environ.get("REFERENT", ROOT / "target" / "release" / "referent"))

SETTINGS = {"NO_COLOR": "1", "REFERENT_CACHE": str(CACHE), "REFERENT_CACHE_SIZE": "40"}
FOLDS = 4

Floats = NDArray[np.float64]
Json = dict[str, Any]
Box = Sequence[float]


def items(name: str) -> list[Json]:
    """The items of a set, each with the `path` of its input."""
    lines = (REAL / name / "items.jsonl").read_text().splitlines()
    return [item | {"path": str(REAL / name / item["input"])} for item in map(json.loads, lines)]


def footage(item: Json) -> str:
    return str(item.get("footage", item["input"]))


def fold(footage: str, folds: int = FOLDS) -> int:
    return zlib.crc32(footage.encode()) % folds


def area(box: Box) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def iou(a: Box, b: Box) -> float:
    shared = area([max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])])
    return shared / (area(a) + area(b) - shared or 1)


def pinned(model: str) -> tuple[str, str]:
    """The repository and revision that referent pins for a model."""
    pin = json.loads((ROOT / "models" / "pins.json").read_text())["models"][model]
    return pin["repository"], pin["revision"]


def destination(name: str, held_out: int | None, sets: str) -> Path:
    """Where a fitted file goes. `REFERENT_FITTED` can name a fold's folder."""
    folder = ROOT / "models" if held_out is None else WORK / f"{sets}-fold-{held_out}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def measure(asked: Sequence[Json], log: str, fitted: Path | None = None) -> Iterator[tuple[Json, list[Json]]]:
    """For each item's `path` and `text`, what `referent measure` answers, and what it logs to the target `log`."""
    settings = SETTINGS | {"REFERENT_LOG": f"referent::{log}=trace"}
    settings |= {"REFERENT_FITTED": str(fitted)} if fitted else {}
    pipes: Json = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }
    with subprocess.Popen([BINARY, "measure", "--quiet"], env=os.environ | settings, **pipes) as process:
        assert process.stdin and process.stdout
        for item in asked:
            print(json.dumps({"path": item["path"], "text": item["text"]}), file=process.stdin, flush=True)
            logged = []
            while not (line := process.stdout.readline()).startswith("{"):
                if f"referent::{log}: " not in line:
                    raise SystemExit(f"{item['path']}: {item['text']}: {line}")
                logged.append(json.loads(line[line.index("{") :]))
            yield json.loads(line), logged


def logs(name: str, asked: Sequence[Json], log: str) -> list[list[Json]]:
    """What the command logs to the target `log` for each item. It is kept, so that an interrupted run goes on."""
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / f"{name}.jsonl"
    known = dict(map(json.loads, path.open())) if path.exists() else {}
    settings = SETTINGS | {"REFERENT_LOG": f"referent::{log}=trace"}
    keys = [f"{item['path']}: {item['text']}" for item in asked]
    for key, item in zip(keys, asked, strict=True):
        if key not in known:
            options = [f"--option={option}" for option in item.get("options", [])]
            command = [BINARY, item["task"], item["path"], item["text"], *options, "-qo", WORK / name]
            done = subprocess.run(
                command, env=os.environ | settings, capture_output=True, text=True, check=False
            )
            if not (WORK / name / "result.json").exists() or done.returncode > 1:
                raise SystemExit(f"{key}: {done.stderr}")
            lines = [line for line in done.stderr.splitlines() if f"referent::{log}: " in line]
            known[key] = [json.loads(line[line.index("{") :]) for line in lines]
            shutil.rmtree(WORK / name)
            with path.open("a") as file:
                print(json.dumps([key, known[key]]), file=file)
    return [known[key] for key in keys]
