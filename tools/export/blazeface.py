"""Writes `models/blazeface.onnx`: BlazeFace's full-range network, reading its weights out of Google's TFLite file.

The graph holds the place of each tensor in that file, and no weights. Needs the `tflite` package.
"""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
import tflite
from graph import FLOAT, HALF, INT32, INT64, UINT8, Graph, Value
from onnx import TensorProto

SIDE = 192
CELLS = 48
# TFLite's types of index vector.
INDEX_TYPES = {
    1: (tflite.Int32Vector, INT32),
    2: (tflite.Uint16Vector, TensorProto.UINT16),
    3: (tflite.Uint8Vector, UINT8),
}


class Translation:
    """TFLite's operators as ONNX's, with channels first."""

    def __init__(self, file: bytes) -> None:
        self.start = np.frombuffer(file, np.uint8).ctypes.data
        self.model = tflite.Model.GetRootAsModel(file, 0)
        self.source = self.model.Subgraphs(0)
        self.graph = Graph("blazeface", "f32")
        pixels = self.graph.input("pixels", [SIDE, SIDE, 3], UINT8).cast(FLOAT) / 127.5 - 1.0
        self.values = {self.source.Inputs(0): pixels.permute(2, 0, 1).reshape(1, 3, SIDE, SIDE)}

    def shape(self, tensor: int) -> list[int]:
        return [int(side) for side in self.source.Tensors(tensor).ShapeAsNumpy()]

    def data(self, tensor: int) -> Any:
        return self.model.Buffers(self.source.Tensors(tensor).Buffer()).DataAsNumpy()

    def halves(self, tensor: int) -> Value:
        data = self.data(tensor)
        return self.graph.stored(HALF, [len(data) // 2], data.ctypes.data - self.start).cast(FLOAT)

    def indices(self, kind: int, table: Any) -> Value:
        vector, onnx_type = INDEX_TYPES[kind][0](), INDEX_TYPES[kind][1]
        vector.Init(table.Bytes, table.Pos)
        values = vector.ValuesAsNumpy()
        return self.graph.stored(onnx_type, [len(values)], values.ctypes.data - self.start).cast(INT64)

    def densified(self, tensor: int) -> Value:
        """A 1x1 convolution's weights, which are stored as compressed sparse rows."""
        shape, last = self.shape(tensor), self.source.Tensors(tensor).Sparsity().DimMetadata(3)
        ends = self.indices(last.ArraySegmentsType(), last.ArraySegments()).cut(1, shape[0] + 1)
        columns = self.indices(last.ArrayIndicesType(), last.ArrayIndices())
        is_past = self.graph.count(len(self.data(tensor)) // 2).reshape(-1, 1).op("GreaterOrEqual", ends)
        rows = is_past.cast(INT64).op("ReduceSum", [1], keepdims=0)
        zeros = self.graph.constant(0.0).op("Expand", [math.prod(shape)])
        return zeros.op("ScatterElements", rows * shape[3] + columns, self.halves(tensor))

    def translate(self, operator: Any) -> Value:
        name = tflite.opcode2name(self.model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        inputs, x = operator.InputsAsNumpy(), self.values.get(operator.Inputs(0))

        def options(kind: Any) -> Any:
            table, read = operator.BuiltinOptions(), kind()
            read.Init(table.Bytes, table.Pos)
            return read

        def activated(y: Value, given: Any) -> Value:
            assert given.FusedActivationFunction() in (0, 1), "only ReLU is translated"
            return y.op("Relu") if given.FusedActivationFunction() else y

        if x is None:
            return self.densified(inputs[0]) if name == "DENSIFY" else self.halves(inputs[0])
        match name:
            case "DEQUANTIZE":
                return x
            case "PAD":
                return x.op(
                    "Pad", self.data(inputs[1]).view(np.int32).reshape(4, 2)[[0, 3, 1, 2]].T.ravel().tolist()
                )
            case "ADD":
                return activated(x + self.values[inputs[1]], options(tflite.AddOptions))
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                shape, is_plain = self.shape(inputs[1]), name == "CONV_2D"
                given = options(tflite.Conv2DOptions if is_plain else tflite.DepthwiseConv2DOptions)
                assert given.Padding() == tflite.Padding.VALID or shape[1] == 1, "padding is explicit"
                order = (0, 3, 1, 2) if is_plain else (3, 0, 1, 2)
                filters = self.values[inputs[1]].reshape(*shape).permute(*order)
                layout = {"strides": [given.StrideH(), given.StrideW()], "group": 1 if is_plain else shape[3]}
                return activated(x.op("Conv", filters, self.values[inputs[2]], **layout), given)
            case "RESIZE_BILINEAR":
                assert options(tflite.ResizeBilinearOptions).HalfPixelCenters()
                return x.op("Resize", None, np.array([1.0, 1.0, 2.0, 2.0]), mode="linear")
            case "DEPTH_TO_SPACE":
                return x.op("DepthToSpace", blocksize=2)
            case "RESHAPE":
                return x.permute(0, 2, 3, 1).reshape(CELLS * CELLS, -1)
        raise ValueError(f"{name} is not translated")


def detector(file: bytes) -> Graph:
    """Gives `scores` [2304] and `boxes` as centre and size from 0 to 1."""
    network = Translation(file)
    for operator in map(network.source.Operators, range(network.source.OperatorsLength())):
        network.values[operator.Outputs(0)] = network.translate(operator)
    boxes, logits = (network.values[output] for output in network.source.OutputsAsNumpy())
    rows, columns = (np.mgrid[:CELLS, :CELLS].reshape(2, -1) + 0.5) / CELLS
    network.graph.output("scores", logits.reshape(-1).op("Sigmoid"))
    network.graph.output(
        "boxes", boxes.cut(0, 4, 1) / float(SIDE) + np.stack([columns, rows, 0 * rows, 0 * rows], 1)
    )
    return network.graph


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tflite", type=Path, help="as `referent models pull blazeface` leaves it")
    graph = detector(parser.parse_args().tflite.read_bytes())
    (Path(__file__).parents[2] / "models" / "blazeface.onnx").write_bytes(graph.serialised())
