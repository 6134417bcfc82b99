"""SAM 2.1's memory encoder and memory attention, over any chosen cells of the picture."""

import numpy as np
from graph import CONTRIB, FLOAT, INT64, Graph, Precision, Value
from layers import attend, convolution, layer_norm, sine_positions, sine_rates

WIDTH = 256
MEMORY = 64


def _channel_norm(x: Value, name: str, channels: int) -> Value:
    centred = x - x.op("ReduceMean", [1])
    spread = ((centred * centred).op("ReduceMean", [1]) + 1e-6).op("Sqrt")
    scale, offset = (x.graph.weight(f"{name}.{part}", channels, 1, 1) for part in ("weight", "bias"))
    return centred / spread * scale + offset


def _mask_features(graph: Graph, side: int) -> Value:
    logits = graph.input("mask", [side // 4, side // 4]).reshape(1, 1, side // 4, side // 4)
    # A prompted frame's mask is remembered with hard edges: a large `sharpness` makes the sigmoid a step.
    logits = (logits * graph.input("sharpness", [1])).op(
        "Resize", None, None, [1, 1, side, side], mode="linear"
    )
    x = logits.op("Sigmoid") * 20.0 - 10.0
    for layer in range(4):
        name, channels = f"memory_encoder.mask_downsampler.layers.{layer}", 4 ** (layer + 1)
        x = convolution(x, f"{name}.conv", channels // 4, channels, 3, strides=[2, 2])
        if layer < 3:
            x = _channel_norm(x, f"{name}.layer_norm", channels).op("Gelu")
    x = layer_norm(x.permute(0, 2, 3, 1).reshape(-1, WIDTH), f"{name}.layer_norm", WIDTH, 1e-6).op("Gelu")
    return graph.linear(x, "memory_encoder.mask_downsampler.final_conv", WIDTH, WIDTH)


def memory_encoder(name: str, precision: Precision, side: int) -> Graph:
    """Gives `memory` [kept, 64] for the cells in `kept`. `hidden` is 1 when the object is out of sight."""
    graph, cells = Graph(name, precision), side // 16
    features, kept = graph.input("features", [cells * cells, WIDTH]), graph.input("kept", ["kept"], INT64)
    x = graph.linear(features, "memory_encoder.feature_projection", WIDTH, WIDTH) + _mask_features(
        graph, side
    )
    for layer in range(2):
        block = f"memory_encoder.memory_fuser.layers.{layer}"
        planes = x.reshape(1, cells, cells, WIDTH).permute(0, 3, 1, 2)
        mixed = convolution(planes, f"{block}.depthwise_conv", WIDTH, WIDTH, 7, group=WIDTH)
        mixed = mixed.permute(0, 2, 3, 1).reshape(-1, WIDTH)
        if layer == 1:
            x, mixed = x.take(kept), mixed.take(kept)
        mixed = layer_norm(mixed, f"{block}.layer_norm", WIDTH, 1e-6)
        mixed = graph.linear(mixed, f"{block}.pointwise_conv1", WIDTH, 1024).op("Gelu")
        x = x + graph.linear(mixed, f"{block}.pointwise_conv2", 1024, WIDTH) * graph.weight(
            f"{block}.scale", WIDTH
        )
    occlusion = graph.weight("occlusion_spatial_embedding_parameter", MEMORY) * graph.input("hidden", [1])
    graph.output(
        "memory", graph.linear(x, "memory_encoder.projection", WIDTH, MEMORY, precision="f32") + occlusion
    )
    return graph


class Rotary:
    """Turns vectors by their cell's place. One place past the last cell leaves them as they are."""

    def __init__(self, graph: Graph, cells: int) -> None:
        index = graph.count(cells * cells).reshape(-1, 1)
        rates = 10000.0 ** -(np.arange(64) / 64)
        turns = (index.op("Mod", cells).cast(FLOAT) * rates).join((index / cells).cast(FLOAT) * rates, axis=1)
        turns = turns.op("Pad", [0, 0, 1, 0])
        self.cos, self.sin = turns.op("Cos"), turns.op("Sin")

    def __call__(self, x: Value, places: Value) -> Value:
        # The operator refuses more tokens in a row than there are places, so each token is a row.
        arguments = places.reshape(-1, 1), self.cos, self.sin
        turned = x.reshape(-1, 1, WIDTH).op("RotaryEmbedding", *arguments, domain=CONTRIB, interleaved=1)
        return turned.reshape(-1, WIDTH)


def _attend(query: Value, key: Value, value: Value, width: int, bias: Value | None) -> Value:
    if bias is None:
        batched = query.reshape(1, -1, WIDTH), key.reshape(1, -1, WIDTH), value.reshape(1, -1, width)
        return attend(*batched, 1).reshape(-1, width)
    if query.graph.precision != "int8":
        return query.op("Gemm", key, bias, transB=1, alpha=WIDTH**-0.5).op("Softmax") @ value
    # What all keys share changes no weight, and would use up their range. Seven bits suit every CPU.
    key = key - key.op("ReduceMean", [0])
    scales = key.op("Abs").op("ReduceMax", [1]) / 63.0 + 1e-12
    levels = (key / scales).op("QuantizeLinear", 1.0, np.array(0, np.int8)).permute(1, 0)
    scales = scales.reshape(-1) * WIDTH**-0.5
    return query.op("DynamicQuantizeMatMul", levels, scales, None, bias, domain=CONTRIB).op("Softmax") @ value


def _bank(graph: Graph, cells: int) -> tuple[Value, Value, Value]:
    """The keys, values and places of the memories' cells, then of four tokens for each object pointer."""
    memory, places = graph.input("memory", ["memories", MEMORY]), graph.input("places", ["memories"], INT64)
    ages = graph.weight("memory_temporal_positional_encoding", 7, MEMORY).take(
        graph.input("ages", ["memories"], INT64)
    )
    keys = memory + sine_positions(graph, cells, cells, MEMORY).take(places) + ages

    pointers = graph.input("pointers", ["pointers", WIDTH]).reshape(-1, 4, MEMORY)
    turns = graph.input("pointer_ages", ["pointers"]).reshape(-1, 1, 1) * sine_rates(WIDTH // 2)
    code = turns.op("Sin").join(turns.op("Cos"), axis=2)
    code = graph.linear(code, "temporal_positional_encoding_projection_layer", WIDTH, MEMORY, precision="f32")
    values = pointers.reshape(-1, MEMORY)
    nowhere = graph.constant(cells * cells).op("Expand", values.op("Shape", end=1))
    return keys.join((pointers + code).reshape(-1, MEMORY)), memory.join(values), places.join(nowhere)


def memory_attention(name: str, precision: Precision, side: int, sparse: bool) -> Graph:
    """Gives `conditioned` [cells, 256].

    The sparse graph updates only the cells in `queries`; `nearest` tells each cell whose update it copies,
    and the biases are the logarithm of how many cells each query or key stands for.
    """
    graph, cells = Graph(name, precision), side // 16
    rotary = Rotary(graph, cells)
    everywhere = (
        graph.input("features", [cells * cells, WIDTH]) + sine_positions(graph, cells, cells, WIDTH) * 0.1
    )
    keys, values, places = _bank(graph, cells)
    queries = graph.input("queries", ["queries"], INT64) if sparse else graph.count(cells * cells)
    query_bias = graph.input("query_bias", ["queries"]) if sparse else None
    key_bias = graph.input("key_bias", ["keys"]) if sparse else None
    x = start = everywhere.take(queries) if sparse else everywhere
    for layer in range(4):
        block = f"memory_attention.layers.{layer}"
        normed = layer_norm(x, f"{block}.layer_norm1", WIDTH)
        q, k, v = (graph.linear(normed, f"{block}.self_attn.{part}_proj", WIDTH, WIDTH) for part in "qkv")
        attended = _attend(rotary(q, queries), rotary(k, queries), v, WIDTH, query_bias)
        x = x + graph.linear(attended, f"{block}.self_attn.o_proj", WIDTH, WIDTH)

        cross = f"{block}.cross_attn_image"
        q = graph.linear(layer_norm(x, f"{block}.layer_norm2", WIDTH), f"{cross}.q_proj", WIDTH, WIDTH)
        k = graph.linear(keys, f"{cross}.k_proj", MEMORY, WIDTH, precision="f32")
        attended = _attend(rotary(q, queries), rotary(k, places), values, MEMORY, key_bias)
        # Attention weights sum to 1, so the value projection can follow them, on a quarter of the width.
        out = graph.weight(f"{cross}.o_proj.weight", WIDTH, WIDTH).permute(1, 0)
        matrix = graph.weight(f"{cross}.v_proj.weight", WIDTH, MEMORY).permute(1, 0) @ out
        offset = graph.weight(f"{cross}.v_proj.bias", WIDTH) @ out + graph.weight(
            f"{cross}.o_proj.bias", WIDTH
        )
        x = x + (attended @ matrix + offset)

        hidden = graph.linear(layer_norm(x, f"{block}.layer_norm3", WIDTH), f"{block}.linear1", WIDTH, 2048)
        x = x + graph.linear(hidden.op("Relu"), f"{block}.linear2", 2048, WIDTH)
    if sparse:
        x = everywhere + (x - start).take(graph.input("nearest", [cells * cells], INT64))
    graph.output("conditioned", layer_norm(x, "memory_attention.layer_norm", WIDTH))
    return graph
