"""Prints the rate of large bare matrix products in ONNX Runtime, in billions of operations a second."""

import json
import os
import sys
import timeit

import numpy as np
from onnx import TensorProto, helper, numpy_helper

SIDE = 2048


def rate(operator: str, kinds: tuple[int, int, int], threads: int) -> float:
    import onnxruntime

    left, right = (np.ones((SIDE, SIDE), helper.tensor_dtype_to_np_dtype(kind)) for kind in kinds[:2])
    given, result = (
        helper.make_tensor_value_info("a", kinds[0], left.shape),
        helper.make_tensor_value_info("c", kinds[2], None),
    )
    nodes, weights = [helper.make_node(operator, ["a", "b"], ["c"])], [numpy_helper.from_array(right, "b")]
    graph = helper.make_graph(nodes, operator, [given], [result], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return 2 * SIDE**3 / min(timeit.repeat(lambda: session.run(None, {"a": left}), number=1, repeat=8)) / 1e9


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    whole, real = (TensorProto.UINT8, TensorProto.INT8, TensorProto.INT32), (TensorProto.FLOAT,) * 3
    print(
        json.dumps(
            {
                "int8": rate("MatMulInteger", whole, int(sys.argv[1])),
                "f32": rate("MatMul", real, int(sys.argv[1])),
            }
        )
    )
