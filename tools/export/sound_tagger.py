"""The Audio Spectrogram Transformer, from up to 10.24 s of samples to a score for each AudioSet class."""

import numpy as np
import spectra
from graph import Graph, Precision, Value
from layers import attend, layer_norm

BODY = "audio_spectrogram_transformer"
WIDTH, HEADS, CLASSES = 768, 12, 527
FRAMES, BANDS = 1024, 128
TOKENS = 2 + 12 * 101
MEAN, SPREAD = -4.2677393, 2 * 4.5689974
EPSILON = 1e-12


def _features(samples: Value) -> Value:
    """Kaldi's filter bank, padded to the length that the model was trained on."""
    count = ((samples.op("Shape").take(0) - spectra.FRAME) / spectra.HOP + 1).op("Min", FRAMES)
    rows = spectra.frames(samples, count)
    rows = rows - rows.op("ReduceMean", [1])
    rows = rows - rows.cut(0, 1, axis=1).join(rows.cut(0, -1, axis=1), axis=1) * 0.97
    bands = spectra.htk_bands(spectra.power(rows, 512, spectra.FRAME - 1), BANDS, 20, 8000)
    logs = bands.op("Max", float(np.finfo(np.float32).eps)).op("Log")
    return (logs.op("Pad", [0, 0, FRAMES, 0]).cut(0, FRAMES) - MEAN) / SPREAD


def _layer(x: Value, name: str) -> Value:
    graph, normed = x.graph, layer_norm(x, f"{name}.layernorm_before", WIDTH, EPSILON)
    q, k, v = (
        graph.linear(normed, f"{name}.attention.attention.{part}", WIDTH, WIDTH)
        for part in ("query", "key", "value")
    )
    x = x + graph.linear(attend(q, k, v, HEADS), f"{name}.attention.output.dense", WIDTH, WIDTH)
    normed = layer_norm(x, f"{name}.layernorm_after", WIDTH, EPSILON)
    hidden = graph.linear(normed, f"{name}.intermediate.dense", WIDTH, 4 * WIDTH).op("Gelu")
    return x + graph.linear(hidden, f"{name}.output.dense", 4 * WIDTH, WIDTH)


def tagger(name: str, precision: Precision) -> Graph:
    graph, start = Graph(name, precision), f"{BODY}.embeddings"
    features = _features(graph.input("samples", ["count"]))
    graph.output("features", features)
    kernel = graph.weight(f"{start}.patch_embeddings.projection.weight", WIDTH, 1, 16, 16)
    offset = graph.weight(f"{start}.patch_embeddings.projection.bias", WIDTH)
    patches = features.permute(1, 0).reshape(1, 1, BANDS, FRAMES).op("Conv", kernel, offset, strides=[10, 10])
    first, second = (graph.weight(f"{start}.{part}_token", 1, 1, WIDTH) for part in ("cls", "distillation"))
    x = first.join(second, patches.reshape(1, WIDTH, -1).permute(0, 2, 1), axis=1)
    x = x + graph.weight(f"{start}.position_embeddings", TOKENS, WIDTH)
    for layer in range(12):
        x = _layer(x, f"{BODY}.encoder.layer.{layer}")
    pooled = layer_norm(x.cut(0, 2, axis=1), f"{BODY}.layernorm", WIDTH, EPSILON).op("ReduceMean", [1])
    pooled = layer_norm(pooled, "classifier.layernorm", WIDTH, EPSILON).reshape(1, WIDTH)
    graph.output("scores", graph.linear(pooled, "classifier.dense", WIDTH, CLASSES).op("Sigmoid"))
    return graph
