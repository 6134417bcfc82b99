"""SigLIP 2's two towers. SmolVLM2's vision tower has the same shape."""

from graph import FLOAT, UINT8, Graph, Precision, Value
from layers import attention, layer_norm

WIDTH = 768
HEADS = 12
TEXT_LENGTH = 64
HEAD = "vision_model.head"


def _feed_forward(x: Value, name: str, norm: str) -> Value:
    graph = x.graph
    hidden = graph.linear(layer_norm(x, norm, WIDTH, 1e-6), f"{name}.fc1", WIDTH, 4 * WIDTH)
    # A few of these activations are hundreds of times the rest, which one scale cannot hold.
    precision: Precision | None = "rows" if graph.precision == "int8" else None
    return x + graph.linear(
        hidden.op("Gelu", approximate="tanh"), f"{name}.fc2", 4 * WIDTH, WIDTH, precision=precision
    )


def _layers(x: Value, tower: str) -> Value:
    for layer in range(12):
        name = f"{tower}.encoder.layers.{layer}"
        normed = layer_norm(x, f"{name}.layer_norm1", WIDTH, 1e-6)
        x = x + attention(f"{name}.self_attn", normed, normed, normed, WIDTH, HEADS)
        x = _feed_forward(x, f"{name}.mlp", f"{name}.layer_norm2")
    return x


def vision_tower(graph: Graph, tower: str, side: int) -> Value:
    """From the input `pixels` to one token a 16-pixel patch, as [1, patches, 768]."""
    grid = side // 16
    pixels = (
        graph.input("pixels", [side, side, 3], UINT8).reshape(grid, 16, grid, 16, 3).permute(0, 2, 4, 1, 3)
    )
    patches = pixels.reshape(1, grid * grid, -1).cast(FLOAT) * (2 / 255) - 1.0
    x = graph.linear(patches, f"{tower}.embeddings.patch_embedding", 3 * 16 * 16, WIDTH, precision="f32")
    x = x + graph.weight(f"{tower}.embeddings.position_embedding.weight", grid * grid, WIDTH)
    return layer_norm(_layers(x, tower), f"{tower}.post_layernorm", WIDTH, 1e-6)


def _embedding(attended: Value) -> Value:
    pooled = attended.graph.linear(attended, f"{HEAD}.attention.out_proj", WIDTH, WIDTH)
    return _feed_forward(pooled, f"{HEAD}.mlp", f"{HEAD}.layernorm").op("LpNormalization")


def _pooled(x: Value) -> Value:
    """The head's attention. It has one fixed query, so no patch needs a key or a value of its own."""
    graph, each = x.graph, WIDTH // HEADS
    matrices = graph.weight(f"{HEAD}.attention.in_proj_weight", 3, HEADS, each, WIDTH)
    offsets = graph.weight(f"{HEAD}.attention.in_proj_bias", 3, HEADS, each, 1)
    query = matrices.take(0) @ graph.weight(f"{HEAD}.probe", WIDTH, 1) + offsets.take(0)
    probes: Value = (query.permute(0, 2, 1) @ matrices.take(1)).reshape(HEADS, WIDTH) * each**-0.5
    means = (probes @ x.permute(1, 0)).op("Softmax") @ x
    return (matrices.take(2) @ means.reshape(HEADS, WIDTH, 1) + offsets.take(2)).reshape(1, WIDTH)


def image_encoder(name: str, precision: Precision) -> Graph:
    graph = Graph(name, precision)
    x = vision_tower(graph, "vision_model", 224)
    graph.output("embedding", _embedding(_pooled(x.reshape(-1, WIDTH))))
    graph.output("tokens", x)
    return graph


def patch_encoder(name: str, precision: Precision) -> Graph:
    """From the image encoder's `tokens`, the embedding that the head gives if it attends to one patch alone."""
    graph = Graph(name, precision)
    matrix = graph.weight(f"{HEAD}.attention.in_proj_weight", 3, WIDTH, WIDTH).take(2).permute(1, 0)
    offset = graph.weight(f"{HEAD}.attention.in_proj_bias", 3, WIDTH).take(2)
    graph.output("embeddings", _embedding(graph.input("tokens", ["patches", WIDTH]) @ matrix + offset))
    return graph


def text_encoder(name: str, precision: Precision) -> Graph:
    """Takes the tokens' embeddings: the table is most of the model, and a sentence needs few rows of it."""
    graph = Graph(name, precision)
    x = graph.input("tokens", [1, TEXT_LENGTH, WIDTH])
    x = x + graph.weight("text_model.embeddings.position_embedding.weight", TEXT_LENGTH, WIDTH)
    last = _layers(x, "text_model").cut(TEXT_LENGTH - 1, TEXT_LENGTH, axis=1)
    last = layer_norm(last, "text_model.final_layer_norm", WIDTH, 1e-6)
    graph.output("embedding", graph.linear(last, "text_model.head", WIDTH, WIDTH).op("LpNormalization"))
    return graph
