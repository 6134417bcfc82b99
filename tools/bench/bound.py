"""The server route's bound: `segment` with a scripted judge that answers from the truth. It is no model's score.

The judge takes each selector from a run of picking.py, and knows the truth only on the frames that a request shows.
It accepts the best candidate for each true object, boxes an object that has none, and mends masks by boxes.
It cannot read outlines from pictures, so it learns the masks of each look from a rehearsal that ends there.
Tasks are deterministic, and the last run of each, which is the one counted, is whole.
It also counts the image tokens that `--serve` would send.
"""

import argparse
import base64
import json
import math
import re
import statistics
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import picking
import product
from clips import HARD, WORK, Array, Clip, Sentence, bounds, iou, mean_j, read_clips

Reply = dict[str, Any]

# A candidate that fits worse than this, on the frames that show the object, is another thing.
SAME_THING = 0.15
# At the first look a frame is mended if its mask fits worse than this; at the second, only if the mean does too.
GOOD = 0.7
MOST_EDITS = 12
# `--serve` scales pictures down to so many pixels, and Qwen makes a token of each square of this side.
SERVED_PIXELS = 512 * 288
TOKEN_SIDE = 32


def box(mask: Array) -> dict[str, int]:
    height, width = mask.shape
    sides = zip(("x1", "y1", "x2", "y2"), bounds(mask), (width, height) * 2, strict=True)
    corners = {name: round(1000 * at / side) for name, at, side in sides}
    return corners | {f"{axis}2": max(corners[f"{axis}2"], corners[f"{axis}1"] + 3) for axis in "xy"}


def image_tokens(request: Any) -> int:
    tokens = 0
    for encoded in re.findall(r"data:image/jpeg;base64,([^\"]+)", json.dumps(request["messages"])):
        picture = cv2.imdecode(np.frombuffer(base64.b64decode(encoded), np.uint8), cv2.IMREAD_GRAYSCALE)
        scale = min(1.0, math.sqrt(SERVED_PIXELS / picture.size))
        tokens += math.prod(max(1, int(side * scale / TOKEN_SIDE + 0.5)) for side in picture.shape)
    return tokens


def votes(numbers: list[int], accepted: set[int]) -> list[Reply]:
    return [{"number": at, "verdict": "accept" if at in accepted else "reject"} for at in numbers]


@dataclass
class Judge:
    selector: str
    truths: list[Array]
    # Without them it rejects every candidate, which is the rehearsal that brings them.
    candidates: dict[int, Array] | None = None
    # Its replies to the looks at the masks that have been rehearsed.
    looks: list[Reply] = field(default_factory=list)
    # The rest is of the current run: the true object behind each number, and those boxed but not yet numbered.
    matched: dict[int, int] = field(default_factory=dict)
    boxed: list[int] = field(default_factory=list)
    shown: list[list[int]] = field(default_factory=list)
    tokens: int = 0

    def reply(self, request: Any) -> Reply:
        fields = request["response_format"]["json_schema"]["schema"]["properties"]
        text = json.dumps(request["messages"])
        if "selector" in fields:
            self.matched, self.boxed, self.shown = {}, [], []
            self.tokens = image_tokens(request)
            return {"selector": self.selector, "tools": ["identify", "segment"]}
        self.tokens += image_tokens(request)
        if "action" in fields:
            return {"tool": "finish", "arguments": {"status": "found" if self.matched else "absent"}}
        frames = sorted({int(frame) for frame in re.findall(r"Frame (\d+), at", text)})
        numbers = fields["verdicts"]["items"]["properties"]["number"].get("enum", [])
        if "final masks" not in text:
            return self.choose(numbers, frames)
        self.shown.append(frames)
        asked = re.findall(r"for number (\d+) and frame (\d+)", text)
        cuts = [{"number": int(at), "frame": int(frame), "same_object": True} for at, frame in asked]
        known = self.looks[len(self.shown) - 1 :]
        return (known[0] if known else {"verdicts": votes(numbers, set(numbers))}) | {"cuts": cuts}

    def choose(self, numbers: list[int], frames: list[int]) -> Reply:
        if self.candidates is None:
            return {"verdicts": votes(numbers, set())}
        tracks, corrections = self.candidates, []
        if drawn := sorted(set(numbers) - set(tracks)):
            self.matched |= dict(zip(drawn, self.boxed, strict=False))
        for index, truth in enumerate(self.truths):
            seen = [frame for frame in frames if truth[frame].any()]
            if not seen or index in self.matched.values() or index in self.boxed:
                continue
            fits = {at: mean_j(tracks[at][seen], truth[seen]) for at in tracks if at not in self.matched}
            best = max(fits, key=lambda at: fits[at], default=0)
            if fits.get(best, 0) < SAME_THING:
                frame = max(seen, key=lambda frame: int(truth[frame].sum()))
                corrections.append({"frame": frame, "box": box(truth[frame])})
                self.boxed.append(index)
            elif best in numbers:
                self.matched[best] = index
                # One true mask may hold several things.
                union = tracks[best][seen]
                for at in (at for at in numbers if at in tracks and at not in self.matched):
                    more = union | tracks[at][seen]
                    if mean_j(more, truth[seen]) > mean_j(union, truth[seen]) + SAME_THING:
                        self.matched[at], union = index, more
        is_complete = len(set(self.matched.values())) == len(self.truths)
        return {
            "verdicts": votes(numbers, set(self.matched)),
            "corrections": corrections,
            "complete": is_complete,
        }

    def mend(self, masks: dict[int, Array]) -> bool:
        """Adds its reply to the look at which the run ended, if these masks call for changes."""
        if not masks or len(self.looks) == 2:
            return False
        frames = self.shown[-1]
        corrections: list[Reply] = []
        absences: list[Reply] = []
        marked = {(mark["number"], mark["frame"]) for look in self.looks for mark in look["corrections"]}
        for number, own in masks.items():
            truth = self.truths[self.matched[number]]
            is_a_share = list(self.matched.values()).count(self.matched[number]) > 1
            if is_a_share or (self.looks and mean_j(own[frames], truth[frames]) >= GOOD):
                continue
            for at, frame in enumerate(frames):
                if iou(own[frame], truth[frame]) >= GOOD or (number, frame) in marked:
                    continue
                # As far as half way to the next frames that were shown.
                first = (frames[at - 1] + frame) // 2 + 1 if at else 0
                last = (frame + frames[at + 1]) // 2 if at + 1 < len(frames) else len(truth) - 1
                edit = {"number": number, "first_frame": first, "last_frame": last}
                if truth[frame].any():
                    corrections.append(edit | {"frame": frame, "box": box(truth[frame])})
                else:
                    absences.append(edit)
        edits = {"corrections": corrections[:MOST_EDITS], "absences": absences[:MOST_EDITS]}
        wrong = {edit["number"] for listed in edits.values() for edit in listed}
        if wrong:
            self.looks.append(edits | {"verdicts": votes(list(masks), set(masks) - wrong)})
        return bool(wrong)


