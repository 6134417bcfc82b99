"""SAM 2.1's prompt encoder and mask decoder, with the object pointer and the occlusion score."""

import math

from graph import FLOAT, INT64, Graph, Precision, Value
from layers import attend, layer_norm

WIDTH = 256
DECODER = "mask_decoder"


def _fourier(points: Value, table: str) -> Value:
    turns = (
        (points * 2.0 - 1.0) @ points.graph.weight(f"{table}.positional_embedding", 2, 128) * (2 * math.pi)
    )
    return turns.op("Sin").join(turns.op("Cos"), axis=-1)


def _tokens(graph: Graph) -> Value:
    """Labels: 0 a click outside, 1 a click inside, 2 and 3 a box's corners, 4 no point."""
    points, labels = graph.input("points", ["points", 2]), graph.input("labels", ["points"], INT64)
    kinds = graph.weight("prompt_encoder.point_embed.weight", 4, WIDTH)
    kinds = kinds.join(graph.weight("prompt_encoder.not_a_point_embed.weight", 1, WIDTH))
    is_point = labels.op("Less", 4).cast(FLOAT).reshape(-1, 1)
    prompts = _fourier(points, "prompt_encoder.shared_embedding") * is_point + kinds.take(labels)
    score, quality, masks = (
        graph.weight(f"{DECODER}.{name}.weight", rows, WIDTH)
        for name, rows in (("obj_score_token", 1), ("iou_token", 1), ("mask_tokens", 4))
    )
    return score.join(quality, masks, prompts)


def _image_positions(graph: Graph, cells: int) -> Value:
    index = graph.count(cells * cells).reshape(-1, 1)
    places = index.op("Mod", cells).join(index / cells, axis=1).cast(FLOAT)
    return _fourier((places + 0.5) / float(cells), "shared_image_embedding")


def _head(x: Value, name: str, outputs: int) -> Value:
    for layer in ("proj_in", "layers.0"):
        x = x.graph.linear(x, f"{name}.{layer}", WIDTH, WIDTH, precision="f32").op("Relu")
    return x.graph.linear(x, f"{name}.proj_out", WIDTH, outputs, precision="f32")


def _attention(name: str, query: Value, key: Value, value: Value, inner: int, image: str = "") -> Value:
    """`image` names the projections that run over the whole picture: only those are worth quantising."""

    def project(x: Value, part: str, inputs: int, outputs: int) -> Value:
        return x.graph.linear(
            x, f"{name}.{part}_proj", inputs, outputs, precision=None if part in image else "f32"
        )

    q, k, v = (
        project(x, part, WIDTH, inner).reshape(1, -1, inner)
        for part, x in zip("qkv", (query, key, value), strict=True)
    )
    return project(attend(q, k, v, 8).reshape(-1, inner), "o", inner, WIDTH)


def _two_way(prompt: Value, image: Value, positions: Value) -> tuple[Value, Value]:
    graph, tokens = prompt.graph, prompt
    for layer in range(2):
        name = f"{DECODER}.transformer.layers.{layer}"
        placed = tokens + prompt if layer else tokens
        attended = _attention(f"{name}.self_attn", placed, placed, tokens, WIDTH)
        tokens = layer_norm(tokens + attended if layer else attended, f"{name}.layer_norm1", WIDTH)
        keys = image + positions
        attended = _attention(f"{name}.cross_attn_token_to_image", tokens + prompt, keys, image, 128, "kv")
        tokens = layer_norm(tokens + attended, f"{name}.layer_norm2", WIDTH)
        hidden = graph.linear(tokens, f"{name}.mlp.proj_in", WIDTH, 2048, precision="f32").op("Relu")
        hidden = graph.linear(hidden, f"{name}.mlp.proj_out", 2048, WIDTH, precision="f32")
        tokens = layer_norm(tokens + hidden, f"{name}.layer_norm3", WIDTH)
        attended = _attention(f"{name}.cross_attn_image_to_token", keys, tokens + prompt, tokens, 128, "qo")
        image = layer_norm(image + attended, f"{name}.layer_norm4", WIDTH)
    name = f"{DECODER}.transformer"
    attended = _attention(
        f"{name}.final_attn_token_to_image", tokens + prompt, image + positions, image, 128, "kv"
    )
    return layer_norm(tokens + attended, f"{name}.layer_norm_final_attn", WIDTH), image


def _upscale(x: Value, detail: Value, name: str, inputs: int, outputs: int) -> Value:
    """A 2x2 transposed convolution as one product, which leaves each token's four children in Z-order."""
    matrix = x.graph.weight(f"{name}.weight", inputs, outputs, 4).permute(0, 2, 1).reshape(inputs, -1)
    offset = x.graph.weight(f"{name}.bias", outputs).op("Tile", [4])
    return (x @ matrix + offset).reshape(-1, outputs) + detail.reshape(-1, outputs)


def decoder(name: str, precision: Precision, side: int) -> Graph:
    """Points run from 0 to 1. `fresh` is 1 for features that have not been through memory attention."""
    graph, cells = Graph(name, precision), side // 16
    features = graph.input("features", [cells * cells, WIDTH])
    half, quarter = (
        graph.input("half", [cells * cells, 4 * 64]),
        graph.input("quarter", [cells * cells, 16 * 32]),
    )
    offset = graph.weight("no_memory_embedding", WIDTH) * graph.input("fresh", [1])
    image = features + (offset + graph.weight("prompt_encoder.no_mask_embed.weight", WIDTH))
    tokens, image = _two_way(_tokens(graph), image, _image_positions(graph, cells))

    pixels = _upscale(image, half, f"{DECODER}.upscale_conv1", WIDTH, 64)
    pixels = layer_norm(pixels, f"{DECODER}.upscale_layer_norm", 64, 1e-6).op("Gelu")
    pixels = _upscale(pixels, quarter, f"{DECODER}.upscale_conv2", 64, 32).op("Gelu")
    first, *others = (
        _head(tokens.cut(2 + mask, 3 + mask), f"{DECODER}.output_hypernetworks_mlps.{mask}", 32)
        for mask in range(4)
    )
    raster = graph.count(16 * cells * cells).reshape(cells, cells, 2, 2, 2, 2).permute(0, 2, 4, 1, 3, 5)
    masks = (pixels @ first.join(*others).permute(1, 0)).take(raster.reshape(-1))
    graph.output("masks", masks.permute(1, 0))
    graph.output("qualities", _head(tokens.cut(1, 2), f"{DECODER}.iou_prediction_head", 4).op("Sigmoid"))
    presence = _head(tokens.cut(0, 1), f"{DECODER}.pred_obj_score_head", 1)
    graph.output("presence", presence)
    pointers = _head(tokens.cut(2, 6), "object_pointer_proj", WIDTH)
    graph.output(
        "pointers",
        presence.op("Greater", 0.0).op("Where", pointers, graph.weight("no_object_pointer", 1, WIDTH)),
    )
    return graph
