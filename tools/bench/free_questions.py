"""Asks the questions of free_questions.toml, without options, and counts the right and the confidently wrong answers.

Answers are kept, so a run that was cut short goes on. Other flags are passed to `referent ask`.
"""

import argparse
import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import Any

import product
from clips import DEV, WORK

QUESTIONS = tomllib.loads(Path(__file__).with_name("free_questions.toml").read_text())
DENIAL = r"^(never|none|no|0)\b(?!\.\d)"
# The rate of the folders of frames.
FPS = 5


def is_right(answer: str, truth: str | list[float]) -> bool:
    if isinstance(truth, str):
        return bool(re.search(DENIAL if truth == "never" else truth, answer, re.IGNORECASE))
    number = re.search(r"\d+(\.\d+)?", answer.replace("none", "0"))
    return number is not None and truth[0] <= float(number[0]) <= truth[1]


def ask(video: Path, question: str, folder: Path, flags: list[str]) -> Any:
    if not (folder / "result.json").exists():
        rate = ["--fps", str(FPS)] if video.is_dir() else []
        command = [product.BINARY, "ask", video, question, "-o", folder, "--outputs", "trace", "--quiet"]
        # An undecided answer exits with 1, and has its result all the same.
        subprocess.run([*map(str, command), *rate, *flags], stdout=subprocess.DEVNULL, check=False)
    return json.loads((folder / "result.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--videos", nargs="*", default=[""], help="only those with these in their names")
    parser.add_argument("--fresh", action="store_true", help="first discard their answers")
    arguments, flags = parser.parse_known_args()
    rows = []
    for name, questions in QUESTIONS.items():
        if not any(part in name for part in arguments.videos):
            continue
        work = WORK / "free-questions" / Path(name).stem
        if arguments.fresh:
            shutil.rmtree(work, ignore_errors=True)
        for number, (question, truth) in enumerate(questions.items()):
            result = ask(DEV.parents[1] / name, question, work / str(number), flags)
            answer, confidence = result.get("answer") or "", result.get("confidence") or 0
            right, is_sure = is_right(answer, truth), bool(answer) and not result["close_call"]
            rows.append((right, is_sure, truth == "never", confidence))
            verdict = "right" if right else "WRONG" if is_sure else "wrong"
            print(f"{verdict} {confidence:.2f} {work.name}/{number}  {question}  =>  {answer}", flush=True)
    groups = {
        "all": rows,
        "with a false premise": [row for row in rows if row[2]],
        "sure": [row for row in rows if row[1]],
        "marked unsure, or undecided": [row for row in rows if not row[1]],
    }
    for label, group in groups.items():
        mean = sum(row[3] for row in group) / max(len(group), 1)
        print(
            f"{label}: {sum(row[0] for row in group)} of {len(group)} right, at a mean confidence of {mean:.2f}"
        )


if __name__ == "__main__":
    main()
