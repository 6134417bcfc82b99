"""The installed package on the real models. tools/full/python installs it and runs this."""

import gc
import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import referent

ROOT = Path(__file__).parents[2]
FRAMES = ROOT / "tests/data/references/frames"
SIGN, BALL = (0, (231, 11, 306, 86)), (0, (17, 109, 56, 148))


def decoded(path: Path, kind: str) -> NDArray[np.uint8]:
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-pix_fmt", kind, "-f", "rawvideo", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, np.uint8)


@pytest.fixture(scope="module")
def engine() -> referent.Engine:
    return referent.Engine(threads=1)


@pytest.fixture(scope="module")
def frames() -> NDArray[np.uint8]:
    return decoded(FRAMES / "%d.png", "rgb24").reshape(-1, 180, 320, 3)[:3]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_first_example_runs(page: str, tmp_path: Path) -> None:
    example = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert example, f"{page} has no example"
    make = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        f"{FRAMES}/%d.png",
        "-frames:v",
        "3",
        "-pix_fmt",
        "yuv420p",
        "farm.mp4",
    ]
    subprocess.run(make, cwd=tmp_path, check=True)
    # There is no goat in these frames.
    code = example[1].replace("the goat that jumps first", "the stop sign")
    code += "\nassert result.status == 'found' and result.masks(0)[20, 268] == 1"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_arrays_give_the_masks_that_the_command_writes(
    engine: referent.Engine, frames: NDArray[np.uint8], tmp_path: Path
) -> None:
    result = engine.track(
        frames, [SIGN, (0, np.array(BALL[1]))], labels=["sign", "ball"], points=[(0, (268, 40))]
    )
    command: list[str | Path] = [Path(sys.executable).with_name("referent"), "track", FRAMES, "--to", "0.12"]
    boxes = ["--box", "0:231,11,306,86", "--box", "0:17,109,56,148"]
    subprocess.run([*command, *boxes, "--threads", "1", "-o", tmp_path], check=True)
    for frame in result.frames:
        written = decoded(tmp_path / f"masks/{frame}.png", "pal8")[: 180 * 320].reshape(180, 320)
        assert np.array_equal(result.masks(frame), written) and set(written.flat) == {0, 1, 2}
    assert [(one.id, one.label, list(one.boxes)) for one in result.objects] == [
        (1, "sign", [0, 1, 2]),
        (2, "ball", [0, 1, 2]),
    ]
    assert result.points[0].track[0] == (268, 40, True) and result.folder is None
    temporary = Path(result.video.path).parent
    assert temporary.exists()
    del result
    gc.collect()
    assert not temporary.exists()


def test_out_keeps_the_folder_and_a_replaced_result_says_so(engine: referent.Engine, tmp_path: Path) -> None:
    first = engine.track(FRAMES, [(1, SIGN[1])], from_s=0.04, to_s=0.12, out=tmp_path)
    assert first.data == json.loads((tmp_path / "result.json").read_text())
    assert (
        first.frames == range(1, 3) and first.masks(2)[20, 268] == 1 and (tmp_path / "report.html").exists()
    )
    with pytest.raises(referent.InputError, match="frames 1 to 2"):
        first.masks(0)
    engine.track(FRAMES, [BALL], to_s=0.04, out=tmp_path)
    with pytest.raises(referent.InputError, match="replaced"):
        first.masks(2)


def test_ask_and_locate(engine: referent.Engine, frames: NDArray[np.uint8]) -> None:
    steps: list[str] = []
    asked = engine.ask(frames[0], "What colour is the sign?", options=["green", "red"], on_step=steps.append)
    assert (asked.status, asked.answer, asked.option) == ("answered", "red", 1) and steps
    assert not asked.masks(0).any()
    assert [one.label for one in engine.locate(iter(frames), "a stop sign").segments] == ["a stop sign"]


def test_errors_are_typed(engine: referent.Engine, frames: NDArray[np.uint8]) -> None:
    cases: list[tuple[Callable[[], object], str]] = [
        (lambda: engine.segment("missing.mp4", "a goat"), "missing.mp4"),
        (lambda: engine.segment(FRAMES, " "), "say in words"),
        (lambda: engine.segment(frames / 255, "a goat"), "must be uint8"),
        (lambda: engine.segment([frames[0], frames[0, :9]], "a goat"), "frame 1"),
        (lambda: engine.segment([], "a goat"), "no frames"),
        (lambda: engine.segment("\udcff.mp4", "a goat"), "UTF-8"),
        (lambda: engine.track(FRAMES, [(0, (1, 2, 3))]), "length 3"),
        (lambda: engine.track(FRAMES, [SIGN], labels=["a", "b"]), "one label"),
        (lambda: referent.Engine(presset="exact"), "no option presset"),
        (lambda: referent.Engine(preset="slow"), "preset: .*fast"),
        (lambda: referent.Engine("remote"), "base-url"),
        (lambda: referent.Engine(tools=[lambda footage: ""]), "docstring"),
    ]
    for call, cause in cases:
        with pytest.raises(referent.InputError, match=cause):
            call()


def test_functions_are_the_model_and_a_tool(frames: NDArray[np.uint8]) -> None:
    def red_at(footage: referent.Footage, frame: int, x: int = 268) -> str:
        """The red of a pixel."""
        return f"red is {footage.pixels(frame)[20, x, 0]}"

    def mask_sign(footage: referent.Footage) -> None:
        """Masks the sign."""
        footage.call("segment", numbers=[footage.add_candidate(*SIGN)])

    calls = [("red_at", {"frame": "one"}), ("red_at", {"frame": 99}), ("red_at", {"frame": 1})]
    replies: list[Any] = [{"selector": 'one "stop sign"'}]
    for tool, arguments in [*calls, ("mask_sign", {}), ("finish", {"status": "found"})]:
        replies.append({"tool": tool, "arguments": arguments})
    heard: list[str] = []

    def script(prompt: referent.Prompt) -> referent.Response:
        heard.append(" ".join(part for part in prompt.turns[-1].content if isinstance(part, str)))
        return referent.Response(json.dumps(replies.pop(0)), prompt_tokens=10, completion_tokens=1)

    result = referent.Engine(script, tools=[red_at, mask_sign], vision_model="embedded").segment(
        frames, "the sign"
    )
    assert "frame must fit" in heard[2] and "no frame 99" in heard[3]
    assert f"red is {frames[1, 20, 268, 0]}" in heard[4]
    assert result.status == "found" and result.masks(2)[20, 268] == 1
    assert result.data["usage"]["prompt_tokens"] >= 60


def test_a_models_own_exception_comes_out_as_it_was_raised(frames: NDArray[np.uint8]) -> None:
    def broken(prompt: referent.Prompt) -> str:
        raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine"):
        referent.Engine(broken).segment(frames, "the sign")


def test_other_threads_run_and_ctrl_c_cancels_while_the_model_hangs(
    frames: NDArray[np.uint8], tmp_path: Path
) -> None:
    asked, released = threading.Event(), threading.Event()

    def hanging(prompt: referent.Prompt) -> str:
        asked.set()
        released.wait()
        return ""

    def interrupt() -> None:
        asked.wait()
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    engine = referent.Engine(hanging)
    with pytest.raises(KeyboardInterrupt):
        engine.segment(frames, "the sign", out=tmp_path)
    released.set()
    assert (
        json.loads((tmp_path / ".partial/trace.jsonl").read_text().splitlines()[-1])["error"] == "interrupted"
    )
    assert engine.track(frames, points=[(0, (268, 40))], out=tmp_path).status == "found"
