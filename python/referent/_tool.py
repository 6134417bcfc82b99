"""A function of the caller's as a tool."""

import inspect
import json
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError
from ._json import to_json
from ._result import VideoFacts

JSON_TYPES: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Footage:
    """What a tool is given: the video, what the task has found so far, and the other tools."""

    def __init__(self, native: _native.Footage) -> None:
        facts, sentence, start, end = json.loads(native.about())
        self.facts = VideoFacts._of(facts)
        self.sentence: str = sentence
        self.frames = range(start, end)
        self._native = native

    def _checked(self, frame: int) -> int:
        if frame not in range(self.facts.frames):
            raise InputError(f"the video has no frame {frame}")
        return int(frame)

    def frame_at(self, time_s: float) -> int:
        """The frame on show at a time; outside the video, the nearest one."""
        return self._native.frame_at(time_s)

    def pixels(self, frame: int) -> NDArray[np.uint8]:
        """A frame in RGB, of shape (height, width, 3)."""
        values = np.frombuffer(self._native.pixels(self._checked(frame)), np.uint8)
        return values.reshape(self.facts.height, self.facts.width, 3)

    def add_candidate(self, frame: int, box: Sequence[float]) -> int | None:
        """Tracks what is in `(x1, y1, x2, y2)`, and gives its number, which the tool `segment` takes."""
        return self._native.add_candidate(self._checked(frame), list(box))

    def record(self, data: object) -> None:
        """Keeps `data` with this step's observation in the trace."""
        self._native.record(to_json(data))

    def call(self, tool: str, /, **arguments: object) -> tuple[str, Any]:
        """Calls another tool as the planner would. Gives the observation's text and data."""
        text, data = json.loads(self._native.call(tool, to_json(arguments)))
        return text, data


def _schema(annotation: object, where: str) -> dict[str, Any]:
    if typing.get_origin(annotation) is list:
        return {"type": "array", "items": _schema(typing.get_args(annotation)[0], where)}
    if annotation not in JSON_TYPES:
        advice = "annotate it as str, int, float, bool or a list of those, or make a referent.Tool"
        raise InputError(f"{where} has no type that a model can write; {advice}")
    return {"type": JSON_TYPES[annotation]}


def _fits(value: object, schema: dict[str, Any]) -> bool:
    """As far as types go. A schema of the caller's own may ask more, and its function checks that."""
    due = schema.get("type") if isinstance(schema, dict) else None
    if due == "array":
        return isinstance(value, list) and all(_fits(one, schema.get("items", {})) for one in value)
    given = JSON_TYPES.get(type(value))
    return due not in JSON_TYPES.values() or given == due or (given, due) == ("integer", "number")


@dataclass(frozen=True)
class Tool:
    """`function` gets a `Footage` and the planner's arguments by name, and returns what the planner reads."""

    function: Callable[..., object]
    name: str
    description: str
    schema: dict[str, Any]

    @classmethod
    def of(cls, function: Callable[..., object]) -> Self:
        """Takes the name, the docstring and the annotated parameters after the first."""
        name, description = getattr(function, "__name__", repr(function)), inspect.getdoc(function)
        parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        if not (description and parameters and name.isidentifier()):
            raise InputError(
                f"the tool {name} needs a name, a docstring and a first parameter for the footage"
            )
        schema = {
            "type": "object",
            "properties": {it.name: _schema(it.annotation, f"{it.name} of {name}") for it in parameters[1:]},
            "required": [it.name for it in parameters[1:] if it.default is it.empty],
            "additionalProperties": False,
        }
        return cls(function, name, description, schema)

    def _call(self, footage: _native.Footage, text: str) -> str:
        given, properties = json.loads(text) or {}, self.schema.get("properties", {})
        try:
            # Models write null for what they mean to leave out.
            arguments = {name: value for name, value in dict(given).items() if value is not None}
            inspect.signature(self.function).bind(footage, **arguments)
        except (TypeError, ValueError) as cause:
            raise InputError(f"{self.name}: {cause}") from None
        for name, value in arguments.items():
            if not _fits(value, properties.get(name, {})):
                raise InputError(f"{self.name}: {name} must fit {to_json(properties[name])}")
        told = self.function(Footage(footage), **arguments)
        return told if isinstance(told, str) else "" if told is None else to_json(told)
