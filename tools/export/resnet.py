"""DETR's ResNet-50, in floats or in bytes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from graph import CONTRIB, INT32, Value
from layers import convolution

NAME = "model.backbone.conv_encoder.model"
# The least and greatest result of each layer, as `tools/bench/ranges.py` measures them.
RANGES = Path(__file__).with_name("resnet_ranges.json")

# A convolution's inputs, outputs, kernel and stride.
Shape = tuple[int, int, int, int]
# The scale and the zero of a tensor of bytes.
Code = tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]


def _norm(x: Value, name: str, outputs: int) -> list[Value]:
    parts = ("weight", "bias", "running_mean", "running_var")
    return [x.graph.weight(f"{NAME}.{name}.{part}", outputs) for part in parts]


class Floats:
    def enter(self, x: Value) -> Value:
        return x

    def convolve(self, x: Value, name: str, norm: str, shape: Shape, relu: bool = True) -> Value:
        x = convolution(x, f"{NAME}.{name}", *shape[:3], bias=False, strides=[shape[3]] * 2)
        x = x.op("BatchNormalization", *_norm(x, norm, shape[1]))
        return x.op("Relu") if relu else x

    def pool(self, x: Value) -> Value:
        return x.op("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def add(self, x: Value, y: Value, name: str) -> Value:
        return (x + y).op("Relu")

    def leave(self, x: Value) -> Value:
        return x


class Bytes(Floats):
    """The same layers, each over a fixed range. A range that starts at 0 does the work of a ReLU."""

    def __init__(self) -> None:
        self.ranges: dict[str, list[float]] = json.loads(RANGES.read_text())
        self.codes: dict[str, Code] = {}

    def _code(self, name: str, relu: bool) -> Code:
        least, most = 0.0 if relu else self.ranges[name][0], self.ranges[name][1]
        scale = (most - least) / 255
        return np.array(scale, np.float32), np.array(round(-least / scale), np.uint8)

    def _coded(self, x: Value, code: Code) -> Value:
        self.codes[x.name] = code
        return x

    def enter(self, x: Value) -> Value:
        code = self._code("pixels", False)
        return self._coded(x.op("QuantizeLinear", *code), code)

    def convolve(self, x: Value, name: str, norm: str, shape: Shape, relu: bool = True) -> Value:
        (inputs, outputs, kernel, stride), given, code = shape, self.codes[x.name], self._code(norm, relu)
        filters, scales = x.graph.filters(f"{NAME}.{name}.weight", outputs, inputs, kernel, kernel)
        # The normalisation is folded into the scales and the offsets when the graph loads.
        weight, bias, mean, variance = _norm(x, norm, outputs)
        gain = weight / (variance + 1e-5).op("Sqrt")
        scales, offsets = scales * gain, (bias - mean * gain) / given[0]
        # A dead channel's scale is so small that its offset would overflow.
        least = offsets.op("Abs") / 2.0**30 + 1e-20
        scales = scales.op("Abs").op("Less", least).op("Where", least, scales)
        weights, offsets = (filters, scales, np.array(0, np.int8)), (offsets / scales).op("Round").cast(INT32)
        x = x.op(
            "QLinearConv", *given, *weights, *code, offsets, pads=[kernel // 2] * 4, strides=[stride] * 2
        )
        return self._coded(x, code)

    def pool(self, x: Value) -> Value:
        return self._coded(super().pool(x), self.codes[x.name])

    def add(self, x: Value, y: Value, name: str) -> Value:
        code = self._code(name, True)
        total = x.op("QLinearAdd", *self.codes[x.name], y, *self.codes[y.name], *code, domain=CONTRIB)
        return self._coded(total, code)

    def leave(self, x: Value) -> Value:
        return x.op("DequantizeLinear", *self.codes[x.name])


def backbone(pixels: Value, layers: Floats) -> Value:
    x, inputs = layers.pool(layers.convolve(layers.enter(pixels), "conv1", "bn1", (3, 64, 7, 2))), 64
    for stage, length in enumerate((3, 4, 6, 3)):
        inner = 64 << stage
        for place in range(length):
            name, stride = f"layer{stage + 1}.{place}", 2 if stage and not place else 1
            y = layers.convolve(x, f"{name}.conv1", f"{name}.bn1", (inputs, inner, 1, 1))
            y = layers.convolve(y, f"{name}.conv2", f"{name}.bn2", (inner, inner, 3, stride))
            y = layers.convolve(y, f"{name}.conv3", f"{name}.bn3", (inner, 4 * inner, 1, 1), relu=False)
            if not place:
                names = f"{name}.downsample.0", f"{name}.downsample.1"
                x = layers.convolve(x, *names, (inputs, 4 * inner, 1, stride), relu=False)
            x, inputs = layers.add(y, x, name), 4 * inner
    return layers.leave(x)
