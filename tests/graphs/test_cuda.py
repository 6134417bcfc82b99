"""What can be known of the CUDA graphs without a GPU."""

from pathlib import Path

import onnx

GRAPHS = Path(__file__).parents[2] / "models" / "graphs"
# Query, key, value, their past, and the rotary tables. The two between are lengths.
FLOAT_INPUTS = (0, 1, 2, 3, 4, 7, 8)


def test_grouped_attention_gets_the_16_bit_floats_that_its_cuda_kernel_needs() -> None:
    nodes = onnx.load(GRAPHS / "smolvlm-decoder-cuda.onnx", load_external_data=False).graph.node
    halves = {
        node.output[0]
        for node in nodes
        if node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT16
    }
    inputs = {
        node.input[at] for node in nodes if node.op_type == "GroupQueryAttention" for at in FLOAT_INPUTS
    }
    assert inputs
    assert inputs <= halves


def test_the_trackers_encoders_need_no_kernel_that_cuda_12_lacks() -> None:
    paths = [*GRAPHS.glob("sam-encoder-*.exact.onnx"), *GRAPHS.glob("sam-encoder-*-cuda.onnx")]
    assert len(paths) == 8
    for path in paths:
        kinds = {node.op_type for node in onnx.load(path, load_external_data=False).graph.node}
        assert not kinds & {"ReduceMax", "LpNormalization"}, path.name
