"""The time to blur all faces in a video, with an empty cache, beside `deface`."""

import argparse
import sys
import tempfile
from pathlib import Path

import product
from clips import ROOT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "video", type=Path, nargs="?", default=ROOT.parent / "shared" / "cases" / "field" / "street.mp4"
    )
    video = parser.parse_args().video
    with tempfile.TemporaryDirectory() as work:
        peer = product.measure(
            [Path(sys.executable).with_name("deface"), video, "-o", f"{work}/peer.mp4"]
        ).seconds
        found = product.referent(
            "segment", video, "all faces", "--cache", f"{work}/cache", "-o", f"{work}/out"
        ).seconds
        blurred = product.referent(
            "export", f"{work}/out", "--format", "blur", "-o", f"{work}/blurred.mp4"
        ).seconds
    print(
        f"deface {peer:.1f} s; referent {found:.1f} s and {blurred:.1f} s to export: {(found + blurred) / peer:.2f} times"
    )


if __name__ == "__main__":
    main()
