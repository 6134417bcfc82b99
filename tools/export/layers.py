"""Layers that several models share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from graph import CONTRIB, FLOAT, Graph, Operand, Value

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def standardised(pixels: Value, mean: Sequence[float], std: Sequence[float]) -> Value:
    """Bytes as [height, width, 3] to floats as [1, 3, height, width]."""
    planes = pixels.permute(2, 0, 1).op("Unsqueeze", [0]).cast(FLOAT)
    centre, spread = (np.array(values).reshape(3, 1, 1) * 255 for values in (mean, std))
    return planes.op("Sub", centre).op("Mul", 1 / spread)


def layer_norm(x: Value, name: str, width: int, epsilon: float = 1e-5) -> Value:
    scale, offset = (x.graph.weight(f"{name}.{part}", width) for part in ("weight", "bias"))
    return x.op("LayerNormalization", scale, offset, epsilon=epsilon)


def convolution(
    x: Value, name: str, inputs: int, outputs: int, kernel: int, bias: bool = True, **attributes: Any
) -> Value:
    weight = x.graph.weight(f"{name}.weight", outputs, inputs // attributes.get("group", 1), kernel, kernel)
    offset = [x.graph.weight(f"{name}.bias", outputs)] if bias else []
    return x.op("Conv", weight, *offset, pads=[kernel // 2] * 4, **attributes)


def attend(query: Value, key: Value, value: Value, heads: int) -> Value:
    """Fused attention over [batch, tokens, width]."""
    return query.op("MultiHeadAttention", key, value, domain=CONTRIB, num_heads=heads)


def attention(
    name: str,
    query: Value,
    key: Value,
    value: Value,
    width: int,
    heads: int,
    inner: int | None = None,
    out: str = "out_proj",
) -> Value:
    graph, inner = query.graph, inner or width
    q, k, v = (
        graph.linear(x, f"{name}.{part}_proj", width, inner)
        for part, x in zip("qkv", (query, key, value), strict=True)
    )
    return graph.linear(attend(q, k, v, heads), f"{name}.{out}", inner, width)


def sine_rates(count: int) -> np.ndarray[Any, Any]:
    return 10000.0 ** -(np.arange(count) // 2 * 2 / count)


def sine_positions(graph: Graph, rows: Operand, columns: Operand, width: int) -> Value:
    """DETR's fixed position code for a grid, as [rows * columns, width]."""

    def along(length: Operand) -> Value:
        places = (graph.count(length).cast(FLOAT) + 1.0) / graph.constant(length).cast(FLOAT)
        # Odd channels hold cosines: sines a quarter turn ahead.
        turns = places.reshape(-1, 1).op("Mul", 2 * math.pi * sine_rates(width // 2))
        return turns.op("Add", np.arange(width // 2) % 2 * (math.pi / 2)).op("Sin")

    y, x = along(rows).op("Unsqueeze", [1]), along(columns).op("Unsqueeze", [0])
    return (y + x * 0.0).join(x + y * 0.0, axis=2).reshape(-1, width)
