"""flan-t5-small with the heads that `tools/planner` trains. The adapter is added to its weights as they are prepared."""

import numpy as np
from graph import FLOAT, INT64, Graph, Precision, Value

WIDTH, HEADS, HEAD, HIDDEN, LAYERS = 512, 6, 64, 1024, 8
KEYWORDS, POINTER = 114, 96
LONGEST = 512


def _norm(x: Value, name: str) -> Value:
    return x.op("SimplifiedLayerNormalization", x.graph.weight(f"{name}.weight", WIDTH), epsilon=1e-6)


def _position_bias(x: Value, stack: str) -> Value:
    """What each head adds for the distance between two tokens. The decoder sees none that come later."""
    graph, is_causal, distances = x.graph, stack == "decoder", np.arange(-LONGEST, LONGEST)
    count, apart = 32 if is_causal else 16, np.abs(distances)
    far = count // 2 + (np.log(2 * apart.clip(1) / count) / np.log(256 / count) * (count // 2) + 1e-6).astype(
        int
    )
    buckets = np.where(apart < count // 2, apart, far.clip(max=count - 1)) + 16 * (distances > 0) * (
        not is_causal
    )
    weights = graph.weight(f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight", 32, HEADS)
    table = weights.take(buckets.astype(np.int32)) + -1e9 * (distances[:, None] > 0) * is_causal
    places = graph.count(x.op("Shape").take(0))
    return table.take(places - places.reshape(-1, 1) + LONGEST).permute(2, 0, 1)


def _attention(name: str, x: Value, others: Value, bias: Value | float) -> Value:
    query, key, value = (
        x.graph.linear(given, f"{name}.{part}", WIDTH, HEADS * HEAD, bias=False).reshape(-1, HEADS, HEAD)
        for part, given in zip("qkv", (x, others, others), strict=True)
    )
    shares = (query.permute(1, 0, 2) @ key.permute(1, 2, 0) + bias).op("Softmax")
    attended = (shares @ value.permute(1, 0, 2)).permute(1, 0, 2).reshape(-1, HEADS * HEAD)
    return x.graph.linear(attended, f"{name}.o", HEADS * HEAD, WIDTH, bias=False)


def _stack(stack: str, x: Value, encoded: Value | None = None) -> Value:
    graph, bias = x.graph, _position_bias(x, stack)
    for layer in range(LAYERS):
        block = f"{stack}.block.{layer}.layer"
        normed = _norm(x, f"{block}.0.layer_norm")
        x = x + _attention(f"{block}.0.SelfAttention", normed, normed, bias)
        if encoded:
            x = x + _attention(f"{block}.1.EncDecAttention", _norm(x, f"{block}.1.layer_norm"), encoded, 0.0)
        last = f"{block}.{2 if encoded else 1}"
        normed = _norm(x, f"{last}.layer_norm")
        gate, up = (
            graph.linear(normed, f"{last}.DenseReluDense.wi_{part}", WIDTH, HIDDEN, bias=False)
            for part in range(2)
        )
        hidden = gate.op("Gelu", approximate="tanh") * up
        x = x + graph.linear(hidden, f"{last}.DenseReluDense.wo", HIDDEN, WIDTH, bias=False)
    return _norm(x, f"{stack}.final_layer_norm")


def encoder(name: str, precision: Precision) -> Graph:
    """For the embeddings of `tokens`, gives their `states`."""
    graph = Graph(name, precision)
    graph.output("states", _stack("encoder", graph.input("tokens", ["count", WIDTH], FLOAT)))
    return graph


def decoder(name: str, precision: Precision) -> Graph:
    """Gives the `logits` of the step after some `steps`, for an input whose words begin at the tokens `places`.

    Steps are numbered through the keywords, then the words as a quote's first, and then the words as its last.
    """
    graph = Graph(name, precision)
    states = graph.input("states", ["count", WIDTH])
    words, roles = (
        states.take(graph.input("places", ["words"], INT64)),
        graph.weight("planner.roles", 2, WIDTH),
    )
    table = graph.weight("planner.read", KEYWORDS, WIDTH).join(
        *(words * 4.0 + roles.take(at) for at in range(2))
    )
    given = table.take(graph.input("steps", ["steps"], INT64)) * graph.weight("planner.size", 1)
    last = _stack("decoder", given, states).take([-1])
    queries = graph.linear(last, "planner.queries", WIDTH, 2 * POINTER, False, "f32").reshape(2, POINTER, 1)
    keys = graph.linear(words, "planner.keys", WIDTH, 2 * POINTER, False, "f32").reshape(-1, 2, POINTER)
    keywords = graph.linear(last, "planner.written", WIDTH, KEYWORDS, False, "f32")
    graph.output("logits", keywords.reshape(-1).join((keys.permute(1, 0, 2) @ queries).reshape(-1)))
    return graph
