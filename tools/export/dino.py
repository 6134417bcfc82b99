"""DINOv2's small vision transformer, whose features tell one instance from another."""

from graph import UINT8, Graph, Precision, Value
from layers import IMAGENET_MEAN, IMAGENET_STD, attend, layer_norm, standardised

WIDTH = 384
HEADS = 6
PATCH = 14
GRID = 16
TRAINED_GRID = 37


def _tokens(graph: Graph) -> Value:
    pixels = graph.input("pixels", [GRID * PATCH, GRID * PATCH, 3], UINT8)
    planes = standardised(pixels, IMAGENET_MEAN, IMAGENET_STD).reshape(3, GRID, PATCH, GRID, PATCH)
    patches = planes.permute(1, 3, 0, 2, 4).reshape(GRID * GRID, -1)
    x = graph.linear(patches, "embeddings.patch_embeddings.projection", 3 * PATCH**2, WIDTH, precision="f32")
    table = graph.weight("embeddings.position_embeddings", TRAINED_GRID**2 + 1, WIDTH)
    positions = table.cut(1, TRAINED_GRID**2 + 1).permute(1, 0).reshape(1, WIDTH, TRAINED_GRID, TRAINED_GRID)
    positions = positions.op("Resize", None, None, [1, WIDTH, GRID, GRID], mode="cubic")
    first = graph.weight("embeddings.cls_token", 1, WIDTH) + table.cut(0, 1)
    return first.join(x + positions.reshape(WIDTH, -1).permute(1, 0)).reshape(1, -1, WIDTH)


def encoder(name: str, precision: Precision) -> Graph:
    """Gives `tokens` [257, 384]: the whole picture's, then each patch's in reading order."""
    graph = Graph(name, precision)
    x = _tokens(graph)
    for layer in range(12):
        block = f"encoder.layer.{layer}"
        scales = [graph.weight(f"{block}.layer_scale{step}.lambda1", WIDTH) for step in (1, 2)]
        normed = layer_norm(x, f"{block}.norm1", WIDTH, 1e-6)
        q, k, v = (
            graph.linear(normed, f"{block}.attention.attention.{part}", WIDTH, WIDTH)
            for part in ("query", "key", "value")
        )
        x = (
            x
            + graph.linear(attend(q, k, v, HEADS), f"{block}.attention.output.dense", WIDTH, WIDTH)
            * scales[0]
        )
        hidden = graph.linear(
            layer_norm(x, f"{block}.norm2", WIDTH, 1e-6), f"{block}.mlp.fc1", WIDTH, 4 * WIDTH
        )
        x = x + graph.linear(hidden.op("Gelu"), f"{block}.mlp.fc2", 4 * WIDTH, WIDTH) * scales[1]
    graph.output("tokens", layer_norm(x, "layernorm", WIDTH, 1e-6))
    return graph
