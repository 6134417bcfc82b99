"""MiniLM, a small BERT, which embeds a sentence for the judge."""

from graph import Graph, Precision
from layers import attend, layer_norm

WIDTH = 384
HEADS = 12
EPSILON = 1e-12


def encoder(name: str, precision: Precision) -> Graph:
    """For the embeddings of `tokens`, gives their last `states`."""
    graph = Graph(name, precision)
    tokens = graph.input("tokens", ["count", WIDTH])
    positions = graph.weight("embeddings.position_embeddings.weight", 512, WIDTH)
    x = tokens + positions.take(graph.count(tokens.op("Shape").take(0)))
    x = x + graph.weight("embeddings.token_type_embeddings.weight", 2, WIDTH).cut(0, 1)
    x = layer_norm(x, "embeddings.LayerNorm", WIDTH, EPSILON).reshape(1, -1, WIDTH)
    for layer in range(6):
        block = f"encoder.layer.{layer}"
        q, k, v = (
            graph.linear(x, f"{block}.attention.self.{part}", WIDTH, WIDTH)
            for part in ("query", "key", "value")
        )
        x = x + graph.linear(attend(q, k, v, HEADS), f"{block}.attention.output.dense", WIDTH, WIDTH)
        x = layer_norm(x, f"{block}.attention.output.LayerNorm", WIDTH, EPSILON)
        hidden = graph.linear(x, f"{block}.intermediate.dense", WIDTH, 4 * WIDTH).op("Gelu")
        x = x + graph.linear(hidden, f"{block}.output.dense", 4 * WIDTH, WIDTH)
        x = layer_norm(x, f"{block}.output.LayerNorm", WIDTH, EPSILON)
    graph.output("states", x.reshape(-1, WIDTH))
    return graph
