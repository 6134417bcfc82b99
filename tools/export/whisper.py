"""Whisper base: the encoder, from 30 s of samples, and one step of the decoder for a batch of texts."""

import math

import numpy as np
import spectra
from graph import Graph, Precision, Value
from layers import attend, layer_norm

WIDTH, LAYERS, HEADS, HEAD = 512, 6, 8, 64
FRAMES, BANDS, PLACES = 3000, 80, 1500
VOCABULARY = 51865
# For each layer, the heads whose attention follows the words in time, from the publisher's settings.
ALIGNED = {3: [1], 4: [2, 3, 7], 5: [1, 2, 4, 6]}


def _features(samples: Value) -> Value:
    rows = spectra.frames(samples.op("Pad", [spectra.FRAME // 2] * 2, mode="reflect"), FRAMES)
    # Slaney's scale: 15 even steps up to 1 kHz, and even ratios above.
    ratio = math.log(6.4) / 27
    mels = np.linspace(0, 15 + math.log(8) / ratio, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(ratio * (mels - 15)))
    spectrum, places = spectra.power(rows, spectra.FRAME, spectra.FRAME), np.linspace(0, 8000, 201)
    bands = spectra.triangles(spectrum, places, edges, 2 / (edges[2:] - edges[:-2]))
    logs = bands.op("Max", 1e-10).op("Log") / math.log(10)
    return (logs.op("Max", logs.op("ReduceMax") - 8.0) + 4.0) / 4.0


def _project(x: Value, name: str, part: str) -> Value:
    return x.graph.linear(x, f"{name}.{part}_proj", WIDTH, WIDTH, bias=part != "k")


def _feed_forward(x: Value, name: str) -> Value:
    hidden = x.graph.linear(layer_norm(x, f"{name}.final_layer_norm", WIDTH), f"{name}.fc1", WIDTH, 4 * WIDTH)
    return x + x.graph.linear(hidden.op("Gelu"), f"{name}.fc2", 4 * WIDTH, WIDTH)


def encoder(name: str, precision: Precision) -> Graph:
    """Gives the keys and values that each layer of the decoder attends to."""
    graph = Graph(name, precision)
    x = _features(graph.input("samples", [FRAMES * spectra.HOP])).permute(1, 0).reshape(1, BANDS, FRAMES)
    for stride, inputs in ((1, BANDS), (2, WIDTH)):
        kernel = graph.weight(f"model.encoder.conv{stride}.weight", WIDTH, inputs, 3)
        offset = graph.weight(f"model.encoder.conv{stride}.bias", WIDTH)
        x = x.op("Conv", kernel, offset, pads=[1, 1], strides=[stride]).op("Gelu")
    x = x.permute(0, 2, 1) + graph.weight("model.encoder.embed_positions.weight", PLACES, WIDTH)
    for layer in range(LAYERS):
        block = f"model.encoder.layers.{layer}"
        normed = layer_norm(x, f"{block}.self_attn_layer_norm", WIDTH)
        q, k, v = (_project(normed, f"{block}.self_attn", part) for part in "qkv")
        x = _feed_forward(x + _project(attend(q, k, v, HEADS), f"{block}.self_attn", "out"), block)
    x = layer_norm(x, "model.encoder.layer_norm", WIDTH)
    for layer in range(LAYERS):
        for index, part in enumerate("kv"):
            table = _project(x, f"model.decoder.layers.{layer}.encoder_attn", part)
            graph.output(f"heard_{2 * layer + index}", table.reshape(PLACES, HEADS, HEAD).permute(1, 0, 2))
    return graph


def decoder(name: str, precision: Precision) -> Graph:
    """Reads one more token of each text. Gives the next one's `logits`, and its `focus` on the sound."""
    graph, focus = Graph(name, precision), []
    x = graph.input("tokens", ["texts", WIDTH]) + graph.input("place", [1, WIDTH])
    for layer in range(LAYERS):
        block, tables = f"model.decoder.layers.{layer}", (2 * layer, 2 * layer + 1)
        normed = layer_norm(x, f"{block}.self_attn_layer_norm", WIDTH)
        q, *new = (_project(normed, f"{block}.self_attn", part).reshape(-1, HEADS, 1, HEAD) for part in "qkv")
        k, v = (
            graph.input(f"past_{table}", ["texts", HEADS, "past", HEAD]).join(row, axis=2)
            for table, row in zip(tables, new, strict=True)
        )
        graph.output(f"cache_{tables[0]}", k)
        graph.output(f"cache_{tables[1]}", v)
        attended = (q @ k.permute(0, 1, 3, 2) * HEAD**-0.5).op("Softmax") @ v
        x = x + _project(attended.reshape(-1, WIDTH), f"{block}.self_attn", "out")

        q = _project(layer_norm(x, f"{block}.encoder_attn_layer_norm", WIDTH), f"{block}.encoder_attn", "q")
        k, v = (graph.input(f"heard_{table}", [HEADS, PLACES, HEAD]) for table in tables)
        weights = (q.reshape(-1, HEADS, HEAD).permute(1, 0, 2) @ k.permute(0, 2, 1) * HEAD**-0.5).op(
            "Softmax"
        )
        focus += [weights.take(ALIGNED[layer])] if layer in ALIGNED else []
        attended = (weights @ v).permute(1, 0, 2).reshape(-1, WIDTH)
        x = _feed_forward(x + _project(attended, f"{block}.encoder_attn", "out"), block)
    x = layer_norm(x, "model.decoder.layer_norm", WIDTH)
    graph.output("logits", graph.linear(x, "model.decoder.embed_tokens", WIDTH, VOCABULARY, bias=False))
    graph.output("focus", focus[0].join(*focus[1:]).op("ReduceMean", [0]))
    return graph
