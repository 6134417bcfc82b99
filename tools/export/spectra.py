"""Spectrograms inside a graph, so that every sound model takes plain samples at 16 kHz."""

import math
from typing import Any

import numpy as np
from graph import FLOAT, Value

RATE = 16000
FRAME, HOP = 400, 160

Array = np.ndarray[Any, Any]


def frames(samples: Value, count: Value | int) -> Value:
    """The first `count` frames of 25 ms, 10 ms apart, as rows."""
    graph = samples.graph
    return samples.take(graph.count(count).reshape(-1, 1) * HOP + graph.count(FRAME))


def power(rows: Value, length: int, period: int) -> Value:
    """The power spectrum of `length` points of each row, under a Hann window of `period`."""
    graph = rows.graph
    steps = graph.count(FRAME).reshape(-1, 1)
    window = (steps.cast(FLOAT) * (2 * math.pi / period)).op("Cos") * -0.5 + 0.5
    turns = (steps * graph.count(length // 2 + 1)).op("Mod", length).cast(FLOAT) * (2 * math.pi / length)
    real, imaginary = (rows @ (turns.op(wave) * window) for wave in ("Cos", "Sin"))
    return real * real + imaginary * imaginary


def triangles(spectrum: Value, places: Array, edges: Array, heights: Array | float = 1.0) -> Value:
    """Sums the bins, which lie at `places`, under triangles that each span three of the `edges`."""
    # Rounded, so that the graph's bytes do not depend on this machine's logarithms.
    at, edges = spectrum.graph.constant(places.round(6).reshape(-1, 1)), edges.round(6)
    rising, falling = (at - edges[:-2]) / np.diff(edges)[:-1], (at - edges[2:]) / -np.diff(edges)[1:]
    return spectrum @ (rising.op("Min", falling).op("Relu") * np.round(heights, 9))


def htk_bands(spectrum: Value, count: int, lowest_hz: float, highest_hz: float) -> Value:
    """Mel bands of a spectrum of 512 points, as Kaldi and TensorFlow draw them."""
    places, ends = (
        1127 * np.log1p(hertz / 700)
        for hertz in (np.linspace(0, RATE / 2, 257), np.array([lowest_hz, highest_hz]))
    )
    return triangles(spectrum, places, np.linspace(ends[0], ends[1], count + 2))
