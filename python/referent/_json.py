"""The caller's values as JSON, which is what the engine reads."""

import json
import os
from collections.abc import Sequence

import numpy as np

from ._errors import InputError


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"referent takes no {type(value).__name__} here")


def to_json(value: object) -> str:
    try:
        text = json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False)
        text.encode()
    except UnicodeEncodeError as cause:
        around = cause.object[max(0, cause.start - 30) : cause.end + 30]
        raise InputError(f"a path or text is not valid UTF-8: {around!r}") from None
    except ValueError as cause:
        raise InputError(str(cause)) from None
    return text
