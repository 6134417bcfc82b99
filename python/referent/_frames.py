"""NumPy frames as a folder of PNGs, which the engine reads as it reads any other."""

import struct
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError

# PNG's colour type for each number of channels.
COLOUR_TYPES = {1: 0, 3: 2, 4: 6}


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _png(frame: NDArray[np.uint8]) -> bytes:
    height, width, channels = frame.shape
    header = struct.pack(">IIBB3x", width, height, 8, COLOUR_TYPES[channels])
    # Each row begins with the number of its filter, and 0 is none.
    rows = np.pad(frame.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows.tobytes(), 1)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(_chunk(*chunk) for chunk in chunks)


def write_frames(frames: Iterable[ArrayLike], folder: Path) -> None:
    if isinstance(frames, np.ndarray) and frames.ndim == 3 and frames.shape[2] in COLOUR_TYPES:
        frames = [frames]
    folder.mkdir()
    first = None
    for number, given in enumerate(frames):
        frame = np.asarray(given)
        about = f"frame {number} is {frame.dtype} of shape {frame.shape}"
        frame = frame[..., None] if frame.ndim == 2 else frame
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] not in COLOUR_TYPES or not frame.size:
            raise InputError(f"{about}, but must be uint8 of shape (height, width, 3)")
        first = first or frame.shape[:2]
        if frame.shape[:2] != first:
            raise InputError(f"{about}, but the first has the size {first}")
        (folder / f"{number:05}.png").write_bytes(_png(frame))
    if first is None:
        raise InputError("there are no frames")
