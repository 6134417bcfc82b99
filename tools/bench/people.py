"""Counting and following everyone in `../shared/real/people`, beside DETR with ByteTrack in PyTorch.

referent's times include starting its process, with an empty cache. The peer's leave out loading.
"""

import importlib
import json
import sys
import tempfile
from pathlib import Path

import product
from clips import ROOT

SHARED = ROOT.parent / "shared"
sys.path.append(str(SHARED))
peer_boxes, scoreboard = importlib.import_module("peer_boxes"), importlib.import_module("scoreboard")


def fresh(*arguments: object) -> product.Finished:
    with tempfile.TemporaryDirectory() as work:
        return product.referent(
            *arguments, "--cache", f"{work}/cache", "-o", f"{work}/out", "--outputs", "masks,rle,trace"
        )


def main() -> None:
    folder, peer = SHARED / "real" / "people", peer_boxes.Peer()
    for item in map(json.loads, (folder / "items.jsonl").read_text().splitlines()):
        video = folder / item["input"]
        theirs, seconds = peer.track(video)
        counted, masked = (
            fresh("ask", video, "How many people are there?"),
            fresh("segment", video, item["text"]),
        )
        hota = [scoreboard.tracks(item, result, Path(), folder).value for result in (masked.json(), theirs)]
        print(
            f"{item['input']}: the peer takes {seconds:.1f} s; counting {counted.seconds:.1f} s ({counted.json()['answer']}); "
            f"masks {masked.seconds:.1f} s; HOTA {hota[0]:.3f} against the peer's {hota[1]:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