class Handler(BaseHTTPRequestHandler):
    judge: Judge

    def do_POST(self) -> None:
        reply = self.judge.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        choice = {"finish_reason": "stop", "message": {"content": json.dumps(reply)}}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def play(
    clip: Clip, said: Sentence, selector: str, folder: Path, flags: list[str]
) -> tuple[float, float, int, int, int]:
    """The J before any mask was mended, the last J, the calls, and the image tokens without and with the mends."""
    judge = Handler.judge = Judge(selector, [clip.truth([name]) for name in said.objects])
    truth, scores, tokens = clip.truth(said.objects), [], []

    def run() -> Any:
        given = ["--fps", 5, "--outputs", "rle,trace", "--force", "--model", "judge", *flags]
        return product.referent("segment", clip.folder, said.text, "-o", folder, *given).json()

    run()
    judge.candidates = picking.candidates(folder, truth)
    while True:
        result = run()
        masks = dict(
            zip((one["candidate"] for one in result["objects"]), product.read_masks(folder), strict=True)
        )
        scores.append(mean_j(np.any([np.zeros_like(truth), *masks.values()], axis=0), truth))
        tokens.append(judge.tokens)
        if not judge.mend(masks):
            return scores[0], scores[-1], result["usage"]["calls"], tokens[0], tokens[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=HARD, help="a split in the MeViS layout")
    parser.add_argument("--clips", nargs="*", default=[""], help="only the clips whose names begin so")
    parser.add_argument("--selectors", type=Path, help="the run that picking.py made of the same split")
    arguments, flags = parser.parse_known_args()
    items = (arguments.selectors or WORK / "picking" / arguments.data.name / "plain" / "run") / "items"
    server, rows = HTTPServer(("127.0.0.1", 0), Handler), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    flags += ["--base-url", f"http://127.0.0.1:{server.server_port}"]
    for clip in read_clips(arguments.data, arguments.clips):
        for said in clip.sentences:
            name = f"{clip.name}_{said.key}"
            selector = json.loads((items / name / "result.json").read_text())["selector"]
            rows.append(play(clip, said, selector, WORK / "bound" / name, flags))
            line = "{:28} J {:.3f}, then {:.3f}, in {} calls; {} image tokens, then {}"
            print(line.format(name, *rows[-1]), flush=True)
    chosen, mended, calls, plain_tokens, all_tokens = zip(*rows, strict=True)
    print(f"{len(rows)} sentences: J {np.mean(chosen):.3f} as chosen, and {np.mean(mended):.3f} as mended")
    print(f"calls: median {statistics.median(calls)}, most {max(calls)}")
    medians = map(statistics.median, (plain_tokens, all_tokens))
    print("image tokens with --serve: median {:.0f} without mends, and {:.0f} with them".format(*medians))


if __name__ == "__main__":
    main()
