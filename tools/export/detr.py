"""DETR with a ResNet-50 backbone, for a picture of any size."""

import numpy as np
from graph import UINT8, Graph, Precision, Value
from layers import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    attention,
    convolution,
    layer_norm,
    sine_positions,
    standardised,
)

WIDTH = 256
QUERIES = 100
RESNET = "model.backbone.conv_encoder.model"


def _normed_convolution(
    x: Value, name: str, norm: str, inputs: int, outputs: int, kernel: int, stride: int
) -> Value:
    x = convolution(x, f"{RESNET}.{name}", inputs, outputs, kernel, bias=False, strides=[stride, stride])
    parts = ("weight", "bias", "running_mean", "running_var")
    return x.op("BatchNormalization", *(x.graph.weight(f"{RESNET}.{norm}.{part}", outputs) for part in parts))


def _resnet(pixels: Value) -> Value:
    x = _normed_convolution(pixels, "conv1", "bn1", 3, 64, 7, 2).op("Relu")
    x, inputs = x.op("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for stage, length in enumerate((3, 4, 6, 3)):
        inner = 64 << stage
        for place in range(length):
            name, stride = f"layer{stage + 1}.{place}", 2 if stage and not place else 1
            y = _normed_convolution(x, f"{name}.conv1", f"{name}.bn1", inputs, inner, 1, 1).op("Relu")
            y = _normed_convolution(y, f"{name}.conv2", f"{name}.bn2", inner, inner, 3, stride).op("Relu")
            y = _normed_convolution(y, f"{name}.conv3", f"{name}.bn3", inner, 4 * inner, 1, 1)
            if not place:
                x = _normed_convolution(
                    x, f"{name}.downsample.0", f"{name}.downsample.1", inputs, 4 * inner, 1, stride
                )
            x, inputs = (y + x).op("Relu"), 4 * inner
    return x


def _attend(x: Value, name: str, query: Value, key: Value, value: Value) -> Value:
    return layer_norm(x + attention(name, query, key, value, WIDTH, 8), f"{name}_layer_norm", WIDTH)


def _feed_forward(x: Value, name: str) -> Value:
    hidden = x.graph.linear(x, f"{name}.fc1", WIDTH, 2048).op("Relu")
    return layer_norm(
        x + x.graph.linear(hidden, f"{name}.fc2", 2048, WIDTH), f"{name}.final_layer_norm", WIDTH
    )


def detector(name: str, precision: Precision) -> Graph:
    """Gives `classes` [100, 92], the last meaning no object, and `boxes` as centre and size from 0 to 1."""
    graph = Graph(name, precision)
    pixels = standardised(graph.input("pixels", ["height", "width", 3], UINT8), IMAGENET_MEAN, IMAGENET_STD)
    planes = convolution(_resnet(pixels), "model.input_projection", 2048, WIDTH, 1).permute(0, 2, 3, 1)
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
