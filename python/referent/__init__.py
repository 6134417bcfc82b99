"""Finds what a sentence refers to in a video.

>>> result = referent.Engine().segment("farm.mp4", "the goat that jumps first")
>>> result.status, result.objects, result.masks(0)
"""

from ._engine import Engine
from ._errors import Error, FailedError, InputError
from ._model import Media, Prompt, Response, Turn
from ._result import Evidence, Object, PointTrack, Result, Segment, VideoFacts
from ._tool import Footage, Tool

__all__ = [
    "Engine",
    "Error",
    "Evidence",
    "FailedError",
    "Footage",
    "InputError",
    "Media",
    "Object",
    "PointTrack",
    "Prompt",
    "Response",
    "Result",
    "Segment",
    "Tool",
    "Turn",
    "VideoFacts",
]
