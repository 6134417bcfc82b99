"""SmolVLM2-500M: the picture encoder, and the decoder with its key-value cache."""

import numpy as np
from graph import CONTRIB, FLOAT, HALF, INT32, Graph, Precision, Value
from siglip import vision_tower

WIDTH = 960
LAYERS = 32
HEADS, KV_HEADS, HEAD = 15, 5, 64
CONTEXT = 8192
VOCABULARY = 49280


def picture_encoder(name: str, precision: Precision) -> Graph:
    """One 512-pixel picture to 64 tokens."""
    graph = Graph(name, precision)
    patches = vision_tower(graph, "model.vision_model", 512)
    groups = patches.reshape(8, 4, 8, 4 * 768).permute(0, 2, 1, 3).reshape(64, -1)
    connector = "model.connector.modality_projection.proj"
    graph.output("tokens", graph.linear(groups, connector, 16 * 768, WIDTH, bias=False))
    return graph


def _rms_norm(x: Value, name: str) -> Value:
    return x.op("SimplifiedLayerNormalization", x.graph.weight(f"{name}.weight", WIDTH), epsilon=1e-5)


def decoder(name: str, precision: Precision, half_attention: bool = False) -> Graph:
    """Reads `tokens` after those in the cache, and gives the next token's `logits` and the longer cache.

    CUDA has `GroupQueryAttention` only in 16 bits, so it needs `half_attention`.
    """

    def narrowed(*values: Value) -> list[Value]:
        return [value.cast(HALF) if half_attention else value for value in values]

    graph = Graph(name, precision)
    x, length = graph.input("tokens", [1, "new", WIDTH]), graph.input("length", [1], INT32)
    turns = graph.count(CONTEXT).cast(FLOAT).reshape(-1, 1) * 100000.0 ** -(np.arange(0, HEAD, 2) / HEAD)
    places = [length - np.ones(1, np.int32), length, *narrowed(turns.op("Cos"), turns.op("Sin"))]
    for layer in range(LAYERS):
        block = f"model.text_model.layers.{layer}"
        normed = _rms_norm(x, f"{block}.input_layernorm")
        projected = [
            graph.linear(normed, f"{block}.self_attn.{part}_proj", WIDTH, heads * HEAD, bias=False)
            for part, heads in zip("qkv", (HEADS, KV_HEADS, KV_HEADS), strict=True)
        ]
        past = [graph.input(f"past_{2 * layer + part}", [1, KV_HEADS, "past", HEAD]) for part in range(2)]
        layout = {"num_heads": HEADS, "kv_num_heads": KV_HEADS, "do_rotary": 1}
        results = graph.node(
            "GroupQueryAttention", [*narrowed(*projected, *past), *places], 3, domain=CONTRIB, **layout
        )
        attended, *cache = (value.cast(FLOAT) if half_attention else value for value in results)
        for part, value in enumerate(cache):
            graph.output(f"cache_{2 * layer + part}", value)
        x = x + graph.linear(attended, f"{block}.self_attn.o_proj", WIDTH, WIDTH, bias=False)
        normed = _rms_norm(x, f"{block}.post_attention_layernorm")
        gate, up = (
            graph.linear(normed, f"{block}.mlp.{part}_proj", WIDTH, 2560, bias=False)
            for part in ("gate", "up")
        )
        x = x + graph.linear(
            gate * gate.op("Sigmoid") * up, f"{block}.mlp.down_proj", 2560, WIDTH, bias=False
        )
    last = _rms_norm(x.take([-1], axis=1), "model.text_model.norm")
    graph.output("logits", graph.linear(last, "lm_head", WIDTH, VOCABULARY, bias=False))
    return graph
