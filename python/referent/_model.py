"""A function of the caller's as the language model."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from ._json import to_json


@dataclass(frozen=True)
class Media:
    """A picture (`image/jpeg`) or a sound (`audio/wav`). The text before it is its label."""

    mime_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Turn:
    """`role` is `system`, `user` or `assistant`."""

    role: str
    content: list[str | Media]


@dataclass(frozen=True)
class Prompt:
    """The whole conversation, and the JSON Schema that the reply must fit. The last turn tells that too."""

    turns: list[Turn]
    schema: dict[str, Any] | None
    max_tokens: int


@dataclass(frozen=True)
class Response:
    """A reply with what it used, for budgets to count."""

    text: str
    truncated: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None


Model = Callable[[Prompt], str | Response]


def _content(kind: str, data: bytes) -> str | Media:
    return data.decode() if kind == "text" else Media("image/jpeg" if kind == "jpeg" else "audio/wav", data)


def reply(
    model: Model, turns: list[tuple[str, list[tuple[str, bytes]]]], schema: str, max_tokens: int
) -> str:
    """Asks `model` on the engine's behalf."""
    conversation = [Turn(role, [_content(*part) for part in parts]) for role, parts in turns]
    given = model(Prompt(conversation, json.loads(schema), max_tokens))
    if not isinstance(given, str | Response):
        raise TypeError(f"a model must return a str or a referent.Response, not {type(given).__name__}")
    return to_json(asdict(Response(given) if isinstance(given, str) else given))
