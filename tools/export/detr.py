"""DETR with a ResNet-50 backbone, for a picture of any size."""

import numpy as np
from graph import UINT8, Graph, Precision, Value
from layers import IMAGENET_MEAN, IMAGENET_STD, attention, layer_norm, sine_positions, standardised
from resnet import Bytes, Floats, backbone

WIDTH = 256
QUERIES = 100


def _attend(x: Value, name: str, query: Value, key: Value, value: Value) -> Value:
    return layer_norm(x + attention(name, query, key, value, WIDTH, 8), f"{name}_layer_norm", WIDTH)


def _feed_forward(x: Value, name: str) -> Value:
    hidden = x.graph.linear(x, f"{name}.fc1", WIDTH, 2048).op("Relu")
    return layer_norm(
        x + x.graph.linear(hidden, f"{name}.fc2", 2048, WIDTH), f"{name}.final_layer_norm", WIDTH
    )


def detector(name: str, precision: Precision) -> Graph:
    """Gives `classes` [100, 92], the last meaning no object, and `boxes` as centre and size from 0 to 1."""
    # The transformer's outliers do not survive 8 bits.
    graph, layers = Graph(name, "f32"), Bytes() if precision == "int8" else Floats()
    pixels = standardised(graph.input("pixels", ["height", "width", 3], UINT8), IMAGENET_MEAN, IMAGENET_STD)
    planes = graph.linear(backbone(pixels, layers).permute(0, 2, 3, 1), "model.input_projection", 2048, WIDTH)
    shape = planes.op("Shape")
    image, positions = (
        planes.reshape(1, -1, WIDTH),
        sine_positions(graph, shape.take(1), shape.take(2), WIDTH),
    )
    for layer in range(6):
        block, placed = f"model.encoder.layers.{layer}", image + positions
        image = _feed_forward(_attend(image, f"{block}.self_attn", placed, placed, image), block)

    slots, keys = graph.weight("model.query_position_embeddings.weight", 1, QUERIES, WIDTH), image + positions
    x = graph.constant(np.zeros(1)).op("Expand", [1, QUERIES, WIDTH])
    for layer in range(6):
        block, placed = f"model.decoder.layers.{layer}", x + slots
        x = _attend(x, f"{block}.self_attn", placed, placed, x)
        x = _feed_forward(_attend(x, f"{block}.encoder_attn", x + slots, keys, image), block)
    x = layer_norm(x, "model.decoder.layernorm", WIDTH)
    graph.output("classes", graph.linear(x, "class_labels_classifier", WIDTH, 92).op("Softmax"))
    for layer in range(2):
        x = graph.linear(x, f"bbox_predictor.layers.{layer}", WIDTH, WIDTH).op("Relu")
    graph.output("boxes", graph.linear(x, "bbox_predictor.layers.2", WIDTH, 4).op("Sigmoid"))
    return graph
