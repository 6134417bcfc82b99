"""The scoreboard of `../shared/real`: slices of it against floors, or any set with models that did not train on it.

Flags that it does not know are given to the command.
"""

import argparse
import hashlib
import importlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT.parent / "shared"), str(ROOT / "tools" / "fit")]
common, scoreboard = importlib.import_module("common"), importlib.import_module("scoreboard")

WORK = ROOT / "target" / "scores"


@dataclass(frozen=True)
class Slice:
    name: str
    items: slice
    floor: float = 0


# The shipped models trained on these items, so the floors catch a fall and are no measure of accuracy.
FLOORS = {
    "quick": [
        Slice("pictures", slice(1, None, 70), 0.6),
        Slice("clips", slice(388, 395), 0.55),
        Slice("faces", slice(0, 5), 0.95),
        Slice("plates", slice(0, None, 6), 0.9),
    ],
    "full": [
        Slice("pictures", slice(1, None, 14), 0.66),
        Slice("clips", slice(0, None, 4), 0.42),
        Slice("clip-questions", slice(None), 0.66),
        Slice("questions", slice(None), 0.45),
        Slice("moments", slice(None), 0.35),
        Slice("falls", slice(None), 0.8),
        Slice("faces", slice(None), 0.95),
        Slice("plates", slice(None), 0.9),
    ],
}


def score(part: Slice, work: Path, flags: list[str], is_held_out: bool = False) -> float:
    folder, rows = common.REAL / part.name, []
    for number, item in list(enumerate(common.items(part.name)))[part.items]:
        if is_held_out:
            name, count = ("plates", 2) if part.name == "plates" else ("folds", common.FOLDS)
            fold = common.fold(common.footage(item), count)
            os.environ["REFERENT_FITTED"] = str(common.WORK / f"{name}-fold-{fold}")
        output = work / part.name / str(number)
        result = scoreboard.run(item, folder, output, flags)
        rows.append((item, result, scoreboard.SCORERS[item["task"]](item, result, output, folder)))
    os.environ.pop("REFERENT_FITTED", None)
    print(f"{part.name}: {scoreboard.summary(rows)}", flush=True)
    return float(sum(one.value * one.weight for *_, one in rows) / sum(one.weight for *_, one in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="scored with the folds' models, which tools/fit writes")
    parser.add_argument("--every", type=int, default=1, help="take every Nth item")
    parser.add_argument("--floors", choices=FLOORS)
    arguments, flags = parser.parse_known_args()
    os.environ.setdefault("REFERENT_CACHE", str(WORK / "cache"))
    # An interrupted run goes on, unless the program, the folds' models or the flags have changed.
    files = [scoreboard.PROGRAM, *sorted(common.WORK.glob("*-fold-*/*"))]
    version = hashlib.sha256(b"".join(map(Path.read_bytes, files)) + str(flags).encode()).hexdigest()[:8]
    for name in arguments.sets:
        score(Slice(name, slice(0, None, arguments.every)), WORK / version, flags, is_held_out=True)
    if arguments.floors:
        shutil.rmtree(WORK / "floors", ignore_errors=True)
        fallen = [
            part for part in FLOORS[arguments.floors] if score(part, WORK / "floors", flags) < part.floor
        ]
        sys.exit(", ".join(f"{part.name} is under {part.floor}" for part in fallen) or 0)


if __name__ == "__main__":
    main()
