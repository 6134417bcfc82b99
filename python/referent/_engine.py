"""The tasks."""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from numpy.typing import ArrayLike

from . import _native
from ._frames import write_frames
from ._json import to_json
from ._model import Model, reply
from ._result import Result
from ._tool import Tool

StrPath = str | os.PathLike[str]
Video = StrPath | Iterable[ArrayLike]
Marks = Sequence[tuple[int, ArrayLike]]

# ONNX Runtime reads this when it is loaded. The engine would set it on a thread of its own, which is not safe.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class JobOptions(TypedDict, total=False):
    """What every task takes. Each is the flag of its name, but `on_step`, which hears lines for people."""

    audio: StrPath | None
    fps: float | None
    from_s: float | None
    to_s: float | None
    force: bool
    on_step: Callable[[str], object] | None


def _texts(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _remove(folder: Path, owner: int) -> None:
    # A forked worker, such as a data loader's, must leave the folder to its parent.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Engine:
    """Make one and keep it: it holds the loaded models, and several threads may use it at once.

    `model` is a server's model or a function of your own. `options` are the command's flags, such as
    `preset="exact"`, `base_url="http://localhost:8080/v1"` or `threads=4`.
    """

    def __init__(
        self,
        model: str | Model = "embedded",
        *,
        tools: Iterable[Tool | Callable[..., object]] = (),
        **options: object,
    ) -> None:
        own = None
        if callable(model):
            own = (getattr(model, "__name__", type(model).__name__), partial(reply, model))
        else:
            options["model"] = model
        described = [tool if isinstance(tool, Tool) else Tool.of(tool) for tool in tools]
        parts = [(tool.name, tool.description, to_json(tool.schema), tool._call) for tool in described]
        self._native = _native.Engine(to_json(options), own, parts)

    def segment(
        self, video: Video, text: str, *, out: StrPath | None = None, **job: Unpack[JobOptions]
    ) -> Result:
        """Masks what `text` refers to, on every frame."""
        return self._run({"segment": text}, video, out, job)

    def ask(
        self,
        video: Video,
        text: str,
        *,
        options: Iterable[str] = (),
        ground: bool = False,
        out: StrPath | None = None,
        **job: Unpack[JobOptions],
    ) -> Result:
        """Answers a question, freely or with one of `options`. `ground` also masks what the answer is about."""
        return self._run(
            {"ask": {"text": text, "options": _texts(options), "ground": ground}}, video, out, job
        )

    def locate(
        self,
        video: Video,
        text: str | Iterable[str],
        *,
        sense: Literal["auto", "sight", "sound"] = "auto",
        out: StrPath | None = None,
        **job: Unpack[JobOptions],
    ) -> Result:
        """Finds when an action or a sound happens, or each of several."""
        return self._run({"locate": {"names": _texts(text), "sense": sense}}, video, out, job)

    def track(
        self,
        video: Video,
        boxes: Marks = (),
        *,
        points: Marks = (),
        labels: str | Iterable[str] = (),
        out: StrPath | None = None,
        **job: Unpack[JobOptions],
    ) -> Result:
        """Follows each `(frame, (x1, y1, x2, y2))` and `(frame, (x, y))`. `labels` name the boxes."""
        return self._run(
            {"track": {"boxes": boxes, "labels": _texts(labels), "points": points}}, video, out, job
        )

    def _run(self, task: dict[str, object], video: Video, out: StrPath | None, job: JobOptions) -> Result:
        if unknown := job.keys() - JobOptions.__optional_keys__:
            raise TypeError(f"a task takes no argument {min(unknown)!r}")
        on_step, force = job.pop("on_step", None), job.pop("force", False)
        scratch = Path(tempfile.mkdtemp(prefix="referent-"))
        try:
            if not isinstance(video, str | os.PathLike):
                write_frames(video, scratch / "frames")
                video = scratch / "frames"
            folder = scratch / "result" if out is None else Path(out).absolute()
            request = {"task": task, "job": {"video": video, **job}, "folder": folder, "force": force}
            text = self._native.run(to_json(request | {"is_temporary": out is None}), on_step)
            result = Result(json.loads(text), folder, is_kept=out is not None)
        except BaseException:
            _remove(scratch, os.getpid())
            raise
        weakref.finalize(result, _remove, scratch, os.getpid())
        return result
