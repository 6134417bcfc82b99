"""Builds ONNX graphs that name their weights instead of holding them.

A graph `NAME.onnx` reads its weights from `NAME.weights`, which `referent` writes on first use from the
publisher's safetensors file by following `NAME.json`: a list of tensors, each with its form and offset.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, HALF, INT64 = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT64
INT8, UINT8, INT32 = TensorProto.INT8, TensorProto.UINT8, TensorProto.INT32
CONTRIB = "com.microsoft"
ALIGNMENT = 64
BLOCK = 64

# How matrix products are computed. `int8` scales a whole input at once, `rows` each token by itself, and
# `blocks` every 64 values. Each is slower than the one before, and survives larger outliers.
Precision = Literal["f32", "f16", "int8", "rows", "blocks"]


@dataclass(frozen=True)
class Value:
    """A tensor in a graph, with arithmetic that adds nodes to it."""

    graph: Graph
    name: str

    def op(self, kind: str, *others: Operand | None, **attributes: Any) -> Value:
        return self.graph.node(kind, [self, *others], **attributes)[0]

    def __add__(self, other: Operand) -> Value:
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.op("Sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.op("Mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.op("Div", other)

    def __matmul__(self, other: Operand) -> Value:
        return self.op("MatMul", other)

    def reshape(self, *shape: int) -> Value:
        return self.op("Reshape", list(shape))

    def permute(self, *order: int) -> Value:
        return self.op("Transpose", perm=list(order))

    def take(self, indices: Operand, axis: int = 0) -> Value:
        return self.op("Gather", indices, axis=axis)

    def cut(self, start: int, end: int, axis: int = 0) -> Value:
        return self.op("Slice", [start], [end], [axis])

    def join(self, *others: Operand, axis: int = 0) -> Value:
        return self.op("Concat", *others, axis=axis)

    def cast(self, to: int) -> Value:
        return self.op("Cast", to=to)


Operand = Value | float | int | Sequence[int] | np.ndarray[Any, Any]


def _length(kind: int, dims: Sequence[int]) -> int:
    return math.prod(dims) * helper.tensor_dtype_to_np_dtype(kind).itemsize


class Graph:
    def __init__(self, name: str, precision: Precision) -> None:
        self.name = name
        self.precision = precision
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.constants: dict[tuple[str, tuple[int, ...], bytes], Value] = {}
        self.recipe: list[dict[str, Any]] = []
        self.weights_length = 0

    def input(self, name: str, shape: Sequence[int | str], kind: int = FLOAT) -> Value:
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return Value(self, name)

    def output(self, name: str, value: Value) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, FLOAT, None))

    def constant(self, operand: Operand) -> Value:
        if isinstance(operand, Value):
            return operand
        array = np.asarray(operand)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        key = (array.dtype.str, array.shape, array.tobytes())
        if key not in self.constants:
            self.constants[key] = Value(self, f"c{len(self.constants)}")
            self.initializers.append(numpy_helper.from_array(array, self.constants[key].name))
        return self.constants[key]

    def count(self, end: Operand) -> Value:
        """0, 1, ... up to `end`. Large tables are computed from this, so that graphs stay small."""
        return self.constant(0).op("Range", end, 1)

    def node(
        self, kind: str, inputs: Sequence[Operand | None], results: int = 1, **attributes: Any
    ) -> list[Value]:
        names = ["" if operand is None else self.constant(operand).name for operand in inputs]
        outputs = [f"v{len(self.nodes)}_{index}" for index in range(results)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return [Value(self, name) for name in outputs]

    def weight(self, tensor: str, *shape: int) -> Value:
        """The publisher's tensor, seen with `shape`."""
        return self._bind(tensor, shape, "plain", [(FLOAT, shape)])[0]

    def linear(
        self,
        x: Value,
        name: str,
        inputs: int,
        outputs: int,
        bias: bool = True,
        precision: Precision | None = None,
    ) -> Value:
        """A fully connected layer or a 1x1 convolution over the last axis."""
        if (precision or self.precision) not in ("rows", "blocks"):
            return self.linears([x], name, inputs, outputs, bias, precision)[0]
        offset, blocks = self.weight(f"{name}.bias", outputs) if bias else None, inputs // BLOCK
        if (precision or self.precision) == "rows":
            most = x.op("ReduceMax", [-1]).op("Max", x.op("ReduceMin", [-1]).op("Neg"), 1e-6)
            product = self.linear(x / most, name, inputs, outputs, False, "int8") * most
            return product if offset is None else product + offset
        parts = [(UINT8, (outputs, blocks, BLOCK)), (FLOAT, (outputs, blocks))]
        matrix, scales = self._bind(f"{name}.weight", (outputs, inputs), "blocks", parts)
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        return x.op("MatMulNBits", matrix, scales, None, None, offset, domain=CONTRIB, **layout)

    def linears(
        self,
        xs: Sequence[Value],
        name: str,
        inputs: int,
        outputs: int,
        bias: bool = True,
        precision: Precision | None = None,
    ) -> list[Value]:
        """A layer cut into equal parts, each with its own input. That spares copying its result apart."""
        tensor, shape, width = f"{name}.weight", (outputs, inputs), outputs // len(xs)

        def parts(weight: Value) -> list[Value]:
            return [weight.cut(at, at + width, -1) for at in range(0, outputs, width)] if xs[1:] else [weight]

        offsets = parts(self.weight(f"{name}.bias", outputs)) if bias else [None] * len(xs)
        match precision or self.precision:
            case "int8":
                bound = self._bind(tensor, shape, "int8", [(INT8, (inputs, outputs)), (FLOAT, (outputs,))])
                return [
                    x.op("DynamicQuantizeMatMul", matrix, scales, None, offset, domain=CONTRIB)
                    for x, offset, matrix, scales in zip(xs, offsets, *map(parts, bound), strict=True)
                ]
            case "f16":
                matrices = parts(self._bind(tensor, shape, "half", [(HALF, (inputs, outputs))])[0])
                products = [
                    (x.cast(HALF) @ matrix).cast(FLOAT) for x, matrix in zip(xs, matrices, strict=True)
                ]
            case _:
                matrices = parts(self._bind(tensor, shape, "transposed", [(FLOAT, (inputs, outputs))])[0])
                products = [x @ matrix for x, matrix in zip(xs, matrices, strict=True)]
        return [y if offset is None else y + offset for y, offset in zip(products, offsets, strict=True)]

    def filters(self, tensor: str, *shape: int) -> list[Value]:
        """A convolution's weights as bytes, and a scale for each output."""
        return self._bind(tensor, shape, "filters", [(INT8, shape), (FLOAT, shape[:1])])

    def _bind(
        self, tensor: str, shape: Sequence[int], form: str, parts: Sequence[tuple[int, Sequence[int]]]
    ) -> list[Value]:
        self.weights_length += -self.weights_length % ALIGNMENT
        self.recipe.append(
            {"tensor": tensor, "shape": list(shape), "form": form, "offset": self.weights_length}
        )
        values = []
        for kind, dims in parts:
            values.append(self.stored(kind, dims, self.weights_length))
            self.weights_length += _length(kind, dims)
        return values

    def stored(self, kind: int, dims: Sequence[int], offset: int) -> Value:
        """The tensor at `offset` in the graph's file of weights."""
        part = TensorProto(name=f"w{len(self.initializers)}", data_type=kind, dims=dims)
        part.data_location = TensorProto.EXTERNAL
        place = {"location": f"{self.name}.weights", "offset": offset, "length": _length(kind, dims)}
        for key, value in place.items():
            part.external_data.add(key=key, value=str(value))
        self.initializers.append(part)
        return Value(self, part.name)

    def serialised(self) -> bytes:
        graph = helper.make_graph(self.nodes, self.name, self.inputs, self.outputs, self.initializers)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.name}.onnx").write_bytes(self.serialised())
        rows = ",\n".join(json.dumps(row, separators=(",", ":")) for row in self.recipe)
        (folder / f"{self.name}.json").write_text(f"[\n{rows}\n]\n")
