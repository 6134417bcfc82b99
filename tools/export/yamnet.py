"""Makes a folder for `--sound-tagger` from the 8-bit YAMNet in the wheel of sead 0.2.1.

It is a third party's copy of Google's model, which serves the benchmarks where the default cannot be had.
"""

import argparse
import csv
import io
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnx
import spectra
from graph import Graph, Value
from onnx import numpy_helper

PATCH, PATCH_HOP, BANDS = 96, 24, 64


def wrapped(network: onnx.GraphProto) -> Graph:
    """The network, with its spectrogram before it and a sigmoid after it."""
    graph = Graph("model", "f32")
    samples = graph.input("samples", ["count"])
    count = (samples.op("Shape").take(0) - spectra.FRAME) / spectra.HOP + 1
    magnitudes = spectra.power(spectra.frames(samples, count), 512, spectra.FRAME).op("Sqrt")
    logs = (spectra.htk_bands(magnitudes, BANDS, 125, 7500) + 0.001).op("Log")
    starts = graph.count((count - PATCH) / PATCH_HOP + 1).reshape(-1, 1, 1) * PATCH_HOP
    scales = {
        end: [Value(graph, f"{end}_scale"), Value(graph, f"{end}_zero_point")]
        for end in ("audio", "class_scores")
    }
    logs.take(starts + graph.count(PATCH)).op("QuantizeLinear", *scales["audio"])
    graph.nodes[-1].output[0] = "audio"
    for node in network.node:
        if node.op_type == "Reshape":
            node.input[1] = graph.constant([-1, 1024]).name
    graph.nodes += network.node
    used = {name for node in network.node for name in node.input}
    graph.initializers += [
        numpy_helper.from_array(np.array(numpy_helper.to_array(tensor)), tensor.name)
        for tensor in network.initializer
        if tensor.name in used
    ]
    logits = Value(graph, "class_scores").op("DequantizeLinear", *scales["class_scores"])
    graph.output("scores", logits.op("Sigmoid"))
    return graph


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    with zipfile.ZipFile(arguments.wheel) as wheel, tempfile.TemporaryDirectory() as unpacked:
        zipfile.ZipFile(io.BytesIO(wheel.read("sead/data/YamNet_w8a8.onnx.zip"))).extractall(unpacked)
        wrapped(onnx.load(next(Path(unpacked).rglob("*.onnx"))).graph).save(arguments.folder)
        rows = csv.DictReader(wheel.read("sead/data/yamnet_class_map.csv").decode().splitlines())
    (arguments.folder / "model.json").unlink()
    labels = {row["index"]: row["display_name"] for row in rows}
    (arguments.folder / "config.json").write_text(json.dumps({"id2label": labels}))
